"""Runs one batch of a campaign on real JDKs. All of it follows from the campaign's seed and the batch's number."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from ....hotspot.jvm.flags import overridden
from ....hotspot.jvm.jdk import Jdk
from ....model.ir import program as ir
from ....oracles.reference.evaluation import OverLimit
from ....oracles.rules import Rule
from ...campaign.budget import Proofs
from ...campaign.records import Suspicion
from ...campaign.subject import Step
from ...cases.jvm_case import COLLECTIONS, PROVABLE_RULES, JvmCase, Setup
from ...cases.jvm_text import format_jvm_case
from ...findings.failure import Failure
from ...generator.choices import Choices
from ...generator.jdk.programs import generate_jdk_program, generate_probe
from ...generator.jdk.setups import WARM_UPS, generate_flags, sets_pace
from .batch import Batch
from .benches import bench_for
from .expected import Expected, InputOverLimit
from .plan import JdkPlan, Target
from .workbench import FlagsRefused, Task

BATCH = 100  # programs per JVM and per javac run
# Most bugs need both a shape and some flags, and a small program costs less to compile again than to make.
RECOMPILATIONS, SMALL = 2, 25
PROGRAMS_PER_PROBE = 5
PROVE_ONE_IN = 3  # programs under `auto`, and only with their first flags; that costs under half of the time
MAX_STEPS = 80_000
_DEATHS_PER_SETUP = 8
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


def setups_for(plan: JdkPlan, target: Target, number: int, for_probes: bool) -> list[Setup]:
    """The first is for all of the batch, and the others for its small programs."""
    choices = Choices.seeded(f"{plan.seed} {'probes' if for_probes else 'batch'} {number}")
    turns = range(max(_WEIGHTS.values()))
    weighted = [name for turn in turns for name in target.collectors if turn < _WEIGHTS.get(name, _USUAL_WEIGHT)]
    warm_up = choices.pick(WARM_UPS)  # the classes are compiled for it

    def draw(collector: str, collections: int) -> Setup:
        flags = (warm_up, *generate_flags(choices, collector, target.accepts, for_probes))
        varied = [flag for states in plan.varied for flag in choices.pick(states)]
        return Setup(collector, overridden(flags, (*plan.flags, *varied)), collections)

    # The collectors take turns, so that a short campaign meets them all.
    first = draw(weighted[number % len(weighted)], 0 if for_probes else COLLECTIONS)
    setups = [first, *(draw(choices.pick(weighted), 0) for _ in range(0 if for_probes else RECOMPILATIONS))]
    proved = 0 if for_probes else {Proofs.NONE: 0, Proofs.AUTO: 1, Proofs.ALL: len(setups)}[plan.proofs]
    return [*(setup._replace(proved=PROVABLE_RULES) for setup in setups[:proved]), *setups[proved:]]


def run_batch(plan: JdkPlan, indices: range) -> list[Step]:
    trial, number = Step(indices.stop), indices.start // BATCH
    programs = {f"program {i}": valid_program(generate_jdk_program, f"{plan.seed} {i}") for i in indices}
    batches = [_run(plan, target, number, programs, Task.TEST, trial) for target in range(len(plan.targets))]
    exercised = len(set.intersection(*(batch.exercised for batch in batches)))
    trial.tally.counts.update(
        programs=len(programs),
        statements=sum(expected.program.size() for expected in programs.values()),
        programs_run_as_c2=len(set.intersection(*(batch.as_c2 for batch in batches))),
        wasted_programs=len(programs) - exercised,
    )
    if plan.probes:
        _run_probes(plan, number, indices[::PROGRAMS_PER_PROBE], trial)
    return [trial]


def _run_probes(plan: JdkPlan, number: int, indices: range, trial: Step) -> None:
    probes = {f"probe {i}": valid_program(generate_probe, f"{plan.seed} probe {i}") for i in indices}
    for target in range(len(plan.targets)):
        batch = _run(plan, target, number, probes, Task.SCREEN, trial)
        judged = {"probes": len(probes), "probes_answered": len(batch.exercised)}
        trial.tally.counts.update(judged if batch.loops_poll else {"probes_without_polls": len(probes)})


def _run(plan: JdkPlan, target: int, number: int, programs: dict[str, Expected], task: Task, trial: Step) -> Batch:
    """Returns the run under the first setup."""
    bench = bench_for(plan.targets[target].jdk, plan.scratch)
    first, *others = setups_for(plan, plan.targets[target], number, for_probes=task is Task.SCREEN)
    with bench.compiled(list(programs.values()), first) as compiled:
        origins = dict(zip(compiled.programs, programs, strict=True))
        small = {name: expected for name, expected in compiled.programs.items() if expected.program.size() <= SMALL}
        sample = set(list(origins)[:: 1 if plan.proofs is Proofs.ALL else PROVE_ONE_IN])
        batches = [Batch(bench, compiled, first, task, sample=sample)]
        batches += (Batch(bench, compiled._replace(programs=small), setup, task) for setup in others)
        for batch in batches:
            plain = batch.setup._replace(flags=overridden(filter(sets_pace, batch.setup.flags), plan.flags))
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
    trial.tally.counts["programs_proved"] += len(sample) if target == 0 and batches[0].tally.verdicts else 0
    return batches[0]


def _failures(batch: Batch, plain: Setup) -> Iterator[tuple[str, JvmCase, Failure]]:
    """If JVMs keep dying, the flags are likelier to blame than the programs; and then, the JDK as a whole."""
    deaths = 0
    for name, failure in batch.failures():
        setup = batch.setup._replace(proved=(failure.rule,) if failure.is_refutation else ())
        yield name, JvmCase(batch.compiled.programs[name].program, setup), failure
        deaths += failure.rule is Rule.CRASH
        if deaths == _DEATHS_PER_SETUP:
            batch.setup = plain
        elif deaths == 2 * _DEATHS_PER_SETUP:
            return
