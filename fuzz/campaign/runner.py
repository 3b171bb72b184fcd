"""Runs a campaign. The workers' results are taken in order, so their number and place change nothing.

A failure is stored, with the count of programs that led to it, before it is examined, and a finding is stored before it
is announced. So wherever a run is killed, the next one goes on as if it had not been.
"""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from random import randrange

from ...hotspot.jvm.process import JdkError
from ...oracles.rules import Rule
from ..findings.conclusion import Conclusion, Demands, conclude
from ..findings.finding import History, Standing
from ..findings.tally import Tally
from ..system.workers import Delay, Pool
from .budget import Limits, OutOfTime, Promise, TriageBudget
from .records import Entry, Run, Sample, Suspicion, Totals
from .store import Store
from .subject import Step, Subject

SAVE_PERIOD = 2.0  # seconds
UNEXAMINED = "unexamined"  # the folder for failures that there was no time for
GRACE = 300.0  # past the time limit, for a run that has no result yet


def _kind_of(suspicion: Suspicion) -> object:
    """Every JDK loses polls, and in many ways. As one kind, those cannot crowd out a wrong result."""
    failure = suspicion.failure
    return suspicion.compiler, failure.rule if failure.rule is Rule.POLL_DISTANCE else failure.kind


def _promise_of(suspicion: Suspicion) -> Promise:
    failure = suspicion.failure
    if failure.rule is Rule.POLL_DISTANCE:
        return Promise.LOW
    return Promise.USUAL if failure.signature else Promise.HIGH


