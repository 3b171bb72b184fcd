"""Proves C2's code for generated programs. Then removes or inverts needed barriers in it, and drops oop map entries.

python benchmarks/c2_code.py JDK_HOME COLLECTOR [NMETHODS] [MUTANTS OF EACH KIND] [SEED] [JVM FLAG]...
"""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from oopsieve.fuzz.audit.mutation.c2 import CARD_MARK, Sites
from oopsieve.fuzz.findings.tally import Tally
from oopsieve.fuzz.generator.jdk.programs import generate_jdk_program
from oopsieve.fuzz.subjects.jdk.batch_setups import setups_for
from oopsieve.fuzz.subjects.jdk.plan import JdkPlan, Target
from oopsieve.fuzz.subjects.jdk.trial import valid_program
from oopsieve.fuzz.subjects.jdk.workbench import FlagsRefused, Task, Workbench
from oopsieve.fuzz.system.workers import tune_memory
from oopsieve.hotspot.jvm.jdk import inspect_jdk
from oopsieve.hotspot.nmethods.conversion import to_nmethod
from oopsieve.model.nmethod import NMethod
from oopsieve.oracles.proof.prover import prove_nmethod
from oopsieve.oracles.rules import Rule

PROGRAMS = 50
RULES = set(Rule) - {Rule.POLL_DISTANCE}
KINDS = ("load barrier", "store barrier", CARD_MARK, "oop map entry")


def nmethods(bench: Workbench, collector: str, seed: int, flags: tuple[str, ...]) -> Iterator[NMethod]:
    target = Target(bench.jdk, (collector,), frozenset({"-XX:ShenandoahGCMode=iu"}))
    for number in count():
        plan = JdkPlan(seed, (target,), bench.folder, flags)
        setup = setups_for(plan, target, number, False)[0]._replace(collections=0)
        programs = [valid_program(generate_jdk_program, f"{seed} {number} {i}") for i in range(PROGRAMS)]
        with bench.compiled(programs, setup) as compiled, suppress(FlagsRefused):
            names = list(compiled.programs)
            for recording in bench.launch(compiled, names, setup, Task.TEST, PROGRAMS, recorded=names).recordings:
                yield from (to_nmethod(record, recording.jvm) for record in recording)


def worst_verdict(nmethod: NMethod) -> str:
    verdicts = {result.verdict for result in prove_nmethod(nmethod, RULES).values()}
    return next(filter(verdicts.__contains__, ("refuted", "unknown", "checked", "proved")))


def measure(code: Iterator[NMethod], wanted: int, random: Random) -> None:
    """At most one mutant of a kind from each nmethod, and only from those that are not refuted as they are."""
    tally, counts = Tally(), {kind: Counter[str]() for kind in KINDS}
    for nmethod in code:
        tally.add_proof(results := prove_nmethod(nmethod))
        refuted = {rule: result.reason for rule, result in results.items() if result.verdict == "refuted"}
        print(*(f"{rule}: {reason}\n" for rule, reason in refuted.items()), sep="", end="", file=sys.stderr)
        mutants = [mutant for mutant in Sites(nmethod).mutants() if counts[mutant[0]].total() < wanted]
        random.shuffle(mutants)
        chosen = {kind: (pc, mutant) for kind, pc, mutant in mutants if RULES.isdisjoint(refuted)}
        for kind, (pc, mutant) in chosen.items():
            counts[kind][verdict := worst_verdict(mutant)] += 1
            if verdict != "refuted":
                print(f"{verdict}: a mutant of the {kind} at {nmethod.describe(pc)}", file=sys.stderr)
    print("proved, checked, refuted, unknown")
    for rows in (
        {rule: list(row.values()) for rule, row in tally.proofs().items()},
        tally.unknown_reasons,
        tally.caveats,
    ):
        print(*(f"{name}: {row}\n" for name, row in rows.items()), sep="", end="")
    for kind, found in counts.items():
        if found:
            print(f"{kind}: {found['refuted']} of {found.total()} mutants refuted", dict(found))


def main(home: str, collector: str, amount: str = "1000", mutants: str = "50", seed: str = "1", *flags: str) -> None:
    tune_memory()
    with TemporaryDirectory() as folder:
        bench = Workbench(inspect_jdk(Path(home), Path(folder)), Path(folder))
        with closing(bench), closing(nmethods(bench, collector, int(seed), flags)) as code:
            measure(islice(code, int(amount)), int(mutants), Random(seed))


if __name__ == "__main__":
    main(*sys.argv[1:])
