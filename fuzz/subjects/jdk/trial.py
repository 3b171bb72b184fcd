"""Runs one batch of a campaign on real JDKs. All of it follows from the campaign's seed and the batch's number.

A full batch looks for a broken barrier, with held collectors, proofs and probes. A quick batch has only kernels, and
compares their results. It costs a quarter as much, and most wrong results need many programs rather than much of each.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from ....hotspot.harness.javac import CompileError
from ....hotspot.jvm.flags import overridden
from ....hotspot.jvm.jdk import Jdk
from ....hotspot.lowering.library import VECTOR_API_SINCE
from ....model.ir import program as ir
from ....model.ir.needs import VALUE_CLASSES_SINCE
from ....oracles.reference.evaluation import OverLimit
from ....oracles.rules import Rule
from ...campaign.budget import Proofs
from ...campaign.records import Suspicion
from ...campaign.subject import Step
from ...cases.jvm_case import JvmCase, Setup
from ...cases.jvm_text import format_jvm_case
from ...findings.failure import HANG, Failure
from ...generator.choices import Choices
from ...generator.core.world import Dialect
from ...generator.jdk.barrier_kernels import generate_barrier_kernel
from ...generator.jdk.programs import generate_jdk_program, generate_kernel, generate_probe
from ...generator.jdk.setups import sets_pace
from .batch import Batch
from .batch_setups import full_setups, quick_setup, setups_for
from .benches import bench_for
from .coverage import pairs_made
from .expected import Expected, InputOverLimit
from .failures import environmental
from .plan import JdkPlan
from .workbench import Compiled, FlagsRefused, Task, Workbench

BATCH = 100  # programs per JVM and per javac run
FULL_EVERY = 6  # batches; that is about half of the time
SMALL = 25  # statements, for a program that is compiled many times
_BARRIER_KERNEL_EVERY = 3
_VECTORS_EVERY, _VALUES_EVERY = 10, 3  # batches
PROGRAMS_PER_PROBE = 5
_PROVE_ONE_IN = 5  # of the programs under `auto`, besides the barrier kernels
MAX_STEPS = 80_000
_DEATHS_PER_SETUP = 8


def suspicion_of(plan: JdkPlan, jdk: Jdk, origin: str, case: JvmCase, failure: Failure) -> Suspicion:
    return Suspicion(str(jdk.home), plan.seed, origin, format_jvm_case(case), failure)


def valid_program(generate: Callable[[Choices], ir.Program], seed: str) -> Expected:
    """A program that does not end is drawn again, and an input on which it does not is dropped."""
    choices = Choices.seeded(seed)
    program = generate(choices)
    while True:
        try:
            return Expected(program, MAX_STEPS)
        except InputOverLimit as limit:
            program = replace(program, inputs=tuple(input_ for input_ in program.inputs if input_ is not limit.input))
        except OverLimit:
            program = generate(choices)


def dialect_of(jdks: Iterable[Jdk], index: int) -> Dialect:
    """The programs of a batch share their JVMs, and so the options that a dialect needs."""
    release, number = min(jdk.version[0] for jdk in jdks), index // BATCH
    has_vector_api = release >= VECTOR_API_SINCE and number % _VECTORS_EVERY == 3
    return Dialect(release, has_vector_api, release >= VALUE_CLASSES_SINCE and number % _VALUES_EVERY == 1)


def generator_of(index: int, jdks: Iterable[Jdk]) -> Callable[[Choices], ir.Program]:
    if index % _BARRIER_KERNEL_EVERY == 1:
        return generate_barrier_kernel
    return partial(generate_jdk_program, dialect=dialect_of(jdks, index))


def run_batch(plan: JdkPlan, indices: range) -> list[Step]:
    trial, number = Step(indices.stop), indices.start // BATCH
    turn, is_full = number // FULL_EVERY, number % FULL_EVERY == 0
    jdks = [target.jdk for target in plan.targets]
    if is_full:
        generators = [generator_of(turn * BATCH + index % BATCH, jdks) for index in indices]
        setups = [full_setups(plan, target, turn) for target in plan.targets]
    else:
        generators = [partial(generate_kernel, dialect=dialect_of(jdks, index)) for index in indices]
        setups = [[quick_setup(plan, target, number)] for target in plan.targets]
    programs = {
        f"program {index}": valid_program(generate, f"{plan.seed} {index}")
        for index, generate in zip(indices, generators, strict=True)
    }
    kernels = {
        origin for origin, generate in zip(programs, generators, strict=True) if generate is generate_barrier_kernel
    }
    batches = [_run(plan, target, own, programs, Task.TEST, trial, kernels) for target, own in enumerate(setups)]
    exercised = len(set.intersection(*(batch.exercised for batch in batches)))
    trial.tally.counts.update(
        programs=len(programs),
        statements=sum(expected.program.size() for expected in programs.values()),
        programs_run_as_c2=len(set.intersection(*(batch.as_c2 for batch in batches))),
        wasted_programs=len(programs) - exercised,
    )
    trial.tally.coverage |= pairs_made(expected.program for expected in programs.values())
    if plan.probes and is_full:
        _run_probes(plan, turn, indices[::PROGRAMS_PER_PROBE], trial)
    return [trial]


def _run_probes(plan: JdkPlan, number: int, indices: range, trial: Step) -> None:
    probes = {f"probe {i}": valid_program(generate_probe, f"{plan.seed} probe {i}") for i in indices}
    for place, target in enumerate(plan.targets):
        batch = _run(plan, place, setups_for(plan, target, number, for_probes=True), probes, Task.SCREEN, trial)
        judged = {"probes": len(probes), "probes_answered": len(batch.exercised)}
        trial.tally.counts.update(judged if batch.loops_poll else {"probes_without_polls": len(probes)})


def _run(
    plan: JdkPlan,
    target: int,
    setups: Sequence[Setup],
    programs: dict[str, Expected],
    task: Task,
    trial: Step,
    barrier_kernels: Container[str] = (),
) -> Batch:
    """Returns the run under the first setup."""
    bench = bench_for(plan.targets[target].jdk, plan.scratch)
    first = setups[0]
    with ExitStack() as stack:
        try:
            compiled = stack.enter_context(bench.compiled(list(programs.values()), first))
        except CompileError:
            if not (programs := dict(_accepted_by_javac(plan, bench, first, programs, trial))):
                raise
            compiled = stack.enter_context(bench.compiled(list(programs.values()), first))
        origins = dict(zip(compiled.programs, programs, strict=True))
        kernels = {name for name, origin in origins.items() if origin in barrier_kernels}
        batches = _batches(plan, bench, compiled, setups, task, kernels)
        hung: set[str] = set()  # Each further JVM would spend all of our patience on them.
        for batch in batches:
            batch.leave_out(hung)
            plain = batch.setup._replace(flags=overridden(filter(sets_pace, batch.setup.flags), plan.flags))
            plain = plain._replace(recompilations=())
            try:
                failures = list(_failures(batch, plain))
            except FlagsRefused:
                batch.setup = plain
                batch.counts["setups_refused"] += 1
                failures = list(_failures(batch, plain))
            trial.suspicions += (
                suspicion_of(plan, bench.jdk, origins[name], case, failure) for name, case, failure in failures
            )
            hung.update(name for name, _, failure in failures if failure.signature == HANG)
            trial.tally.add(batch.tally)
    if target == 0 and batches[0].tally.verdicts:
        trial.tally.counts["programs_proved"] += len(batches[0].sample or origins)
    return batches[0]


def _batches(
    plan: JdkPlan, bench: Workbench, compiled: Compiled, setups: Sequence[Setup], task: Task, kernels: set[str]
) -> list[Batch]:
    """Under `auto` the barrier kernels are proved under each collector, as a proof finds the most in them."""
    (first, *others), is_sampled = setups, plan.proofs is Proofs.AUTO
    small = {name: expected for name, expected in compiled.programs.items() if expected.program.size() <= SMALL}
    sample = kernels.union(list(compiled.programs)[::_PROVE_ONE_IN]) if is_sampled and first.proved else None
    first = first if small else first._replace(recompilations=())
    batches = [Batch(bench, compiled, first, task, BATCH, sample=sample, recompiled=list(small))]
    for setup in others:
        sample = kernels if is_sampled else None
        batches.append(Batch(bench, compiled._replace(programs=small), setup, task, BATCH, sample=sample))
    return batches


def _accepted_by_javac(
    plan: JdkPlan, bench: Workbench, setup: Setup, programs: dict[str, Expected], trial: Step
) -> Iterator[tuple[str, Expected]]:
    """A program that javac refuses is our fault, and must not end a campaign. It becomes a suspicion."""
    for origin, expected in programs.items():
        try:
            with bench.compiled([expected], setup):
                yield origin, expected
        except CompileError as refusal:
            failure = environmental(f"oopsieve wrote Java that javac refuses: {refusal}")
            trial.suspicions.append(suspicion_of(plan, bench.jdk, origin, JvmCase(expected.program, setup), failure))


def _failures(batch: Batch, plain: Setup) -> Iterator[tuple[str, JvmCase, Failure]]:
    """If JVMs keep dying, the flags are likelier to blame than the programs; and then, the JDK as a whole."""
    deaths = 0
    for name, failure in batch.failures():
        setup = batch.setup.of_compilation(failure.compilation)
        setup = setup._replace(proved=(failure.rule,) if failure.is_refutation else ())
        yield name, JvmCase(batch.compiled.programs[name].program, setup), failure
        deaths += failure.rule is Rule.CRASH
        if deaths == _DEATHS_PER_SETUP:
            batch.setup = plain
        elif deaths == 2 * _DEATHS_PER_SETUP:
            return
