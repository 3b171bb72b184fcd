"""What a campaign tests: oopsieve's own compiler, or real JDKs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from ...model.ir.syntax import TextError
from ..cases.case import Case
from ..cases.jvm_case import JvmCase
from ..cases.reader import parse_case
from ..findings.tally import Tally
from .records import Entry, Suspicion


@dataclass
class Step:
    """What came of some programs. It follows from the seed and their indices, wherever it is worked out."""

    end: int  # the index after theirs
    tally: Tally = field(default_factory=Tally)
    suspicions: list[Suspicion] = field(default_factory=list)


class Subject(ABC):
    is_model: ClassVar[bool]
    batch: ClassVar[int]  # programs to a task
    name: str  # runs with the same one make up a campaign
    builds: dict[str, str]  # by compiler
    collectors: tuple[str, ...]
    allowed_flags: Container[str] = ()

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.doubts: list[str] = []  # what is no finding, and no clean bill either
        self.counts: Counter[str] = Counter()  # of `examine`, until the campaign takes them

    @abstractmethod
    def work(self, seed: int) -> Callable[[range], Sequence[Step]]:
        """It is sent to the workers."""

    def took(self, step: Step) -> None:  # noqa: B027
        """Each step, in order."""

    def require_same_builds(self) -> None:  # noqa: B027
        """Before a result is stored under their names."""

    @abstractmethod
    def catches_planted_fault(self) -> bool: ...

    @abstractmethod
    def examine(self, suspicion: Suspicion, entries: Sequence[Entry]) -> Entry | None:
        """The one of these entries that explains it, or a new one whose files are saved, or None after a doubt."""

    @abstractmethod
    def set_aside(self, suspicion: Suspicion, reason: str) -> None:
        """Saves it as it is, with a doubt."""

    @abstractmethod
    def still_fails(self, entry: Entry, case: Case | JvmCase) -> bool | str:
        """Or why that cannot be told."""

    def replay(self, entry: Entry) -> bool | str:
        """A folder may come from a stranger, so its cases get no more trust than others."""
        try:
            text = Path(entry.finding.case or "").read_text("utf-8-sig")
            return self.still_fails(entry, parse_case(text, self.allowed_flags).case)
        except TextError as bad:
            return f"line {bad.line}: {bad.cause}"
        except UnicodeDecodeError:
            return "it is not UTF-8 text"
