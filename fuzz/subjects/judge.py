"""This is the interface for working on one saved case with one compiler: the model, or one JDK."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path

from ..cases.case import AnyCase
from ..findings.finding import Finding
from ..findings.judgement import Judgement


class Judge(ABC):
    title: str  # names the compiler in tables and messages

    @abstractmethod
    def judge(self, path: Path, case: AnyCase) -> Judgement:
        """Replays the case, and says whether it meets its expectation."""

    @abstractmethod
    def reduce(self, path: Path, case: AnyCase, target: Path) -> Finding:
        """Saves a smaller case that fails alike as `target`. Raises Refusal if the case does not fail."""

    @abstractmethod
    def as_json(self) -> dict[str, str]:
        """Returns the keys that name the compiler in the JSON of a judgement."""
