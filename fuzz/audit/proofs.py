"""Proves the nmethods of one JVM. Whatever goes wrong with one of them makes its verdicts unknown, and no others."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import closing
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from tempfile import NamedTemporaryFile

from ...hotspot.conversion import to_nmethod
from ...hotspot.protocols.description import JvmDescription
from ...hotspot.record import NMethodRecord
from ...oracles.rules import Rule
from ..judging.proving import Extras, Proof, proof_of
from ..system.workers import in_order

_CHUNK = 8  # nmethods to a task; their costs differ a thousandfold, so each worker needs many in hand
_WORTH_WORKERS = 3  # chunks
_ALL_RULES = frozenset(Rule)


def prove_record(
    record: NMethodRecord,
    jvm: JvmDescription,
    extras: Extras,
    wanted: Container[Rule] = _ALL_RULES,
    poll_budget: int | None = None,
) -> Proof:
    try:
        return proof_of(to_nmethod(record, jvm, poll_budget), extras, wanted)
    except Exception as bug:
        return _unknown(
            record,
            jvm,
            f"the prover failed on it with {type(bug).__name__}, which is a bug in oopsieve",
            wanted,
            poll_budget,
        )


def _unknown(
    record: NMethodRecord, jvm: JvmDescription, reason: str, wanted: Container[Rule], poll_budget: int | None
) -> Proof:
    empty = NMethodRecord(record.name, record.compile_id, record.osr_bci, record.start, not_understood=reason)
    return proof_of(to_nmethod(empty, jvm, poll_budget), Extras(), wanted)


def rules_of(jvm: JvmDescription) -> list[Rule]:
    """Returns those that its protocol asks of every nmethod."""
    return list(_unknown(NMethodRecord("", 0, None, 0), jvm, "it has no code", _ALL_RULES, None).results)


def prove_records(
    records: Iterable[NMethodRecord], jvm: JvmDescription, poll_budget: int | None, extras: Extras, jobs: int
) -> Generator[tuple[NMethodRecord, Proof], None, None]:
    """Works on that many cores, with only a few nmethods in memory at a time."""
    remaining, sent = iter(records), deque[NMethodRecord]()

    def chunks() -> Iterator[list[NMethodRecord]]:
        while chunk := list(islice(remaining, _CHUNK)):
            sent.extend(chunk)
            yield chunk

    def given_up(chunk: list[NMethodRecord]) -> list[Proof]:
        reason = "the worker that proved it, or one of its neighbours, kept dying"
        return [_unknown(record, jvm, reason, _ALL_RULES, poll_budget) for record in chunk]

    tasks = chunks()
    first = list(islice(tasks, _WORTH_WORKERS))
    # The classes are too many to send with each task.
    with NamedTemporaryFile(prefix="oopsieve-") as shared:
        pickle.dump(jvm, shared)
        shared.flush()
        work = partial(_prove_chunk, Path(shared.name), poll_budget, extras)
        workers = jobs if len(first) == _WORTH_WORKERS else 1
        with closing(
            in_order(work, chain(first, tasks), workers, lambda: given_up(list(islice(sent, _CHUNK))))
        ) as results:
            yield from ((sent.popleft(), proof) for proofs in results for proof in proofs)


@lru_cache(maxsize=1)
def _description(path: Path) -> JvmDescription:
    jvm: JvmDescription = pickle.loads(path.read_bytes())
    return jvm


def _prove_chunk(shared: Path, poll_budget: int | None, extras: Extras, chunk: list[NMethodRecord]) -> list[Proof]:
    return [prove_record(record, _description(shared), extras, poll_budget=poll_budget) for record in chunk]
