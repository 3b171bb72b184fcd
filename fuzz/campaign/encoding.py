"""Turns a campaign's records into JSON and back. What is written here is format 1 of campaign.sqlite.

Most records are encoded as they are. Only a pending failure has two layouts: an array of the five reported fields, or
an object that also has all that triage on a JDK needs.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import msgspec

from ...oracles.rules import Rule
from ..findings.failure import Failure, Oracle
from .records import Entry, Run, Suspicion

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _DetailedFailure:
    """The names of these fields are the keys in the stored object."""

    rule: Rule
    detail: str
    method: str | None = None
    cause: str | None = None
    logs: Mapping[str, bytes] = field(default_factory=dict)
    outcomes: Mapping[str, str] = field(default_factory=dict)
    program: str | None = None
    story: tuple[str, ...] = ()
    is_refutation: bool = False
    is_mishap: bool = False

    @staticmethod
    def of(failure: Failure) -> _DetailedFailure:
        return _DetailedFailure(
            rule=failure.rule,
            detail=failure.detail,
            method=failure.method or None,
            cause=failure.signature,
            logs=failure.logs,
            outcomes=failure.outcomes,
            program=failure.program,
            story=failure.story,
            is_refutation=failure.is_refutation,
            is_mishap=failure.is_environmental,
        )

    def failure(self) -> Failure:
        return Failure(
            rule=self.rule,
            method=self.method or "",
            detail=self.detail,
            oracle=Oracle.PROVER if self.is_refutation else Oracle.JVM,
            story=self.story,
            signature=self.cause,
            logs=self.logs,
            outcomes=self.outcomes,
            program=self.program,
            is_environmental=self.is_mishap,
        )


@dataclass(frozen=True, slots=True)
class _StoredSuspicion:
    compiler: str
    seed: int
    origin: str
    case: str
    evidence: Failure | _DetailedFailure


def encode(record: Run | Entry | _StoredSuspicion) -> str:
    return msgspec.json.encode(record, order="deterministic").decode()


def decode(text: str, type_: type[T]) -> T:
    return msgspec.json.decode(text, type=type_)


def encode_suspicion(suspicion: Suspicion) -> str:
    failure = suspicion.failure
    is_from_jdk = failure.oracle is Oracle.JVM or failure.signature is not None
    evidence = _DetailedFailure.of(failure) if is_from_jdk else failure
    return encode(_StoredSuspicion(suspicion.compiler, suspicion.seed, suspicion.origin, suspicion.case, evidence))


def decode_suspicion(text: str) -> Suspicion:
    stored = decode(text, _StoredSuspicion)
    failure = stored.evidence if isinstance(stored.evidence, Failure) else stored.evidence.failure()
    return Suspicion(stored.compiler, stored.seed, stored.origin, stored.case, failure)
