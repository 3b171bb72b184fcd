"""Runs many programs in as few JVMs as it takes. A JVM that dies costs only the program that killed it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from .case import Setup
from .symptom import Symptom
from .workbench import PATIENCE, Compiled, Launch, Task, Workbench

GROUP = 25  # programs that share their collections


@dataclass
class Batch:
    bench: Workbench
    compiled: Compiled
    setup: Setup
    task: Task
    group: int = GROUP
    patience: float = PATIENCE
    counts: Counter[str] = field(default_factory=Counter)
    as_c2: set[str] = field(default_factory=set)
    exercised: set[str] = field(default_factory=set)  # as C2 code, with collections that moved its objects
    loops_poll: bool = True

    def failures(self) -> Iterator[tuple[str, Symptom]]:
        """A caller may change `setup` between two of them."""
        pending = list(self.compiled.programs)
        while pending:
            launch = self._launch(pending, self.setup)
            self._count(launch)
            yield from launch.symptoms.items()
            pending = [name for name in pending if name not in launch.symptoms and name not in launch.transcript.runs]
            if launch.death:
                begun = list(launch.transcript.begun)
                under_way = [name for name in begun if name in pending] or begun[-self.group :] or pending[:1]
                guilty = launch.suspect or (
                    under_way[0] if launch.death.is_mishap else self._bisect(under_way, launch.death)
                )
                pending = [name for name in pending if name != guilty]
                yield guilty, launch.death
            elif self.task is not Task.FIRST_FAILURE:
                return

    def _launch(self, names: Sequence[str], setup: Setup) -> Launch:
        self.counts["jvms"] += 1
        return self.bench.launch(self.compiled, names, setup, self.task, self.group, self.patience)

    def _bisect(self, names: list[str], death: Symptom) -> str:
        """For a crash in a thread of the collector's. If neither half repeats it, this is a guess."""
        harder = self.setup._replace(collections=4 * self.setup.collections)
        while len(names) > 1:
            halves = names[: len(names) // 2], names[len(names) // 2 :]
            names = next((half for half in halves if death.is_like(self._launch(half, harder).death)), names[:1])
        return names[0]

    def _count(self, launch: Launch) -> None:
        seen = launch.transcript
        self.counts.update(seen.counts, runs=sum(seen.runs.values()), objects_moved=seen.moved.total())
        self.counts["cleared_referents_judged"] += len(seen.unforeseen)
        self.loops_poll &= seen.loops_poll
        self.as_c2 |= seen.compiled
        # C2 may remove a long loop, and then nobody waits for it.
        removed = {name for name in seen.finished if self.compiled.programs[name].probe_is_long()}
        self.exercised |= (
            seen.answered | removed | {name for name in seen.compiled & seen.collected if seen.moved[name]}
        )
