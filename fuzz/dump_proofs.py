"""Proves all the nmethods of one JVM on every core. Only a few are in memory at a time."""

from __future__ import annotations

import pickle
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from tempfile import NamedTemporaryFile

from ..hotspot.dumps.calibration import Calibration
from ..hotspot.dumps.conversion import to_nmethod
from ..hotspot.dumps.printed import Printed
from .proving import Extras, Proof, proof_of
from .workers import in_order

_CHUNK = 8  # nmethods to a task; their costs differ a thousandfold, so each worker needs many in hand
_WORTH_WORKERS = 3  # chunks


def prove_dump(
    dump: Iterable[Printed], calibration: Calibration, poll_budget: int | None, extras: Extras, jobs: int
) -> Generator[tuple[Printed, Proof], None, None]:
    nmethods, sent = iter(dump), deque[Printed]()

    def chunks() -> Iterator[list[Printed]]:
        while chunk := list(islice(nmethods, _CHUNK)):
            sent.extend(chunk)
            yield chunk

    tasks = chunks()
    first = list(islice(tasks, _WORTH_WORKERS))
    # The classes are too many to send with each task.
    with NamedTemporaryFile(prefix="oopsieve-") as shared:
        pickle.dump(calibration, shared)
        shared.flush()
        work = partial(_prove_chunk, Path(shared.name), poll_budget, extras)
        with closing(in_order(work, chain(first, tasks), jobs if len(first) == _WORTH_WORKERS else 1)) as results:
            yield from ((sent.popleft(), proof) for proofs in results for proof in proofs)


@lru_cache(maxsize=1)
def _calibration(path: Path) -> Calibration:
    calibration: Calibration = pickle.loads(path.read_bytes())
    return calibration


def _prove_chunk(shared: Path, poll_budget: int | None, extras: Extras, chunk: list[Printed]) -> list[Proof]:
    proofs = []
    for printed in chunk:
        try:
            proofs.append(proof_of(to_nmethod(printed, _calibration(shared), poll_budget), extras))
        except Exception as bug:
            bug.add_note(f"in {printed.name}, compilation {printed.compile_id}")
            raise
    return proofs
