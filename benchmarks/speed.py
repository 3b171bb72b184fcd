"""Each figure of speed, beside its yardstick from the same run.

    python benchmarks/speed.py [--jdk HOME]... [runs | proofs | growth | score | jdk | help]...

Work and yardstick alternate, because a shared machine's speed drifts by half within seconds. Times are CPU times.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import count, islice
from pathlib import Path
from statistics import harmonic_mean, mean, median
from tempfile import TemporaryDirectory

from oopsieve.fuzz.campaign.budget import Proofs
from oopsieve.fuzz.cases.registry import COLLECTORS
from oopsieve.fuzz.cases.sizes import MEAN_STATEMENTS
from oopsieve.fuzz.generator.builds import generate_options
from oopsieve.fuzz.generator.choices import Choices
from oopsieve.fuzz.generator.programs import generate_program
from oopsieve.fuzz.judging.harness import Harness
from oopsieve.fuzz.subjects.model.plan import Plan
from oopsieve.fuzz.subjects.model.trial import run_trial
from oopsieve.fuzz.system.workers import tune_memory
from oopsieve.model.isa.x86.decode import decode
from oopsieve.model.nmethod import NMethod
from oopsieve.oracles.proof.prover import prove_nmethod
from oopsieve.oracles.reference.evaluation import OverLimit
from yardstick import Yardstick

ROUNDS, PROGRAMS, NMETHODS, INSTRUCTIONS, HELLOS = 8, 320, 40, 200, 4
JDK_PROGRAMS = {"none": 1000, "all": 100}
HELLO = 'public class Hello { public static void main(String[] arguments) { System.out.println("Hello"); } }'
OOPSIEVE = (sys.executable, "-c", "from oopsieve.fuzz.cli import main; main()")

yardstick = cache(Yardstick)


def timed(jobs: Sequence[Callable[[], object]]) -> tuple[float, float]:
    """The mean seconds of a job, and of one of the yardstick's runs."""
    seconds, bare = 0.0, []
    for first in range(ROUNDS):
        start = time.process_time()
        for job in jobs[first::ROUNDS]:
            job()
        seconds += time.process_time() - start
        bare.append(yardstick().runs_per_second())
    return seconds / len(jobs), 1 / harmonic_mean(bare)


def timed_command(command: Sequence[str], folder: str) -> tuple[float, bytes]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, cwd=folder, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def trials(plan: Plan, programs: int) -> tuple[float, float, Counter[str]]:
    counts = Counter[str]()

    def trial(index: int) -> None:
        counts.update(run_trial(plan, index).tally.counts)

    return *timed([partial(trial, index) for index in range(programs)]), counts


