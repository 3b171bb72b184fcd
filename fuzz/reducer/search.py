"""Greedy search for a smaller case with the same failure.

A pass offers candidates, each well-typed by construction. One is taken if it is smaller, still
a valid program, and the same oracle still names the same rule. The passes repeat until none
helps. Effort is counted in tests, not time, so a reduction is reproducible.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from ...model.ir import program as ir
from ...model.ir import walk
from ...model.machine.schedule import ANY_REFILL, ANY_SITE, START
from ...oracles.interpreter import MAX_STEPS, OverLimit
from ..case import Case, standard_schedules
from ..case_writer import format_case
from ..harness import Failure, Harness, Oracle
from ..replay import replay
from . import declarations, expressions, settings, statements

MAX_TESTS = {Oracle.EMULATOR: 2500, Oracle.PROVER: 500}

PASSES: tuple[Callable[[Case], Iterator[Case]], ...] = (
    settings.standard_schedule,
    statements.delete,
    declarations.drop_unused,
    settings.fewer_events,
    statements.unwrap,
    statements.start_in_callee,
    statements.local_to_parameter,
    statements.inline_local,
    expressions.simplify,
    settings.plainer_events,
    settings.plainer_options,
    declarations.drop_parameters,
    declarations.zero_initial_values,
)


def size(case: Case) -> tuple[int, ...]:
    """Fewer statements matter most, as a reader must think about each. Length of text settles the rest."""
    program, events = case.program, case.schedule or ()
    return (
        program.size(),
        sum(1 for statement in program.statements() for _ in walk.expressions(statement)),
        # An event that is tied to no statement leaves every statement free to go.
        sum(event.site not in (START, ANY_SITE) for event in events),
        len(events),
        # Uses that gather on the first variables let the others, and their assignments, go.
        sum(
            method.variables.index(expr)
            for method in program.methods
            for statement in ir.statements_in(method.body)
            for expr in walk.expressions(statement)
            if isinstance(expr, ir.Local)
        ),
        len(format_case(case).replace("any safepoint", "")),
    )


def reduce(case: Case, failure: Failure) -> tuple[Case, Failure]:
    tests_left = MAX_TESTS[failure.oracle]
    max_steps = min(MAX_STEPS, 200 + 2 * Harness(case.program, case.collector).reference.steps)
    tried: set[str] = set()

    def same_failure(candidate: Case) -> Failure | None:
        try:
            failures = replay(candidate, oracles={failure.oracle}, proved_rules={failure.rule}, max_steps=max_steps)
        except OverLimit:
            return None
        return next((other for other in failures if other.rule is failure.rule), None)

    if case.schedule is None:
        spelled_out = (
            replace(case, schedule=schedule) for schedule in (*standard_schedules(case.collector), *case.schedules())
        )
        case = next(filter(same_failure, spelled_out), case)
    best, improved = size(case), True
    while improved:
        improved = False
        for offer in PASSES:
            refused, candidates = 0, offer(case)
            while tests_left and (candidate := next(candidates, None)):
                candidate = _without_lost_events(candidate)
                text, smaller = format_case(candidate), size(candidate)
                is_new = smaller < best and text not in tried
                tried.add(text)
                tests_left -= is_new
                if is_new and (still := same_failure(candidate)):
                    case, failure, best, improved = candidate, still, smaller, True
                    # The pass goes on with the smaller case, from the same place in its list.
                    candidates = islice(offer(case), refused, None)
                else:
                    refused += 1
    return case, failure


def _without_lost_events(case: Case) -> Case:
    program = case.program
    sites = {START, ANY_SITE, ANY_REFILL, *(node.site for node in (*program.methods, *program.statements()))}
    return replace(case, schedule=case.schedule and tuple(event for event in case.schedule if event.site in sites))
