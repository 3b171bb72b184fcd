"""What a campaign is to do, and for how long."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple

MEAN_STATEMENTS = 40


class Proofs(StrEnum):
    ALL = auto()
    AUTO = auto()
    NONE = auto()


class Plan(NamedTuple):
    seed: int
    collectors: tuple[str, ...]
    fault: str | None = None
    proofs: Proofs = Proofs.AUTO
    gentle: bool = False  # collect only when the heap fills
    statements: int = MEAN_STATEMENTS


class Limits(NamedTuple):
    """The first that is reached ends the campaign."""

    programs: int | None = None
    seconds: float | None = None
    findings: int | None = None
