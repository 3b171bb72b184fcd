"""Shrinks a case of a real JDK, in program and flags. One JVM tries several candidates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from ...model.ir import program as ir
from ...oracles.interpreter import OverLimit
from ...oracles.rules import Rule
from ..generator.jdk.setups import sets_pace
from ..reducer import declarations, expressions, statements
from ..reducer.editing import with_statements
from ..reducer.greedy import Pass, Search, on_program, program_size, spread_of_variables
from .batch import Batch
from .case import JvmCase, Setup
from .case_text import format_jvm_case
from .expected import MAX_STEPS, Expected
from .traits import WIDE_RANGE, probe_values, traits_of
from .workbench import HANG, PATIENCE, FlagsRefused, Symptom, Task, Workbench

MAX_TESTS, MAX_TESTS_OF_A_HANG = 250, 40
HANG_PATIENCE = 4.0
WIDTH = 12
_DEFAULT_COLLECTOR = "g1"


def _with_setup(case: JvmCase, **changes: object) -> JvmCase:
    return replace(case, setup=case.setup._replace(**changes))  # type: ignore[arg-type]


def _no_collections(case: JvmCase) -> Iterator[JvmCase]:
    yield _with_setup(case, collections=0)


def _default_collector(case: JvmCase) -> Iterator[JvmCase]:
    yield _with_setup(case, collector=_DEFAULT_COLLECTOR)


def _narrower_range(case: JvmCase) -> Iterator[JvmCase]:
    halved: dict[int, ir.Block] = {
        store.site: (replace(store, value=ir.Literal(store.value.type, int(store.value.value or 0) // 2)),)
        for store in probe_values(case.program)
        if isinstance(store.value, ir.Literal)
    }
    if WIDE_RANGE in traits_of(case.program):
        yield replace(case, program=with_statements(case.program, lambda statement: halved.get(statement.site)))


def _fewer_flags(case: JvmCase) -> Iterator[JvmCase]:
    flags = case.setup.flags
    free = [flag for flag in flags if not sets_pace(flag) and not flag.startswith("-XX:StressSeed")]
    for dropped in (free, free[: len(free) // 2], free[len(free) // 2 :], *([flag] for flag in free)):
        kept = [flag for flag in flags if flag not in dropped]
        # Without its seed, a stress mode would draw a new one for each run.
        is_stressed = any(flag.startswith("-XX:+Stress") for flag in kept)
        yield _with_setup(case, flags=tuple(flag for flag in kept if is_stressed or "StressSeed" not in flag))


def _default_pace(case: JvmCase) -> Iterator[JvmCase]:
    for dropped in filter(sets_pace, case.setup.flags):
        yield _with_setup(case, flags=tuple(flag for flag in case.setup.flags if flag != dropped))


_PROGRAM_PASSES = (
    *(statements.delete, declarations.drop_unused, statements.unwrap, statements.start_in_callee),
    *(statements.local_to_parameter, statements.inline_local, expressions.simplify),
    *(declarations.drop_parameters, declarations.zero_initial_values),
)
_PASSES: tuple[Pass[JvmCase], ...] = (
    _no_collections,
    _default_collector,
    _narrower_range,
    *map(on_program, _PROGRAM_PASSES),
    _fewer_flags,
)


def _size(case: JvmCase, text: str) -> tuple[int, ...]:
    setup = case.setup
    return (
        *program_size(case.program),
        len(traits_of(case.program)),
        setup.collections,
        setup.collector != _DEFAULT_COLLECTOR,
        len(setup.flags),
        spread_of_variables(case.program),
        len(text),
    )


def reduce_on_jdk(bench: Workbench, case: JvmCase, symptom: Symptom) -> list[JvmCase]:
    """Each step of the way, from the case itself on. A step may have failed only in the company of other programs."""
    is_hang, steps = symptom.cause == HANG, [case]
    patience, max_steps = (
        HANG_PATIENCE if is_hang else PATIENCE,
        min(MAX_STEPS, 1000 + 2 * Expected(case.program).steps),
    )

    def first_of(setup: Setup, candidates: Sequence[JvmCase]) -> JvmCase | None:
        valid = []
        for candidate in candidates:
            with suppress(OverLimit):
                if candidate.has_probe or symptom.rule is not Rule.POLL_DISTANCE:
                    valid.append((candidate, Expected(candidate.program, max_steps)))
        if not valid or setup.collector not in bench.jdk.collectors:
            return None
        with bench.compiled([expected for _, expected in valid], setup) as compiled, suppress(FlagsRefused):
            task = Task.SCREEN if valid[0][0].has_probe and all(c.has_probe for c, _ in valid) else Task.FIRST_FAILURE
            for _ in range(case.attempts):
                batch = Batch(bench, compiled, setup, task, len(valid) if task is Task.SCREEN else 1, patience)
                names = (name for name, found in batch.failures() if symptom.is_like(found))
                if (
                    name := min(names, key=list(compiled.programs).index, default=None)
                    if task is Task.SCREEN
                    else next(names, None)
                ):
                    return valid[list(compiled.programs).index(name)][0]
        return None

    def first_failing(candidates: Sequence[JvmCase]) -> int | None:
        for setup, group in groupby(candidates, lambda candidate: candidate.setup):
            if found := first_of(setup, list(group)):
                steps.append(found)
                return next(index for index, candidate in enumerate(candidates) if candidate is found)
        return None

    tests = (MAX_TESTS_OF_A_HANG if is_hang else MAX_TESTS) // case.attempts
    search = Search(format_jvm_case, _size, first_failing, tests, WIDTH)
    smallest = search.shrink(case, _PASSES)
    search.tests_left = 4
    search.shrink(smallest, [_fewer_flags] if is_hang else [_default_pace, _fewer_flags])
    return steps
