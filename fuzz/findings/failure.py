"""A broken rule, and who says so."""

from __future__ import annotations

from enum import StrEnum, auto
from typing import NamedTuple

from ...oracles.rules import Rule


class Oracle(StrEnum):
    EMULATOR = auto()
    PROVER = auto()
    JVM = auto()


class Failure(NamedTuple):
    rule: Rule
    method: str
    detail: str
    oracle: Oracle
    story: tuple[str, ...] = ()  # of a refutation
