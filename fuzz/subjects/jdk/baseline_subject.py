"""Makes the subject of `fuzz --baseline-jdk`: one JDK, whose barriers are compared with those of another build."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...campaign.subject import Step, Summary
from ...cases.jvm_text import format_jvm_case
from ...findings.tally import Tally
from ...judging.proving import Barrier
from ...system.files import write_new
from .baseline import ComparedBatch, Difference, compare_batch
from .plan import JdkPlan, Target
from .subject import JdkSubject

KEPT_DIFFERENCES = 50


class BaselineSubject(JdkSubject):
    """Proves the code of both builds. Only the one under test can have findings."""

    def __init__(self, folder: Path, plan: JdkPlan, baseline: Target, prover_objects: Callable[[], bool]) -> None:
        super().__init__(folder, plan, prover_objects)
        self.baseline, self.name = baseline, f"{self.name} against {baseline.jdk.home}"
        self.title = f"Comparing JDK {plan.targets[0].jdk} with {baseline.jdk} under {', '.join(self.collectors)}"
        self._differences: list[Difference] = []  # the first few of this run
        self._saved: list[tuple[Difference, Path]] = []

    def work(self, seed: int) -> Callable[[range], Sequence[Step]]:
        return partial(compare_batch, self.plan._replace(seed=seed), self.baseline)

    def took(self, step: Step) -> None:
        assert isinstance(step, ComparedBatch)
        self._differences += step.differences[: KEPT_DIFFERENCES - len(self._differences)]

    def finish(self, seed: int, this_run: Tally, total: Tally) -> None:
        self._saved = [(difference, self._save(difference, seed)) for difference in self._differences]
        if not this_run.counts["differing_slots"]:
            self.doubts.append(
                "no barrier differs between the two builds, so these programs did not exercise the change"
            )

    def _save(self, difference: Difference, seed: int) -> Path:
        comment = f"Two builds differ in the barriers of {difference.origin} of seed {seed}."
        stem = f"{seed}-{difference.origin.rpartition(' ')[2]}"
        return write_new(self.folder / "differences", stem, ".case", format_jvm_case(difference.case, comment))

    def summary(self, this_run: Tally, total: Tally) -> Summary:
        counts = this_run.counts
        lines = [line for difference, path in self._saved for line in _describe(difference, path)]
        compared = f"{counts['nmethods']:,} pairs of nmethods, with {counts['barriers_compared']:,} barriers."
        shown = f"; the first {len(self._saved)} are shown" if counts["differing_slots"] > len(self._saved) else ""
        lines.append(f"{compared} The builds differ at {counts['differing_slots']:,} slots{shown}.")
        rows = [_as_json(difference, path) for difference, path in self._saved]
        return Summary({"differences": rows}, lines, {}, shows_amount=False)


def _sides(difference: Difference) -> dict[str, list[Barrier]]:
    return {"baseline": difference.baseline, "jdk": difference.changed}


def _as_json(difference: Difference, path: Path) -> dict[str, Any]:
    sides = {name: [barrier._asdict() for barrier in barriers] for name, barriers in _sides(difference).items()}
    return {"case": str(path), "method": difference.method, **sides}


def _describe(difference: Difference, path: Path) -> Iterator[str]:
    def counted(barriers: list[Barrier]) -> str:
        return f"{sum(barrier.kept for barrier in barriers)} of {len(barriers)}"

    one = (difference.changed or difference.baseline)[0]
    kept = f"kept at {counted(difference.changed)} sites, and in the baseline at {counted(difference.baseline)}"
    yield f"{path}: {difference.method}, {one.access} of {one.slot}: {one.barrier} {kept}"
    for name, barriers in _sides(difference).items():
        for barrier in barriers:
            source = f"  [{barrier.source}]" if barrier.source else ""
            yield f"  {name:<8} +{barrier.offset:#x} {barrier.status}{source}"
