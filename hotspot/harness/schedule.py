"""A schedule says what a real JVM's collector does around the runs of a program. java/Schedule.java carries it out."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

LATE = -1  # stands for a program's first late input
RENEWED_ONE_IN = 7  # as in java/CheckedProgram.java
OLDEST_HELD = 17  # the first release with all that it takes


class Action(StrEnum):
    """An action that names a phase takes the collector there and holds it."""

    TENURE = "tenure"
    YOUNG = "young"
    DEOPTIMIZE = "deoptimize"
    INTERPRET = "interpret"
    FLUSH = "flush"
    MARKING = "marking"
    MARKED = "marked"
    CLEARING = "clearing"
    RELOCATING = "relocating"
    UPDATING = "updating"
    UPDATED = "updated"
    YOUNG_MARKING = "young-marking"
    YOUNG_RELOCATING = "young-relocating"
    IDLE = "idle"


class Place(StrEnum):
    """Where a run can be stopped."""

    CALL = "call"  # in a `poll` statement; the count wraps around
    POLL = "poll"  # at a poll of a compiled loop, each of which counts once
    ALLOCATION = "allocation"  # in the runtime, once the TLAB has no room for that many small objects
    RETURN = "return"  # at the first return from any method
    LINK = "link"  # at any call of Java code, as the runtime links it; each site counts once
    METHOD = "method"  # at the first call of that compiled callee; the count wraps around


class Round(NamedTuple):
    """The heap is built, the program runs once, the collector ends its cycle, and only then is the outcome compared."""

    before: tuple[Action, ...] = ()
    during: tuple[Action, ...] = ()  # while the run is stopped
    place: Place = Place.CALL
    number: int = 1  # which of those places
    after: tuple[Action, ...] = ()
    input: int = 0  # among the plain and the warm ones; the count wraps around. Or LATE.
    renewed: int = 0  # if not 0, the heap starts old, but for this object and one in RENEWED_ONE_IN of the others

    @property
    def actions(self) -> tuple[Action, ...]:
        return (*self.before, *self.during, *self.after)

    def __str__(self) -> str:
        parts = {
            "input": ["late" if self.input == LATE else str(self.input)] if self.input else [],
            "renew": [str(self.renewed)] if self.renewed else [],
            "before": self.before,
            f"at {self.place} {self.number}": self.during,
            "after": self.after,
        }
        return "; ".join(f"{moment}: {' '.join(words)}" for moment, words in parts.items() if words) or "input: 0"


Schedule = tuple[Round, ...]
