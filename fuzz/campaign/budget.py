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
_FIRSTS_SHARE, _FIRSTS_SECONDS = 1.5, 180  # times the share, and its least, with the first failure of each kind
_LEAST_SECONDS = 40  # for one failure; with less, its examination would seldom come to an end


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


@dataclass
class TriageBudget:
    """No kind of failure gets more than half the share. There is more room for the first of a kind."""

    limits: Limits
    spent: float = 0  # seconds
    spent_on: dict[object, float] = field(default_factory=dict)  # by kind

    def allows(self, kind: object, elapsed: float, is_common: bool = False) -> bool:
        """A kind that `is_common` will come again, so its first failure is not preferred."""
        share = self.limits.triage_percent / 100
        if share == 1:
            return True
        if kind not in self.spent_on and not is_common:
            return self.spent + _LEAST_SECONDS <= max(_FIRSTS_SECONDS, _FIRSTS_SHARE * self._whole(elapsed))
        has_room = self.spent < _FREE_SECONDS or self._left(elapsed) >= _LEAST_SECONDS
        return has_room and self.spent_on.get(kind, 0) < max(_FREE_SECONDS / 2, share / 2 * elapsed)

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
