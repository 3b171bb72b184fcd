"""Runs trials on every core and takes their results in order, so that the number of workers changes nothing."""

from __future__ import annotations

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

from ..oracles.rules import Rule
from .case import Case
from .case_writer import format_case
from .harness import Failure
from .plan import Limits, Plan
from .reducer.search import reduce
from .tally import Finding, Tally
from .trial import Trial, run_trial

BATCH = 8
BATCHES_AHEAD = 4  # per worker


class Campaign:
    """It keeps going after a failure, and reduces and saves the first for each collector and rule."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        self.tally = Tally()
        self.interrupted = False  # once set, the campaign ends after the current trial
        self._known: dict[tuple[str, Rule], Finding] = {}

    def run(self, limits: Limits, jobs: int, on_progress: Callable[[Finding | None], None]) -> None:
        deadline = None if limits.seconds is None else time.monotonic() + limits.seconds
        with closing(_trials(self.plan, limits.programs, jobs)) as trials:
            for trial in trials:
                self.tally.add(trial.tally)
                on_progress(trial.failed and self._record(trial.index, *trial.failed))
                out_of_time = deadline is not None and time.monotonic() >= deadline
                if self.interrupted or out_of_time or len(self._known) == limits.findings:
                    return

    def _record(self, index: int, case: Case, failure: Failure) -> Finding | None:
        key = case.collector, failure.rule
        if key in self._known:
            self._known[key].occurrences += 1
            return None
        path = self._unused_path(f"{case.collector}-{failure.rule}-{self.plan.seed}-{index}")
        finding = self._known[key] = Finding(failure, case.collector, str(path), case.program.size())
        # Saved before it is reduced, so that an interruption loses nothing.
        self._save(path, case, failure, index)
        self.tally.findings.append(finding)
        case, failure = reduce(case, failure)
        self._save(path, case, failure, index)
        finding.failure, finding.statements = failure, case.program.size()
        return finding

    def _unused_path(self, stem: str) -> Path:
        """A file from an earlier campaign may have been edited since."""
        stem += f"-{self.plan.fault}" if self.plan.fault else ""
        names = (f"{stem}{f'.{number}' if number else ''}.case" for number in count())
        return next(self.folder / name for name in names if not (self.folder / name).exists())

    def _save(self, path: Path, case: Case, failure: Failure, index: int) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        source = f"Found by the {failure.oracle} in program {index} of seed {self.plan.seed}."
        draft = path.with_suffix(".tmp")
        draft.write_text(format_case(case, f"{failure.rule}: {failure.detail}\n{source}"), encoding="utf-8")
        draft.replace(path)


def tune_garbage_collection() -> None:
    """A trial makes thousands of short-lived objects, which Python's defaults would scan again and again."""
    gc.freeze()
    gc.set_threshold(30_000, 5, 10)


def _start_worker() -> None:
    tune_garbage_collection()
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_batch(plan: Plan, indices: range) -> list[Trial]:
    return [run_trial(plan, index) for index in indices]


def _trials(plan: Plan, programs: int | None, jobs: int) -> Generator[Trial, None, None]:
    indices = range(1 << 62 if programs is None else programs)
    tune_garbage_collection()
    if jobs == 1:
        yield from (run_trial(plan, index) for index in indices)
        return
    # Spawned, as a fork would share the machine's memory.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(jobs, context, _start_worker)
    pending: deque[Future[list[Trial]]] = deque()
    try:
        for start in indices[::BATCH]:
            # A worker may be spawned here. It inherits the mask, so Ctrl-C, which is the parent's, never reaches it.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            pending.append(pool.submit(_run_batch, plan, indices[start : start + BATCH]))
            signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
            if len(pending) >= jobs * BATCHES_AHEAD:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
