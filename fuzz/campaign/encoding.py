"""Turns a campaign's records into JSON and back. What is written here is format 1 of campaign.sqlite.

Records are encoded as they are, except for the failures in them. A failure is an array of its five reported fields or,
while it waits for triage on a JDK, an object that has the other fields too.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec

from ...oracles.rules import Rule
from ..findings.cause import Cause
from ..findings.failure import Failure, Oracle
from ..findings.finding import Finding
from .records import Entry, Run, Suspicion

# Some stored signatures of refutations lack a few words of their violation, or have a comma too many.
_SIGNATURE_REPAIRS = {
    "is in the oop map, under": "is in the oop map under",
    "is in an argument register call": "is in an argument register at a call",
    "is the result return poll": "is the result at a return poll",
}


def _repaired(signature: str) -> str:
    for stored, current in _SIGNATURE_REPAIRS.items():
        signature = signature.replace(stored, current)
    return signature


class _ReportedFailure(NamedTuple):
    rule: Rule
    method: str
    detail: str
    oracle: Oracle
    story: tuple[str, ...] = ()

    def failure(self) -> Failure:
        return Failure(*self)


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
    is_mishap: bool = False  # what format 1 calls `is_environmental`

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
            signature=self.cause and _repaired(self.cause),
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
    evidence: _ReportedFailure | _DetailedFailure


@dataclass(frozen=True, slots=True)
class _StoredEntry:
    compiler: str
    finding: dict[str, Any]
    cause: Cause


def _encode(record: object) -> str:
    return msgspec.json.encode(record, order="deterministic").decode()


def encode_run(run: Run) -> str:
    return _encode(run)


def decode_run(text: str) -> Run:
    return msgspec.json.decode(text, type=Run)


def encode_entry(entry: Entry) -> str:
    finding = msgspec.to_builtins(entry.finding) | {"failure": _ReportedFailure(*entry.finding.failure)}
    del finding["upstream"]  # Only an audit's findings have it.
    return _encode(_StoredEntry(entry.compiler, finding, entry.cause))


def decode_entry(text: str) -> Entry:
    stored = msgspec.json.decode(text, type=_StoredEntry)
    failure = msgspec.convert(stored.finding.get("failure"), _ReportedFailure)
    finding = msgspec.convert(stored.finding | {"failure": failure._asdict()}, Finding)
    return Entry(stored.compiler, finding, replace(stored.cause, kind=_repaired(stored.cause.kind)))


def encode_suspicion(suspicion: Suspicion) -> str:
    failure = suspicion.failure
    is_from_jdk = failure.oracle is Oracle.JVM or failure.signature is not None
    evidence = _DetailedFailure.of(failure) if is_from_jdk else _ReportedFailure(*failure)
    return _encode(_StoredSuspicion(suspicion.compiler, suspicion.seed, suspicion.origin, suspicion.case, evidence))


def decode_suspicion(text: str) -> Suspicion:
    stored = msgspec.json.decode(text, type=_StoredSuspicion)
    return Suspicion(stored.compiler, stored.seed, stored.origin, stored.case, stored.evidence.failure())
