"""What the prover says of one nmethod and one rule."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple


class Verdict(StrEnum):
    PROVED = auto()
    CHECKED = auto()  # holds for every known oop, but some values had no type
    REFUTED = auto()
    UNKNOWN = auto()


class Result(NamedTuple):
    verdict: Verdict
    reason: str = ""  # how the rule breaks, or why nothing can be said
    pc: int | None = None
    path: tuple[int, ...] = ()  # of a refutation: the branches from the entry into each join on the way
    exempt: tuple[str, ...] = ()
    story: tuple[tuple[int, str], ...] = ()  # of a refutation: what happens to the value, by pc
    # Of a refutation: the entry and each safepoint on the way, with the state that the collector is in after it.
    phases: tuple[tuple[int, int | None], ...] = ()
