"""Records the nmethods of a campaign's programs under each collector, and proves them from the files.

python benchmarks/generated_code.py record FOLDER JDK_HOME SEED PROGRAMS_OF_EACH_BATCH BATCH...
python benchmarks/generated_code.py prove FILE...
"""

import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from oopsieve.fuzz.audit.proofs import ProofSettings, prove_records
from oopsieve.fuzz.campaign.budget import Proofs
from oopsieve.fuzz.cases.jvm_case import Setup
from oopsieve.fuzz.subjects.jdk.batch_setups import setups_for
from oopsieve.fuzz.subjects.jdk.benches import bench_for, folder_for_benches
from oopsieve.fuzz.subjects.jdk.c1_share import c1_setups
from oopsieve.fuzz.subjects.jdk.plan import JdkPlan, JdkRequest, plan_for
from oopsieve.fuzz.subjects.jdk.trial import BATCH, generator_of, valid_program
from oopsieve.fuzz.subjects.jdk.workbench import FlagsRefused, Task
from oopsieve.fuzz.system.workers import tune_memory
from oopsieve.hotspot.nmethods.saved import SUFFIX, SavedNMethods, encode_nmethods

FAMILIES = ("g1", "zgc", "shenandoah")


def setups(plan: JdkPlan, number: int) -> dict[str, Setup]:
    """Each collector gets the flags that a campaign would draw for it, and so does C1 in its share of the batches."""
    (target,), found = plan.targets, {}
    for family in FAMILIES:
        alone = target._replace(collectors=tuple(name for name in target.collectors if name.startswith(family)))
        setup = setups_for(plan, alone, number, for_probes=False)[0]
        found[f"{family}-c2"] = setup = setup._replace(collections=0, schedule=(), recompilations=())
        found |= {f"{family}-c1": each for each in c1_setups(plan, alone, number, setup)}
    return found


def record(folder: str, home: str, seed: str, size: str, *batches: str) -> None:
    with folder_for_benches() as scratch:
        plan = plan_for(JdkRequest([Path(home)], FAMILIES, (), (), False, Proofs.AUTO), scratch)
        plan, bench = plan._replace(seed=int(seed)), bench_for(plan.targets[0].jdk, scratch)
        for number in map(int, batches):
            indices, drawn = range(number * BATCH, number * BATCH + int(size)), setups(plan, number)
            programs = [valid_program(generator_of(i, [bench.jdk]), f"{seed} {i}") for i in indices]
            with bench.compiled(programs, drawn["g1-c2"]) as compiled:
                names = list(compiled.programs)
                for kind, setup in drawn.items():
                    path = Path(folder, f"{bench.release}-{kind}.{seed}-{number}{SUFFIX}")
                    with suppress(FlagsRefused):
                        launch = bench.launch(compiled, names, setup, Task.TEST, BATCH, recorded=names)
                        for recording in launch.recordings:
                            path.write_bytes(encode_nmethods(recording.jvm, *recording))
                        print(path.name, launch.death or "", *launch.failures, *setup.flags, flush=True)


def prove(*files: str) -> None:
    """Prints each verdict but `proved`. Then it counts them for each JDK and collector, and again for C1 alone."""
    counts = defaultdict[tuple[str, str], Counter[str]](Counter)
    for path in map(Path, files):
        saved, kind = SavedNMethods(path), path.name.partition(".")[0]
        for proved in prove_records(saved, saved.jvm, ProofSettings()):
            for rule, result in proved.proof.results.items():
                verdict = "upstream" if rule in proved.upstream else str(result.verdict)
                for group in {kind[: -len("-c1")], kind.removesuffix("-c2")}:
                    counts[group, rule][verdict] += 1
                if verdict != "proved":
                    print(path.name, proved.record.compile_id, rule, verdict, result.reason, flush=True)
    for (group, rule), found in sorted(counts.items()):
        print(f"{group} {rule}: {found['proved'] / found.total():.1%} of {found.total()}", dict(found))
    print(f"{time.process_time():.0f} CPU s")


if __name__ == "__main__":
    tune_memory()
    {"record": record, "prove": prove}[sys.argv[1]](*sys.argv[2:])
