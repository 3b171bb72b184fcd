"""Removes or inverts needed barriers in C2's code for generated programs, and drops oop map entries.

python benchmarks/c2_mutants.py JDK_HOME [MUTANTS OF EACH KIND AND COLLECTOR] [SEED]
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from oopsieve.fuzz.generator.jdk.programs import generate_jdk_program
from oopsieve.fuzz.jdk.trial import JdkPlan, Target, setups_for, valid_program
from oopsieve.fuzz.jdk.workbench import FlagsRefused, Task, Workbench
from oopsieve.fuzz.mutation.c2 import Sites
from oopsieve.fuzz.proving import prove_nmethod
from oopsieve.fuzz.workers import tune_garbage_collection
from oopsieve.hotspot.dumps.calibration import calibrate
from oopsieve.hotspot.dumps.conversion import to_nmethod
from oopsieve.hotspot.jdk import probe_jdk
from oopsieve.model.nmethod import NMethod
from oopsieve.oracles.rules import Rule

PROGRAMS, MOST_BATCHES = 50, 12
RULES = set(Rule) - {Rule.POLL_DISTANCE}
KINDS = {"zgc-single": ("load barrier",), "g1": ("store barrier",)}


def nmethods(bench: Workbench, collector: str, seed: int) -> Iterator[NMethod]:
    target = Target(bench.jdk, (collector,), frozenset({"-XX:ShenandoahGCMode=iu"}))
    for number in range(MOST_BATCHES):
        setup = setups_for(JdkPlan(seed, (target,), bench.folder), target, number, False)[0]._replace(collections=0)
        programs = [valid_program(generate_jdk_program, f"{seed} {number} {i}") for i in range(PROGRAMS)]
        with bench.compiled(programs, setup) as compiled, suppress(FlagsRefused):
            names = list(compiled.programs)
            for recording in bench.launch(compiled, names, setup, Task.TEST, PROGRAMS, recorded=names).recordings:
                calibration = calibrate(recording, recording.vm)
                yield from (to_nmethod(printed, calibration) for printed in recording)


def verdicts(nmethod: NMethod) -> set[str]:
    return {result.verdict for result in prove_nmethod(nmethod, RULES).values()}


def measure(bench: Workbench, collector: str, wanted: int, seed: int) -> None:
    """At most one mutant of a kind from each nmethod, and only from those that are not refuted as they are."""
    random, kinds = Random(seed), (*KINDS.get(collector, ("load barrier", "store barrier")), "oop map entry")
    counts = {kind: Counter[str]() for kind in kinds}
    for nmethod in nmethods(bench, collector, seed):
        mutants = list(Sites(nmethod).mutants())
        random.shuffle(mutants)
        chosen = {kind: (pc, mutant) for kind, pc, mutant in mutants if counts[kind].total() < wanted}
        for kind, (pc, mutant) in chosen.items() if chosen and "refuted" not in verdicts(nmethod) else ():
            verdict = next(filter(verdicts(mutant).__contains__, ("refuted", "unknown", "checked", "proved")))
            counts[kind][verdict] += 1
            if verdict != "refuted":
                print(f"{verdict}: {collector}, {kind} at {nmethod.describe(pc)}", file=sys.stderr)
        if all(found.total() == wanted for found in counts.values()):
            break
    for kind, found in counts.items():
        print(
            f"JDK {bench.jdk} {collector}, {kind}: {found['refuted']} of {found.total()} refuted",
            dict(found),
            flush=True,
        )


def main(home: str, wanted: str = "50", seed: str = "1") -> None:
    tune_garbage_collection()
    with TemporaryDirectory() as folder:
        bench = Workbench(probe_jdk(Path(home), Path(folder)), Path(folder))
        for collector in [name for name in bench.jdk.collectors if name not in ("parallel", "serial")]:
            measure(bench, collector, int(wanted), int(seed))
        bench.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
