"""Fuzzes JVMs whose C2 gets every barrier of one kind wrong: python run_time_mistakes.py JDK_HOME [NAME PATTERN]...

Each gets the first 100 programs of a campaign with `--proofs none`, until one fails. To save time, only the JVM with
the mistake's collector is started, and the failure is not reduced. The stock JDK is the control.
"""

import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from oopsieve.fuzz.campaign.budget import Proofs
from oopsieve.fuzz.subjects.jdk.batch import Batch
from oopsieve.fuzz.subjects.jdk.batch_setups import setups_for
from oopsieve.fuzz.subjects.jdk.benches import bench_for, folder_for_benches
from oopsieve.fuzz.subjects.jdk.plan import JdkRequest, plan_for
from oopsieve.fuzz.subjects.jdk.trial import BATCH, SMALL, generator_of, valid_program
from oopsieve.fuzz.subjects.jdk.workbench import Task

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from patched_jvms import MISTAKES, patched_jdk

SEED = 2026


def main(home: str, *patterns: str) -> None:
    with folder_for_benches() as scratch:
        plan = plan_for(JdkRequest([Path(home)], [], [], [], False, Proofs.NONE), scratch)._replace(seed=SEED)
        (target,) = plan.targets
        stock, bench = target.jdk, bench_for(target.jdk, scratch)
        setups = setups_for(plan, target, 0, for_probes=False)
        programs = [valid_program(generator_of(index, [stock]), f"{SEED} {index}") for index in range(BATCH)]
        chosen = [
            mistake
            for mistake in MISTAKES
            if mistake.release == stock.version[0] and any(fnmatch(mistake.name, each) for each in patterns or ["*"])
        ]
        seen = 0
        with bench.compiled(programs, setups[0]) as compiled:
            small = {name: each for name, each in compiled.programs.items() if each.program.size() <= SMALL}

            def first_failure(switches: tuple[str, ...]) -> str | None:
                # The mode of the collector is the user's flag.
                drawn = setups_for(plan._replace(flags=switches[1:]), target, 0, for_probes=False)
                setup = next(each for each in drawn if stock.collectors[each.collector][0] in switches)
                own = compiled if setup is drawn[0] else compiled._replace(programs=small)
                batch = Batch(bench, own, setup, Task.FIRST_FAILURE, BATCH)
                return next(
                    (f"{each.rule}: {each.detail}" for _, each in batch.failures() if not each.is_environmental), None
                )

            for flags in dict.fromkeys(mistake.flags for mistake in chosen):
                print(f"stock with {' '.join(flags)}: {first_failure(flags) or 'clean'}", flush=True)
            for mistake in chosen:
                with TemporaryDirectory() as folder:
                    bench.jdk = replace(stock, root=patched_jdk(stock.home, mistake, Path(folder)))
                    failure = first_failure(mistake.flags)
                seen += bool(failure)
                print(f"{mistake.name:42}{(failure or 'MISSED')[:150]}", flush=True)
    print(f"{seen} of {len(chosen)} mistakes were seen.")


if __name__ == "__main__":
    main(*sys.argv[1:])
