"""A failure is a broken rule. The emulator, the prover and a real JVM all report theirs with this one type."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from ...oracles.rules import Rule

HANG = "a hang"  # the signature of a JVM that made no progress
DUMP = "dump"  # the key of a refuted nmethod, among a failure's logs and a finding's files


class Oracle(StrEnum):
    EMULATOR = auto()
    PROVER = auto()
    JVM = auto()


@dataclass(frozen=True, slots=True)
class Failure:
    """The first five fields are what is reported, and a failure unpacks to them. The others serve triage."""

    rule: Rule
    method: str  # empty if a JVM's failure names none
    detail: str
    oracle: Oracle
    story: tuple[str, ...] = ()  # what happened to the offending value, step by step
    signature: str | None = None  # equal for all failures of one bug, where a crash or a refutation says that much
    logs: Mapping[str, bytes] = field(default_factory=dict)  # the contents of files to save beside the case
    outcomes: Mapping[str, str] = field(default_factory=dict)  # expected, for sightings that only the run showed
    program: str | None = None  # the one of a batch that a crash's log names
    is_environmental: bool = False  # the machine or the heap's size may be to blame, so it is never a finding
    compilation: int = 0  # which of a JVM's compilations of the program it came from

    def __iter__(self) -> Iterator[Any]:
        return iter((self.rule, self.method, self.detail, self.oracle, self.story))

    def __hash__(self) -> int:
        return hash(tuple(self))

    @property
    def is_refutation(self) -> bool:
        """Is true if the prover says so of the code, and no run has shown it."""
        return self.oracle is Oracle.PROVER

    @property
    def rests_on_time(self) -> bool:
        """Is true if a JVM only missed a time limit, which a busy machine can bring about too."""
        return (self.rule is Rule.POLL_DISTANCE and self.oracle is Oracle.JVM) or self.signature == HANG

    @property
    def kind(self) -> tuple[Rule, str | None]:
        """A crash in compiled code has no signature, so its detail, which names only the signal, stands in."""
        return self.rule, self.signature or (self.detail if self.rule is Rule.CRASH else None)

    def is_like(self, other: Failure | None) -> bool:
        return other is not None and self.kind == other.kind

    def as_json(self) -> dict[str, Any]:
        return dict(zip(("rule", "method", "detail", "oracle", "story"), self, strict=True))
