"""Says how long a campaign runs, and how many of its programs are proved."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple


class Proofs(StrEnum):
    ALL = auto()
    AUTO = auto()
    NONE = auto()


DEFAULT_SECONDS = 30


class Limits(NamedTuple):
    """The first limit that is reached ends the campaign."""

    programs: int | None = None
    seconds: float | None = None
    findings: int | None = None

    def or_default(self) -> Limits:
        """Adds a time limit if nothing else is sure to end the campaign."""
        return self if self.programs or self.seconds else self._replace(seconds=DEFAULT_SECONDS)
