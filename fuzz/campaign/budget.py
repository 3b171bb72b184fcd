"""Says how long a campaign runs, how many of its programs are proved, and how long it may look into failures."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple


class Proofs(StrEnum):
    ALL = auto()
    AUTO = auto()
    NONE = auto()


DEFAULT_SECONDS = 30
TRIAGE_PERCENT = 20
_FREE_SECONDS = 60  # so that a short run has its failures examined
_PROMISING_SHARE, _PROMISING_SECONDS = 1.35, 160  # times the share, and its least, with failures that promise a bug
_USUAL_SECONDS = 40  # for one failure
_LEAST_SECONDS = 90  # before it is given up; with less, a refutation's examination would seldom come to an end


class OutOfTime(Exception):
    """The examination of a failure has reached its deadline."""


class Limits(NamedTuple):
    """The first limit that is reached ends the campaign."""

    programs: int | None = None
    seconds: float | None = None
    findings: int | None = None
    triage_percent: int = TRIAGE_PERCENT  # of the time, for examining failures on real JDKs

    def or_default(self) -> Limits:
        """Adds a time limit if nothing else is sure to end the campaign."""
        return self if self.programs or self.seconds else self._replace(seconds=DEFAULT_SECONDS)


class Promise(StrEnum):
    """How likely a further failure of a kind is to be another bug."""

    LOW = auto()  # every JDK has many of this kind, so not even the first is preferred
    USUAL = auto()  # its kind says much of its cause
    HIGH = auto()  # its kind says nothing, as with a wrong result


@dataclass
class TriageBudget:
    """Repeats of one kind get at most half the share. There is more room for what may well be another bug."""

    limits: Limits
    spent: float = 0  # seconds
    spent_on: dict[object, float] = field(default_factory=dict)  # by kind

    def allows(self, kind: object, elapsed: float, promise: Promise = Promise.USUAL) -> bool:
        share, on_kind = self.limits.triage_percent / 100, self.spent_on.get(kind, 0)
        if share == 1:
            return True
        if promise is Promise.HIGH or (promise is Promise.USUAL and kind not in self.spent_on):
            room = max(_PROMISING_SECONDS, _PROMISING_SHARE * self._whole(elapsed))
            return self.spent + _USUAL_SECONDS <= room and on_kind < room / 2
        has_room = self.spent < _FREE_SECONDS or self._left(elapsed) >= _USUAL_SECONDS
        return has_room and on_kind < max(_FREE_SECONDS / 2, share / 2 * elapsed)

    def limit(self, elapsed: float) -> float:
        """Returns the seconds that one failure may take. A hang could use up the time of all the others."""
        return math.inf if self.limits.triage_percent == 100 else max(_LEAST_SECONDS, self._left(elapsed) / 2)

    def _left(self, elapsed: float) -> float:
        return self._whole(elapsed) - self.spent

    def _whole(self, elapsed: float) -> float:
        return self.limits.triage_percent / 100 * max(elapsed, self.limits.seconds or 0)

    def spend(self, kind: object, seconds: float) -> None:
        self.spent_on[kind] = self.spent_on.get(kind, 0) + seconds
        self.spent += seconds
