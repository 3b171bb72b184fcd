"""Says how long a campaign runs, how many of its programs are proved, and how long it may look into failures."""

from __future__ import annotations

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
    """A kind of failure that was examined before gets half the share, so that there is time left for a new kind."""

    limits: Limits
    spent: float = 0  # seconds
    longest: float = 0  # on one failure
    kinds: set[object] = field(default_factory=set)

    def allows(self, kind: object, elapsed: float) -> bool:
        share = self.limits.triage_percent / 100
        if kind in self.kinds:
            return share == 1 or self.spent < max(_FREE_SECONDS / 2, share / 2 * elapsed)
        # A new kind is likely to need a whole reduction, which cannot be cut short.
        fits = self.spent + self.longest < share * max(elapsed, self.limits.seconds or 0)
        return share == 1 or self.spent < _FREE_SECONDS or fits

    def spend(self, kind: object, seconds: float) -> None:
        self.kinds.add(kind)
        self.spent, self.longest = self.spent + seconds, max(self.longest, seconds)
