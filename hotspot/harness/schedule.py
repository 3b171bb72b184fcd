"""A schedule says what a real JVM's collector does around the runs of a program. java/Schedule.java carries it out."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

LATE = -1  # stands for a program's first late input
OLDEST_HELD = 17  # the first release with all that it takes


class Action(StrEnum):
    """An action that names a phase takes the collector there and holds it."""

    TENURE = "tenure"
    YOUNG = "young"
    DEOPTIMIZE = "deoptimize"
    MARKING = "marking"
    MARKED = "marked"
    CLEARING = "clearing"
    RELOCATING = "relocating"
    UPDATING = "updating"
    UPDATED = "updated"
    YOUNG_MARKING = "young-marking"
    YOUNG_RELOCATING = "young-relocating"
    IDLE = "idle"


class Round(NamedTuple):
    """The heap is built, the program runs once, the collector ends its cycle, and only then is the outcome compared."""

    before: tuple[Action, ...] = ()
    at_call: tuple[Action, ...] = ()  # while the program is in a `poll` statement
    call: int = 1  # which of those; the count wraps around
    at_poll: Action | None = None  # its first pause comes at the first poll of the compiled code itself
    after: tuple[Action, ...] = ()
    input: int = 0  # among the plain and the warm ones; the count wraps around. Or LATE.

    def __str__(self) -> str:
        parts = {
            "input": ["late" if self.input == LATE else str(self.input)] if self.input else [],
            "before": self.before,
            f"at call {self.call}": self.at_call,
            "at poll": [self.at_poll] if self.at_poll else [],
            "after": self.after,
        }
        return "; ".join(f"{moment}: {' '.join(words)}" for moment, words in parts.items() if words) or "input: 0"


Schedule = tuple[Round, ...]
