"""Runs batches on every core, and examines their failures in order."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from ..plan import Limits
from ..tally import Finding, Tally
from ..workers import in_order
from .baseline import Difference, compare_batch
from .causes import Causes
from .trial import BATCH, BatchTrial, JdkPlan, Target, run_batch

KEPT_DIFFERENCES = 50


class JdkCampaign:
    def __init__(self, plan: JdkPlan, folder: Path) -> None:
        self.plan, self.causes = plan, Causes(plan, folder)
        self.tally = Tally(self.causes.counts)
        self.interrupted = False  # once set, the campaign ends after the current batch

    def trials(self, batches: Iterable[range], jobs: int) -> Generator[BatchTrial, None, None]:
        return in_order(partial(run_batch, self.plan), batches, jobs)

    def run(self, limits: Limits, jobs: int, on_progress: Callable[[Finding | None], None]) -> None:
        deadline = None if limits.seconds is None else time.monotonic() + limits.seconds
        indices = range(1 << 62 if limits.programs is None else limits.programs)
        batches = (indices[start : start + BATCH] for start in indices[::BATCH])
        with closing(self.trials(batches, min(jobs, len(indices[::BATCH])))) as trials:
            for trial in trials:
                self.tally.add(trial.tally)
                on_progress(None)
                for suspicion in trial.suspicions:
                    if self.interrupted:
                        self.causes.doubt(suspicion, "the campaign was interrupted before it was examined")
                    elif len(self.tally.findings) != limits.findings and (finding := self.causes.examine(suspicion)):
                        self.tally.findings.append(finding)
                        on_progress(finding)
                out_of_time = deadline is not None and time.monotonic() >= deadline
                if self.interrupted or out_of_time or len(self.tally.findings) == limits.findings:
                    break


class BaselineCampaign(JdkCampaign):
    """Proves both builds' code. Only the one under test can have findings."""

    def __init__(self, plan: JdkPlan, baseline: Target, folder: Path) -> None:
        super().__init__(plan, folder)
        self.baseline = baseline
        self.differences: list[Difference] = []  # the first few

    def trials(self, batches: Iterable[range], jobs: int) -> Generator[BatchTrial, None, None]:
        with closing(in_order(partial(compare_batch, self.plan, self.baseline), batches, jobs)) as comparisons:
            for comparison in comparisons:
                self.tally.counts["differing_slots"] += len(comparison.differences)
                self.differences += comparison.differences[: KEPT_DIFFERENCES - len(self.differences)]
                yield comparison.trial
