"""Runs many programs in as few JVMs as it takes. A JVM that dies costs only the program that killed it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass, field, replace

from ....hotspot.jvm.flags import is_c1_alone
from ...cases.jvm_case import Setup
from ...findings.failure import HANG, Failure
from ...findings.tally import Tally
from .coverage import covered
from .refutations import failures_of, program_of, prove_recorded
from .workbench import PATIENCE, Compiled, Launch, Task, Workbench

GROUP = 50  # programs that share their collections
_SEARCHES = 2  # for the program behind a crash; each costs about as much as the batch
_HARDER = 4  # times the collections, in such a search


def _is_in_the_jvm(crash: Failure) -> bool:
    return crash.signature is not None and "hs_err" in crash.logs and not crash.is_environmental


@dataclass
class Batch:
    bench: Workbench
    compiled: Compiled
    setup: Setup
    task: Task
    group: int = GROUP
    patience: float = PATIENCE
    sample: Collection[str] | None = None  # if given, only these programs are proved, as their warm-up left them
    recompiled: Sequence[str] = ()  # the programs to compile again, if not all
    unheld: str | None = None  # why free-running collections took the place of the schedule
    tally: Tally = field(default_factory=Tally)
    as_c2: set[str] = field(default_factory=set)
    as_c1: set[str] = field(default_factory=set)
    exercised: set[str] = field(default_factory=set)  # as C2 code, with collections that moved its objects
    loops_poll: bool = True

    @property
    def counts(self) -> Counter[str]:
        return self.tally.counts

    def leave_out(self, names: Container[str]) -> None:
        programs = {name: expected for name, expected in self.compiled.programs.items() if name not in names}
        self.compiled = self.compiled._replace(programs=programs)

    def failures(self) -> Iterator[tuple[str, Failure]]:
        """A caller may change `setup` between two of them."""
        pending, searches_left = list(self.compiled.programs), _SEARCHES
        while pending:
            launch = self._launch(pending, self.setup)
            self._count(launch)
            numbers = launch.transcript.compilation_of
            for name, failure in launch.failures.items():
                yield name, replace(failure, compilation=numbers.get(name, 0))
            yield from self._refutations(launch)
            pending = [name for name in pending if name not in launch.failures and name not in launch.transcript.runs]
            if launch.transcript.stuck:
                # If it is the program that hangs, it will do so again.
                self.setup = self.setup.free_running()
                continue
            if launch.death and launch.death.signature == HANG and self.task is Task.SCREEN and len(pending) > 1:
                # A JVM names no loop that keeps a handshake waiting, and many loops together outlast our patience.
                for name in pending:
                    yield from replace(
                        self, compiled=self.compiled._replace(programs={name: self.compiled.programs[name]})
                    ).failures()
                return
            if launch.death is None:
                if self.task is not Task.FIRST_FAILURE:
                    return
                continue
            begun = list(launch.transcript.begun)
            under_way = [name for name in begun if name in pending] or begun[-self.group :] or pending[:1]
            suspects, death = [launch.suspect] if launch.suspect else under_way, launch.death
            if len(suspects) > 1 and searches_left and not death.is_environmental:
                suspects, death = self._narrow_down(suspects, death)
                searches_left = searches_left - 1 if len(suspects) == 1 else 0
            pending = [name for name in pending if name != suspects[0]]
            yield suspects[0], replace(death, compilation=numbers.get(suspects[0], 0))
            if len(suspects) > 1 and not death.is_environmental:
                # That name was a guess, so the others would die again under the same schedule.
                if not self.setup.is_scheduled:
                    return
                self.setup = self.setup.free_running()

    def _launch(self, names: Sequence[str], setup: Setup) -> Launch:
        self.counts.update(jvms=1, c1_jvms=int(is_c1_alone(setup.flags)))
        recorded = (names if self.sample is None else self.sample) if setup.proved else ()
        only_warm_up = self.sample is not None and not is_c1_alone(setup.flags)
        how = self.task, self.group, self.patience
        return self.bench.launch(self.compiled, names, setup, *how, recorded, None, self.recompiled, only_warm_up)

    def _refutations(self, launch: Launch) -> Iterator[tuple[str, Failure]]:
        """Yields one for each program and kind, though C2 may have compiled the program several times."""
        is_c1 = is_c1_alone(self.setup.flags)
        seen, only = set(), None if self.sample is None or is_c1 else launch.transcript.warm_ids
        for proved in prove_recorded(launch.recordings, self.setup.proved, compile_ids=only):
            self.tally.add_proof(proved.proof.results, proved.upstream)
            for failure in failures_of(proved):
                if (program_of(proved), failure.kind) not in seen:
                    seen.add((program_of(proved), failure.kind))
                    number = launch.transcript.compilation_of_id.get(proved.record.compile_id, 0)
                    yield program_of(proved), replace(failure, compilation=number)

    def _narrow_down(self, names: list[str], death: Failure) -> tuple[list[str], Failure]:
        """Halves the programs for as long as one half repeats a crash that names none, as in a collector's thread.

        A collector dies of a damaged heap in various places, so any such crash counts. The last one is returned.
        """
        harder, start = self.setup.harder(_HARDER, for_crash=True)._replace(proved=()), time.monotonic()
        while len(names) > 1:
            for half in names[: len(names) // 2], names[len(names) // 2 :]:
                again = self._launch(half, harder).death
                if again and (death.is_like(again) or (_is_in_the_jvm(death) and _is_in_the_jvm(again))):
                    names, death = half, again
                    break
            else:
                self.counts["crashes_untraced"] += 1
                break
        self.counts["crash_search_seconds"] += round(time.monotonic() - start)
        return names, death

    def _count(self, launch: Launch) -> None:
        seen = launch.transcript
        self.counts.update(seen.counts, runs=sum(seen.runs.values()), objects_moved=seen.moved.total())
        self.counts["cleared_referents_judged"] += len(seen.unforeseen)
        self.counts.update(nmethods_lost=sum(recording.lost for recording in launch.recordings))
        self.counts.update(holds_stuck=bool(seen.stuck), jvms_unheld=bool(seen.unheld))
        if seen.stuck:
            self.counts[f"stuck under {self.setup.collector}: {seen.stuck[:160]}"] += 1
        self.unheld = self.unheld or seen.stuck or seen.unheld
        self.loops_poll &= seen.loops_poll
        self.as_c2 |= seen.compiled
        self.as_c1 |= seen.compiled_by_c1
        if seen.compiled:
            self.tally.coverage |= covered(self.setup.collector, self.setup.flags)
        # C2 may remove a long loop, and then nobody waits for it.
        removed = {name for name in seen.finished if self.compiled.programs[name].probe_is_long()}
        self.exercised |= (
            seen.answered | removed | {name for name in seen.compiled & seen.collected if seen.moved[name]}
        )
