"""Runs trials on every core and takes their results in order, so that the number of workers changes nothing."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

from ..oracles.rules import Rule
from .case import Case
from .case_writer import format_case
from .failure import Failure
from .plan import Limits, Plan
from .reducer.search import reduce
from .tally import Finding, Tally
from .trial import Trial, run_trial
from .workers import in_order

BATCH = 8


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


def _run_batch(plan: Plan, indices: range) -> list[Trial]:
    return [run_trial(plan, index) for index in indices]


def _trials(plan: Plan, programs: int | None, jobs: int) -> Generator[Trial, None, None]:
    indices, size = range(1 << 62 if programs is None else programs), BATCH if jobs > 1 else 1
    batches = (indices[start : start + size] for start in indices[::size])
    with closing(in_order(partial(_run_batch, plan), batches, jobs)) as results:
        for batch in results:
            yield from batch
