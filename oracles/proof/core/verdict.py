"""What the prover says of one nmethod and one rule."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple

from .violations import Violation


class Verdict(StrEnum):
    PROVED = auto()
    CHECKED = auto()  # holds for every known oop, but some values had no type, or some facts no witness
    REFUTED = auto()
    UNKNOWN = auto()


_BY_SEVERITY = (Verdict.PROVED, Verdict.CHECKED, Verdict.UNKNOWN, Verdict.REFUTED)


class Result(NamedTuple):
    verdict: Verdict
    reason: str = ""  # how the rule breaks, or why nothing can be said
    pc: int | None = None
    path: tuple[int, ...] = ()  # of a refutation: the branches from the entry into each join on the way
    exempt: tuple[str, ...] = ()
    story: tuple[tuple[int, str], ...] = ()  # of a refutation: what happens to the value, by pc
    # Of a refutation: the entry and each safepoint on the way, with the state that the collector is in after it.
    phases: tuple[tuple[int, int | None], ...] = ()
    violation: Violation | None = None  # of a refutation

    def severity(self) -> int:
        return _BY_SEVERITY.index(self.verdict)

    def at_most_checked(self, reason: str) -> Result:
        if self.verdict not in (Verdict.PROVED, Verdict.CHECKED):
            return self
        return self._replace(verdict=Verdict.CHECKED, reason=self.reason or reason)


class Refutation(NamedTuple):
    """All that the search may hand to the checker. It has no verdict, so it cannot claim a proof."""

    violation: Violation
    reason: str
    pc: int
    path: tuple[int, ...]
    story: tuple[tuple[int, str], ...]
    phases: tuple[tuple[int, int | None], ...] = ()

    def as_result(self) -> Result:
        return Result(Verdict.REFUTED, **self._asdict())
