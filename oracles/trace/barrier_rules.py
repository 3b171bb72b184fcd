"""The part of the traced rules that differs between collectors."""

from __future__ import annotations

from typing import Generic, TypeVar

from ...model.collectors.collector import Collector
from ..rules import Rule

C = TypeVar("C", bound=Collector)


class Broken(Exception):
    """A rule is broken. `culprit` is the oop that it is about, if any."""

    def __init__(self, rule: Rule, what: str, culprit: int | None = None) -> None:
        super().__init__(what)
        self.rule, self.culprit = rule, culprit


class BarrierRules(Generic[C]):
    """Each method is told of something that is about to happen to a non-null oop, and may raise Broken."""

    def __init__(self, collector: C) -> None:
        self.collector = collector

    def spill(self, oop: int) -> None: ...

    def escape(self, oop: int) -> None:
        """It is passed to a Java method, or returned."""

    def read(self, base: int, offset: int, type_: str | None) -> None: ...

    def write(self, base: int, offset: int, type_: str | None, stored_oop: int) -> None: ...

    def safepoint(self) -> None: ...