def nmethods(collector: str, instructions: int) -> Iterator[NMethod]:
    """Makes code of about that many instructions."""
    for seed in count():
        choices = Choices.seeded(f"{instructions} {seed}")
        try:
            harness = Harness(generate_program(choices, instructions // 20), collector)
        except OverLimit:
            continue
        for nmethod in harness.compile(generate_options(choices)).nmethods:
            if abs(len(decode(nmethod.code, nmethod.base)) - instructions) <= instructions // 5:
                yield nmethod


def proofs_of(collector: str, instructions: int, amount: int) -> tuple[float, float]:
    return timed([partial(prove_nmethod, nmethod) for nmethod in islice(nmethods(collector, instructions), amount)])


def runs() -> Iterator[str]:
    for collector in COLLECTORS:
        seconds, bare, counts = trials(Plan(0, (collector,), proofs=Proofs.NONE), PROGRAMS)
        each = {name: total / PROGRAMS for name, total in counts.items()}
        yield (
            f"{collector}: {1 / seconds:.1f} programs a second, 1/{seconds / each['runs'] / bare:.0f} of the "
            f"yardstick's {1 / bare:.0f} runs; a program has {each['statements']:.0f} statements, {each['runs']:.0f} "
            f"runs, {each['collections']:.0f} collections and {each['slow_paths']:.0f} slow paths"
        )


def proofs() -> Iterator[str]:
    for collector in COLLECTORS:
        seconds, bare = proofs_of(collector, INSTRUCTIONS, NMETHODS)
        yield f"{collector}: {1 / seconds:.1f} proofs a second, each as long as {seconds / bare:.0f} yardstick runs"


def growth() -> Iterator[str]:
    def ratio(small: Sequence[float], large: Sequence[float]) -> float:
        return large[0] / large[1] / (small[0] / small[1])

    plan = Plan(0, tuple(COLLECTORS), proofs=Proofs.NONE)
    *small, few = trials(plan, 160)
    *large, many = trials(plan._replace(statements=10 * MEAN_STATEMENTS), 40)
    statements = many["statements"] / many["programs"] / (few["statements"] / few["programs"])
    yield f"{statements:.1f} times the statements: {ratio(small, large):.1f} times the time to compile and run"
    for collector in COLLECTORS:
        small, large = proofs_of(collector, INSTRUCTIONS, NMETHODS), proofs_of(collector, 10 * INSTRUCTIONS, ROUNDS)
        yield f"{collector}, 10 times the instructions: {ratio(small, large):.1f} times the time to prove"


def score() -> Iterator[str]:
    faults = json.loads(timed_command([*OOPSIEVE, "score", "--reduce", "--json"], ".")[1])["faults"]
    seconds = [fault["cpu_seconds"] or float("inf") for fault in faults]
    yield f"the median fault is caught in {median(seconds):.1f} s, and the slowest in {max(seconds):.1f} s"
    yield f"the median fault's finding is reduced in {median(fault['reduction_seconds'] for fault in faults):.1f} s"


def jdk(homes: Sequence[Path]) -> Iterator[str]:
    """A campaign is timed as a whole, with its start, its javac and its JVMs. It has no poll probes."""
    for home, (proving, programs) in ((home, pair) for home in homes for pair in JDK_PROGRAMS.items()):
        hello = [str(home / "bin" / "java"), "Hello.java"]
        options = f"--programs {programs} --seed 2026 --jobs 1 --proofs {proving} --no-probes --json".split()
        with TemporaryDirectory() as folder:
            Path(folder, "Hello.java").write_text(HELLO)
            hellos = [timed_command(hello, folder)[0] for _ in range(HELLOS)]
            seconds, output = timed_command([*OOPSIEVE, "fuzz", "--jdk", str(home), *options], folder)
            hellos += [timed_command(hello, folder)[0] for _ in range(HELLOS)]
        totals, cost = json.loads(output), seconds / json.loads(output)["compilations"]
        yield (
            f"JDK {totals['jdks'][0]['version']}, --proofs {proving}: {1000 * cost:.1f} ms a compilation, "
            f"1/{mean(hellos) / cost:.1f} of Hello's {1000 * mean(hellos):.0f} ms; "
            f"{totals['compilations'] / programs:.1f} compilations and "
            f"{totals['statements'] / programs:.0f} statements a program; "
            f"{totals['programs_run_as_c2'] / programs:.1%} ran as C2 code; "
            f"{len(totals['findings'])} findings, whose triage is in the cost"
        )


def help_() -> Iterator[str]:
    log = subprocess.run([sys.executable, "-X", "importtime", *OOPSIEVE[1:], "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}
    engines = " and ".join(sorted(imported & {"z3", "unicorn"})) or "neither Z3 nor Unicorn"
    yield f"--help takes {timed_command([*OOPSIEVE, '--help'], '.')[0]:.2f} s, and imports {engines}"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--jdk", type=lambda home: Path(home).absolute(), action="append", default=[])
    parser.add_argument("measures", nargs="*")
    arguments = parser.parse_args()
    measures = {"runs": runs, "proofs": proofs, "growth": growth, "score": score}
    measures |= {"jdk": partial(jdk, arguments.jdk), "help": help_}
    if unknown := set(arguments.measures) - measures.keys():
        parser.error(f"no measure is named {min(unknown)}")
    tune_memory()
    for name in arguments.measures or measures:
        for line in measures[name]():
            print(f"{name:<7} {line}", flush=True)


if __name__ == "__main__":
    main()
