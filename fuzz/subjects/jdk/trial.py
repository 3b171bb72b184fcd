"""Runs one batch of a campaign on real JDKs. All of it follows from the campaign's seed and the batch's number.

A full batch looks for a broken barrier, with held collectors, proofs and probes. A quick batch has only kernels, and
compares their results. It costs a quarter as much, and most wrong results need many programs rather than much of each.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain

from ....hotspot.harness.javac import CompileError
from ....hotspot.jvm.flags import POLL_FLAGS, name_of, overridden
from ....hotspot.jvm.jdk import Jdk
from ....hotspot.lowering.library import VECTOR_API_SINCE
from ....model.ir import program as ir
from ....model.ir.needs import VALUE_CLASSES_SINCE
from ....oracles.reference.evaluation import OverLimit
from ....oracles.rules import Rule
from ...campaign.budget import Proofs
from ...campaign.records import Suspicion
from ...campaign.subject import Step
from ...cases.jvm_case import COLLECTIONS, PROVABLE_RULES, JvmCase, Setup
from ...cases.jvm_text import format_jvm_case
from ...findings.failure import Failure
from ...generator.choices import Choices
from ...generator.core.world import Dialect
from ...generator.jdk.barrier_kernels import generate_barrier_kernel
from ...generator.jdk.programs import generate_jdk_program, generate_kernel, generate_probe
from ...generator.jdk.schedules import checking_flags, generate_schedule
from ...generator.jdk.setups import WARM_UPS, generate_flags, generate_recompilation, sets_pace, with_switches
from .batch import Batch
from .benches import bench_for
from .c1_share import c1_setups
from .coverage import pairs_made
from .expected import Expected, InputOverLimit
from .failures import environmental
from .plan import JdkPlan, Target
from .workbench import FlagsRefused, Task, Workbench

BATCH = 100  # programs per JVM and per javac run
FULL_EVERY = 6  # batches; that is nearly half of the time
# Most bugs need both a shape and some flags, and a small program costs less to compile again than to make.
FURTHER_JVMS, RECOMPILATIONS, SMALL = 2, 6, 25
_BARRIER_KERNEL_EVERY = 3
_VECTORS_EVERY, _VALUES_EVERY = 10, 3  # batches
# Of the JVMs. The collector's own threads race with the program only where it runs freely.
_CHECKING_PERCENT, _FREE_RUNNING_PERCENT = 60, 15
PROGRAMS_PER_PROBE = 5
_PROVE_ONE_IN = 5  # of the programs under `auto`, besides the barrier kernels
MAX_STEPS = 80_000
_DEATHS_PER_SETUP = 8
_NEVER_IDLE = "-XX:ShenandoahGCHeuristics=aggressive"  # Its own cycles race with a schedule's, and holds get stuck.
# Shenandoah's barriers go through the optimizer, and Parallel and Serial have hardly any.
_WEIGHTS, _USUAL_WEIGHT = {"shenandoah-lrb": 6, "parallel": 1, "serial": 1}, 4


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


def _collectors_for(choices: Choices, target: Target, number: int) -> list[str]:
    """They take turns to come first. The others are of other families, so that even one batch meets every barrier."""
    turns = range(max(_WEIGHTS.values()))
    weighted = [name for turn in turns for name in target.collectors if turn < _WEIGHTS.get(name, _USUAL_WEIGHT)]
    chosen = [weighted[number % len(weighted)]]
    for _ in range(FURTHER_JVMS):
        families = {name.partition("-")[0] for name in chosen} | {"parallel", "serial"}
        chosen.append(choices.pick([name for name in weighted if name.partition("-")[0] not in families] or weighted))
    return chosen


def setups_for(plan: JdkPlan, target: Target, number: int, for_probes: bool, is_quick: bool = False) -> list[Setup]:
    """The first is for all of the batch, and the others for its small programs."""
    choices = Choices.seeded(f"{plan.seed} {'probes' if for_probes else 'quick' if is_quick else 'batch'} {number}")
    warm_up = choices.pick(WARM_UPS)  # the classes are compiled for it
    proved = 0 if for_probes else {Proofs.NONE: 0, Proofs.AUTO: 1, Proofs.ALL: 1 + FURTHER_JVMS}[plan.proofs]
    users = {name_of(flag) for flag in chain(plan.flags, *chain(*plan.varied))}

    def draw(place: int, collector: str) -> Setup:
        flags = (warm_up, *generate_flags(choices, collector, target.accepts, for_probes))
        if not for_probes and place >= proved:  # An unknown switch may make code that the prover does not know.
            flags = with_switches(flags, f"{plan.seed} {number} {place}", target.switches, target.accepts)
        # A short campaign is to meet every barrier, and -Xcomp can leave the atomics as calls.
        is_first = number == 0 and not for_probes
        flags = tuple(flag for flag in flags if not (is_first and flag == "-Xcomp"))
        if not (for_probes or is_quick) and (choices.chance(_CHECKING_PERCENT) or is_first):
            flags = overridden(flags, filter(target.accepts, checking_flags(collector)))
        varied = [flag for states in plan.varied for flag in choices.pick(states)]
        setup = Setup(collector, overridden(flags, (*plan.flags, *varied)), 0, PROVABLE_RULES if place < proved else ())
        fixed = users | (POLL_FLAGS if setup.proved else set())
        return (
            setup if for_probes else _scheduled(choices, setup, lambda f: target.accepts(f) and name_of(f) not in fixed)
        )

    return [draw(*each) for each in enumerate(_collectors_for(choices, target, number)[: 1 if for_probes else None])]


def _scheduled(choices: Choices, setup: Setup, may_change: Callable[[str], bool]) -> Setup:
    schedule = generate_schedule(choices, setup.collector, setup.flags)
    setup = setup._replace(collections=COLLECTIONS if choices.chance(_FREE_RUNNING_PERCENT) else 0)
    if _NEVER_IDLE in setup.flags:
        schedule, setup = (), setup._replace(collections=COLLECTIONS)
    changes = (generate_recompilation(choices, may_change) for _ in range(RECOMPILATIONS))
    return setup._replace(schedule=schedule, recompilations=tuple(filter(None, changes)))


def _full_setups(plan: JdkPlan, target: Target, turn: int) -> list[Setup]:
    first, *others = setups_for(plan, target, turn, for_probes=False)
    return [first, *others, *c1_setups(plan, target, turn, first)]


def _quick_setup(plan: JdkPlan, target: Target, number: int) -> Setup:
    """One collection is enough to move the programs' objects."""
    plan = plan._replace(proofs=Proofs.NONE) if plan.proofs is Proofs.AUTO else plan
    return setups_for(plan, target, number, for_probes=False, is_quick=True)[0]._replace(schedule=(), collections=1)


