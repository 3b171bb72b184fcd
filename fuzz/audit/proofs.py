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
from typing import NamedTuple

from ...hotspot.nmethods.conversion import to_nmethod
from ...hotspot.nmethods.saved import encode_nmethods
from ...hotspot.protocols.description import JvmDescription
from ...hotspot.records.record import NMethodRecord
from ...oracles.rules import Rule
from ..judging.proving import Extras, Proof, proof_of
from ..system.workers import in_order

_CHUNK = 8  # nmethods to a task; their costs differ a thousandfold, so each worker needs many in hand
_WORTH_WORKERS = 3  # chunks


class ProofSettings(NamedTuple):
    rules: Container[Rule] = frozenset(Rule)
    extras: Extras = Extras()
    poll_budget: int | None = None
    jobs: int | None = None  # with None, this process proves each nmethod, and only when its proof is asked for


class Proved(NamedTuple):
    record: NMethodRecord
    jvm: JvmDescription
    proof: Proof

    def as_file(self) -> bytes:
        """Returns the contents of a .nmethods file, from which the proof can be repeated."""
        return encode_nmethods(self.jvm, self.record)


def prove_records(
    records: Iterable[NMethodRecord], jvm: JvmDescription, settings: ProofSettings
) -> Generator[Proved, None, None]:
    """Yields the proofs in the order of the records, with only a few nmethods in memory at a time."""
    if settings.jobs is None:
        for record in records:
            yield Proved(record, jvm, _prove(record, jvm, settings))
    else:
        yield from _prove_in_workers(records, jvm, settings, settings.jobs)


def rules_of(jvm: JvmDescription) -> list[Rule]:
    """Returns the rules that the JVM's protocol asks of every nmethod."""
    return list(_unknown(NMethodRecord("", 0, None, 0), jvm, ProofSettings(), "it has no code").results)


def _prove(record: NMethodRecord, jvm: JvmDescription, settings: ProofSettings) -> Proof:
    try:
        return proof_of(to_nmethod(record, jvm, settings.poll_budget), settings.extras, settings.rules)
    except Exception as bug:
        reason = f"the prover failed on it with {type(bug).__name__}, which is a bug in oopsieve"
        return _unknown(record, jvm, settings, reason)


def _unknown(record: NMethodRecord, jvm: JvmDescription, settings: ProofSettings, reason: str) -> Proof:
    empty = NMethodRecord(record.name, record.compile_id, record.osr_bci, record.start, not_understood=reason)
    return proof_of(to_nmethod(empty, jvm, settings.poll_budget), Extras(), settings.rules)


def _prove_in_workers(
    records: Iterable[NMethodRecord], jvm: JvmDescription, settings: ProofSettings, jobs: int
) -> Iterator[Proved]:
    remaining, sent = iter(records), deque[NMethodRecord]()

    def chunks() -> Iterator[list[NMethodRecord]]:
        while chunk := list(islice(remaining, _CHUNK)):
            sent.extend(chunk)
            yield chunk

    def give_up_oldest_chunk() -> list[Proof]:
        reason = "the worker that proved it, or one of its neighbours, kept dying"
        return [_unknown(record, jvm, settings, reason) for record in islice(sent, _CHUNK)]

    tasks = chunks()
    first = list(islice(tasks, _WORTH_WORKERS))
    workers = jobs if len(first) == _WORTH_WORKERS else 1
    # The classes are too many to send with each task.
    with NamedTemporaryFile(prefix="oopsieve-") as shared:
        pickle.dump(jvm, shared)
        shared.flush()
        work = partial(_prove_chunk, Path(shared.name), settings)
        with closing(in_order(work, chain(first, tasks), workers, give_up_oldest_chunk)) as results:
            for proof in chain.from_iterable(results):
                yield Proved(sent.popleft(), jvm, proof)


@lru_cache(maxsize=1)
def _description(path: Path) -> JvmDescription:
    jvm: JvmDescription = pickle.loads(path.read_bytes())
    return jvm


def _prove_chunk(shared: Path, settings: ProofSettings, chunk: list[NMethodRecord]) -> list[Proof]:
    return [_prove(record, _description(shared), settings) for record in chunk]
