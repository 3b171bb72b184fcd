"""One program of a campaign. All that happens to it follows from the campaign's seed and its index."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..model.compiler.options import Optimization
from . import coverage
from .case import Case
from .counterexample import replayed
from .failure import Failure
from .generator.builds import generate_options
from .generator.choices import Choices
from .generator.programs import generate_program
from .generator.schedules import ScheduleGenerator
from .harness import Harness
from .plan import Plan, Proofs
from .proving import prove_nmethod, refutations
from .tally import Tally

SCHEDULES = 4
TRACE_ONE_IN = 64  # passing runs
PROVE_ONE_IN = 8  # programs, under `auto`; that costs about half of a campaign's time


@dataclass(slots=True)
class Trial:
    index: int
    tally: Tally = field(default_factory=Tally)
    failed: tuple[Case, Failure] | None = None


def run_trial(plan: Plan, index: int) -> Trial:
    try:
        return _run_trial(plan, index)
    except Exception as bug:
        bug.add_note(f"in program {index} of {plan}")
        raise


def _run_trial(plan: Plan, index: int) -> Trial:
    choices = Choices.seeded(f"{plan.seed} {index}")
    round_, turn = divmod(index, len(plan.collectors))
    program, optimized = generate_program(choices, plan.statements), generate_options(choices)
    case = Case(program, plan.collectors[turn], fault=plan.fault)
    harness, trial = Harness(program, case.collector, plan.fault), Trial(index)
    generator = ScheduleGenerator(
        program, harness.reference.visits, harness.parts.runtime, Optimization.OSR in optimized
    )
    schedules = [generator.gentle(choices) if plan.gentle else generator.generate(choices) for _ in range(SCHEDULES)]
    sampled = choices.below(TRACE_ONE_IN)
    proves = plan.proofs is Proofs.ALL or (plan.proofs is Proofs.AUTO and round_ % PROVE_ONE_IN == 0)
    for number, options in enumerate((replace(optimized, optimizations=frozenset()), optimized)):
        nmethods = harness.compile(options).nmethods
        if failed := harness.run(nmethods, schedules, sample=(sampled - number * SCHEDULES,)):
            trial.failed = replace(case, options=options, schedule=failed[0]), failed[1]
        for nmethod in nmethods if proves else ():
            results = prove_nmethod(nmethod)
            trial.tally.add_proof(results)
            for failure in () if trial.failed else refutations(nmethod, results)[:1]:
                seen = replayed(harness, nmethods, nmethod, results[failure.rule])
                trial.failed = replace(case, options=options, schedule=seen[0] if seen else ()), failure
        if failed:
            break
    trial.tally.counts.update(harness.counts, programs=1, programs_proved=proves, statements=program.size())
    trial.tally.coverage = coverage.of_model(case.collector, harness.counts, harness.reached)
    return trial