class Campaign:
    def __init__(self, store: Store, subject: Subject, seed: int | None) -> None:
        self.store, self.subject = store, subject
        earlier = [run for run in store.runs() if run.subject == subject.name]
        self.seed = seed if seed is not None else earlier[-1].seed if earlier else randrange(1 << 32)
        self.first_index = max((run.next_index for run in earlier if run.seed == self.seed), default=0)
        self.entries = store.entries(subject.builds)
        self.tally, self.total = Tally(), Tally()  # of this run, and of all
        for run in earlier:
            self.total.add(run.totals.tally())
        self.interrupted = False  # once set, it ends at the next chance
        self._seen: set[str | None] = set()  # the cases of new findings that failed in this run
        self._start = self._saved_at = time.monotonic()
        today = datetime.now(UTC).isoformat(timespec="seconds")
        facts = subject.name, subject.is_model, subject.builds, subject.collectors
        self._run = Run(*facts, self.seed, self.first_index, today)
        self._number = store.add_run(self._run)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._start

    def findings_of_others(self) -> Counter[str]:
        """Counts the new findings in the folder that belong to compilers which this run does not test."""
        others = (entry for entry in self.store.entries() if entry.compiler not in self.subject.builds)
        return Counter(entry.compiler for entry in others if entry.finding.standing is Standing.NEW)

    def conclusion(self, demands: Demands) -> Conclusion:
        return conclude(self.total, demands, self.subject.doubts, this_run=self.tally)

    def run(self, limits: Limits, pool: Pool, tell: Callable[[str | None], None]) -> None:
        """Calls `tell` often, with any news. Afterwards the total has the findings, and the subject the doubts."""
        self._limits, self._tell, self.triage = limits, tell, TriageBudget(limits)
        try:
            self._run_on_same_builds(pool)
        except JdkError as failure:
            self.subject.doubts.append(f"the campaign ended early: {failure}")
        # They are read again, as the user may have marked some meanwhile.
        self.total.findings = [entry.finding for entry in self.store.entries(self.subject.builds)]
        self.subject.finish(self.seed, self.tally, self.total)

    def _run_on_same_builds(self, pool: Pool) -> None:
        try:
            self._run_stages(pool)
        except JdkError:
            self.subject.require_same_builds()  # a replaced JDK is the likeliest cause, and the better message
            raise

    def _run_stages(self, pool: Pool) -> None:
        tell = self._tell
        if not self.subject.catches_planted_fault():
            self.subject.doubts.append("the oracles missed a planted fault, so they could miss any")
            return
        for case in self.store.forget_deleted():
            tell(f"Forgot {case}, as it is gone")
        self._replay_findings()
        self._examine_pending()
        self._fuzz(pool)
        self._save()
        if self.store.next_pending(self.subject.builds) and self.interrupted:
            self.subject.doubts.append("some failures are not examined yet; the next run begins with them")

    def _replay_findings(self) -> None:
        """Replays each finding on a new build. That includes the fixed ones, as a fix may be backed out."""
        for entry in self.entries:
            history, build, case = entry.finding.history, self.subject.builds[entry.compiler], entry.finding.case
            if history is None or history.replayed_on == build or self.interrupted:
                continue
            fails, was_fixed = self.subject.replay(entry), history.is_fixed
            self.subject.require_same_builds()
            if isinstance(fails, str):
                say = self.subject.doubts.append if history.standing is Standing.NEW else self._tell
                say(f"{case} could not be replayed on {build}: {fails}")
                continue
            if fails and was_fixed:
                history.note = None
                self.store.mark(Path(str(case)).name, None)
            history.replayed_on, history.is_fixed = build, not fails
            self._save()
            if fails or not was_fixed:
                news = "Failing again" if was_fixed else "Still failing" if fails else "Fixed"
                self._tell(f"{news} on {build}: {case}")

    def _batches(self) -> Iterator[range]:
        """Batches begin at multiples of their size, wherever an earlier run stopped."""
        start, size = self.first_index, self.subject.batch
        end = math.inf if self._limits.programs is None else start + self._limits.programs
        while start < end:
            yield (batch := range(start, int(min(end, start - start % size + size))))
            start = batch.stop

    def _fuzz(self, pool: Pool) -> None:
        batches = self._batches()
        with closing(pool.results(self.subject.work(self.seed), () if self._is_over() else self._batches())) as results:
            for result in results:
                if result is Delay.RETRY:
                    self._tell("A worker died. Its programs are run again.")
                elif result is Delay.LOST:
                    self._skip(next(batches))
                elif result is not Delay.WAITING:
                    next(batches)
                    for step in result:
                        if not self._is_over():
                            self._take(step)
                self._tell(None)
                if self._is_over():
                    return

    def _skip(self, batch: range) -> None:
        which = f"programs {batch.start} to {batch.stop - 1} of seed {self.seed}"
        self.subject.doubts.append(f"one of {which} kills the worker that runs it, and they were skipped")
        self._run.next_index = batch.stop

    def _is_over(self) -> bool:
        limit = (self._limits.seconds or math.inf) + (0 if self.tally.counts["programs"] else GRACE)
        return self._is_stopped() or self.seconds >= limit

    def _is_stopped(self) -> bool:
        return self.interrupted or len(self._seen) == self._limits.findings

    def _count(self, tally: Tally) -> None:
        covered = len(self.total.coverage)
        self.tally.add(tally)
        self.total.add(tally)
        if len(self.total.coverage) > covered:
            self._run.samples.append(Sample(self.total.counts["programs"], len(self.total.coverage)))

    def _take(self, step: Step) -> None:
        self.subject.require_same_builds()
        self.subject.took(step)
        self._count(step.tally)
        self._run.next_index = step.end
        if step.suspicions:
            self._save(step.suspicions)
            self._examine_pending()
        elif time.monotonic() - self._saved_at > SAVE_PERIOD:
            self._save()

    def _examine_pending(self) -> None:
        subject = self.subject
        while not self._is_stopped() and (pending := self.store.next_pending(subject.builds)):
            number, was_taken_up, suspicion = pending
            kind, start = _kind_of(suspicion), self.seconds
            is_bounded = self._bounds_triage()
            if is_bounded and not self.triage.allows(kind, start, _promise_of(suspicion)):
                self._leave(suspicion)
                self._save(done=number)
                continue
            self.store.take_up(number)
            subject.deadline = time.monotonic() + self.triage.limit(start) if is_bounded else math.inf
            entry = self._examine(suspicion, bool(was_taken_up) and self.store.last_run_crashed)
            subject.require_same_builds()
            self.triage.spend(kind, self.seconds - start)
            news = self._file(entry) if entry else None
            self._count(Tally(subject.counts))
            subject.counts.clear()
            self._save(done=number)
            self._tell(news)

    def _bounds_triage(self) -> bool:
        """Until there is a new finding the verdict may hang on any failure, so each is examined."""
        fails_anyway = any(entry.finding.standing is Standing.NEW for entry in self.entries)
        return fails_anyway and self.subject.has_slow_triage

    def _leave(self, suspicion: Suspicion) -> None:
        if not self.tally.counts["unexamined"]:
            self._tell(f"To keep the search going, some failures are only saved in {self.subject.folder / UNEXAMINED}")
        self.subject.save_unexamined(suspicion, self.subject.folder / UNEXAMINED)
        self._count(Tally(Counter(unexamined=1)))

    def _examine(self, suspicion: Suspicion, has_crashed_us: bool) -> Entry | None:
        """A failure that breaks oopsieve itself must not stop every later run."""
        trouble = "a crash"
        try:
            if not has_crashed_us:
                entries = [entry for entry in self.entries if entry.finding.standing is not Standing.FIXED]
                return self.subject.examine(suspicion, entries)
        except OutOfTime:
            self._leave(suspicion)
            return None
        except (OSError, JdkError):
            raise
        except Exception as bug:
            trouble = repr(bug)
        self.subject.set_aside(suspicion, f"examining it led to {trouble}, which is a bug in oopsieve")
        return None

    def _file(self, entry: Entry) -> str | None:
        finding, build = entry.finding, self.subject.builds[entry.compiler]
        if finding.standing is Standing.NEW:
            self._seen.add(finding.case)
        if finding.history:
            finding.occurrences += 1
            return None
        finding.history = History(build, build)
        self.entries.append(entry)
        return f"Found {finding.failure.rule} under {finding.collector}: {finding.case}"

    def _save(self, pending: list[Suspicion] | None = None, done: int | None = None) -> None:
        self._run.seconds, self._run.totals = round(self.seconds, 1), Totals.of(self.tally)
        self.store.save(self._number, self._run, self.entries, pending or (), done)
        self._saved_at = time.monotonic()
