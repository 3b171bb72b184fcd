"""Runs batches on every core, and examines their failures in order."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from ..plan import Limits
from ..tally import Finding, Tally
from ..workers import in_order
from .causes import Causes
from .trial import BATCH, JdkPlan, run_batch


class JdkCampaign:
    def __init__(self, plan: JdkPlan, folder: Path) -> None:
        self.plan, self.causes = plan, Causes(plan, folder)
        self.tally = Tally(self.causes.counts)
        self.interrupted = False  # once set, the campaign ends after the current batch

    def run(self, limits: Limits, jobs: int, on_progress: Callable[[Finding | None], None]) -> None:
        deadline = None if limits.seconds is None else time.monotonic() + limits.seconds
        indices = range(1 << 62 if limits.programs is None else limits.programs)
        batches = (indices[start : start + BATCH] for start in indices[::BATCH])
        with closing(in_order(partial(run_batch, self.plan), batches, min(jobs, len(indices[::BATCH])))) as trials:
            for trial in trials:
                self.tally.counts.update(trial.counts)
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
