"""Compares mixes of programs and flag sets by the time to find known bugs: python flag_mix.py JDK_HOME BATCHES

The programs are those cases of corpus/jdk that fail at run time on this JDK. They are stripped of their flags, and get
the flags that a campaign draws. A campaign meets such a program at some rate that no mix changes, so the time to find
its bug is in proportion to the cost of a program, divided by the chance that one of its compilations fails.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable
from importlib.resources import files
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import psutil
from oopsieve import corpus
from oopsieve.fuzz.campaign.budget import Proofs
from oopsieve.fuzz.cases.reader import parse_case
from oopsieve.fuzz.subjects.jdk import batch_setups, trial
from oopsieve.fuzz.subjects.jdk.batch import Batch
from oopsieve.fuzz.subjects.jdk.benches import bench_for, folder_for_benches
from oopsieve.fuzz.subjects.jdk.expected import Expected
from oopsieve.fuzz.subjects.jdk.plan import JdkPlan, JdkRequest, plan_for
from oopsieve.fuzz.subjects.jdk.workbench import Task
from oopsieve.fuzz.system.workers import tune_memory
from oopsieve.oracles.rules import Rule

SEED = 2026
FURTHER_JVMS, RECOMPILATIONS = (0, 1, 2), (0, 1, 3, 6, 12)
Hits = list[dict[int, int]]  # for each batch: by the place of a JVM that failed, its first compilation that did


def cpu_seconds() -> float:
    return sum(os.times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def costs(plan: JdkPlan) -> Callable[[int, int], float]:
    """Times one batch under three mixes, and takes the cost of the others to be linear in both numbers."""

    def timed(jvms: int, recompilations: int) -> float:
        batch_setups.FURTHER_JVMS, batch_setups.RECOMPILATIONS, start = jvms, recompilations, cpu_seconds()
        trial.run_batch(plan, range(trial.BATCH))
        return (cpu_seconds() - start) / trial.BATCH

    timed(0, 0)  # javac warms up
    alone, three, usual = timed(0, 0), timed(2, 0), timed(2, 6)
    jvm, again = (three - alone) / 2, (usual - three) / 18
    print(f"A program costs {1000 * alone:.0f} ms, a further JVM {1000 * jvm:.0f}, a recompilation {1000 * again:.1f}.")
    return lambda jvms, recompilations: alone + jvms * jvm + (1 + jvms) * recompilations * again


def hits_of_bugs(plan: JdkPlan, batches: int) -> dict[str, Hits]:
    (target,), programs = plan.targets, {}
    for path in sorted(Path(str(files(corpus)), "jdk").glob("*.case")):
        case = parse_case(path.read_text()).case.for_jdk()
        expected = {each.outcome for each in case.expectations if each.covers(target.jdk.version)}
        if expected & {Rule.CRASH, Rule.WRONG_RESULT}:
            programs[path.stem] = Expected(case.program)
    bench = bench_for(target.jdk, plan.scratch)
    hits: dict[str, Hits] = defaultdict(lambda: [{} for _ in range(batches)])
    batch_setups.FURTHER_JVMS, batch_setups.RECOMPILATIONS = max(FURTHER_JVMS), max(RECOMPILATIONS)
    for number in range(batches):
        setups = batch_setups.setups_for(plan, target, number, for_probes=False)
        with bench.compiled(list(programs.values()), setups[0]) as compiled:
            bugs = dict(zip(compiled.programs, programs, strict=True))
            for place, setup in enumerate(setups):
                # None of these bugs needs a held collector, so the rounds are left out to save time.
                for name, failure in Batch(bench, compiled, setup._replace(schedule=()), Task.TEST).failures():
                    hits[bugs[name]][number][place] = failure.compilation
    print("Never met:", ", ".join(programs.keys() - hits.keys()) or "none")
    return hits


def main(home: str, batches: str) -> None:
    tune_memory()
    with folder_for_benches() as scratch:
        plan = plan_for(JdkRequest([Path(home)], [], [], [], False, Proofs.NONE), scratch)._replace(seed=SEED)
        hits, cost = hits_of_bugs(plan, int(batches)), costs(plan)
    print("JVMs, recompilations, ms a program, ms a find; then the batches that found", ", ".join(hits))
    for jvms, again in product(FURTHER_JVMS, RECOMPILATIONS):
        found = [
            sum(any(place <= jvms and first <= again for place, first in batch.items()) for batch in bug)
            for bug in hits.values()
        ]
        # Half a find stands in for none.
        mean = geometric_mean(cost(jvms, again) * int(batches) / max(count, 0.5) for count in found)
        print(f"{1 + jvms:4} {again:4} {1000 * cost(jvms, again):6.0f} {1000 * mean:6.0f}  ", *found)


if __name__ == "__main__":
    main(*sys.argv[1:])