def run_batch(plan: JdkPlan, indices: range) -> list[Step]:
    trial, number = Step(indices.stop), indices.start // BATCH
    turn, is_full = number // FULL_EVERY, number % FULL_EVERY == 0
    jdks = [target.jdk for target in plan.targets]
    if is_full:
        generators = [generator_of(turn * BATCH + index % BATCH, jdks) for index in indices]
        setups = [_full_setups(plan, target, turn) for target in plan.targets]
    else:
        generators = [partial(generate_kernel, dialect=dialect_of(jdks, index)) for index in indices]
        setups = [[_quick_setup(plan, target, number)] for target in plan.targets]
    programs = {
        f"program {index}": valid_program(generate, f"{plan.seed} {index}")
        for index, generate in zip(indices, generators, strict=True)
    }
    sampled = {
        origin
        for place, (origin, generate) in enumerate(zip(programs, generators, strict=True))
        if generate is generate_barrier_kernel or place % _PROVE_ONE_IN == 0
    }
    batches = [_run(plan, target, own, programs, Task.TEST, trial, sampled) for target, own in enumerate(setups)]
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
    sampled: Container[str] = (),
) -> Batch:
    """Returns the run under the first setup."""
    bench = bench_for(plan.targets[target].jdk, plan.scratch)
    first, *others = setups
    with ExitStack() as stack:
        try:
            compiled = stack.enter_context(bench.compiled(list(programs.values()), first))
        except CompileError:
            if not (programs := dict(_accepted_by_javac(plan, bench, first, programs, trial))):
                raise
            compiled = stack.enter_context(bench.compiled(list(programs.values()), first))
        origins = dict(zip(compiled.programs, programs, strict=True))
        small = {name: expected for name, expected in compiled.programs.items() if expected.program.size() <= SMALL}
        is_sampled = plan.proofs is Proofs.AUTO and first.proved
        sample = {name for name, origin in origins.items() if origin in sampled} if is_sampled else None
        # Under `auto`, a program that is proved has one compilation in that JVM.
        again = [name for name in small if sample is None or name not in sample]
        first = first if again else first._replace(recompilations=())
        batches = [Batch(bench, compiled, first, task, BATCH, sample=sample, recompiled=again)]
        batches += (Batch(bench, compiled._replace(programs=small), setup, task, BATCH) for setup in others)
        for batch in batches:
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
            trial.tally.add(batch.tally)
    trial.tally.counts["programs_proved"] += len(sample or origins) if target == 0 and batches[0].tally.verdicts else 0
    return batches[0]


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
