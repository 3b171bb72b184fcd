"""Shrinks a case of a real JDK, in program and flags. One JVM tries several candidates."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from ....hotspot.jvm.flags import overridden
from ....model.ir import program as ir
from ....oracles.reference.evaluation import OverLimit
from ....oracles.rules import Rule
from ...cases.jvm_case import JvmCase, Setup
from ...cases.jvm_text import format_jvm_case
from ...findings.failure import HANG, Failure
from ...generator.jdk.setups import sets_pace
from ...reducer import declarations, expressions, statements
from ...reducer.editing import with_statements
from ...reducer.greedy import Pass, Search, on_program, program_size, spread_of_variables
from .batch import Batch
from .expected import MAX_STEPS, Expected
from .traits import WIDE_RANGE, probe_values, traits_of
from .workbench import PATIENCE, Compiled, FlagsRefused, Task, Workbench

MAX_TESTS, MAX_TESTS_OF_A_REFUTATION, MAX_TESTS_OF_A_HANG = 250, 100, 40
HANG_PATIENCE = 4.0
WIDTH = 12
# Of the time that is left up to a deadline. The test and the cures need the rest.
_SHARE_OF_PROGRAM, _SHARE_OF_FLAGS = 0.18, 0.1
_TESTS_OF_FLAGS = 24
_DEFAULT_COLLECTOR = "g1"


def _with_setup(case: JvmCase, **changes: object) -> JvmCase:
    return replace(case, setup=case.setup._replace(**changes))  # type: ignore[arg-type]


def _no_collections(case: JvmCase) -> Iterator[JvmCase]:
    yield _with_setup(case, collections=0, schedule=())
    yield _with_setup(case, collections=0)


def _one_compilation(case: JvmCase) -> Iterator[JvmCase]:
    yield _with_setup(case, recompilations=())
    for changes in case.setup.recompilations:
        yield _with_setup(case, flags=overridden(case.setup.flags, changes), recompilations=())


def _shorter_schedule(case: JvmCase) -> Iterator[JvmCase]:
    schedule = case.setup.schedule
    yield from (_with_setup(case, schedule=(each,)) for each in schedule)
    for place, each in enumerate(schedule):
        for simpler in (each._replace(after=()), each._replace(during=()), each._replace(input=0, renewed=0)):
            yield _with_setup(case, schedule=(*schedule[:place], simpler, *schedule[place + 1 :]))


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
    _one_compilation,
    _no_collections,
    _shorter_schedule,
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
        len(setup.recompilations),
        len(setup.schedule),
        setup.collections,
        setup.collector != _DEFAULT_COLLECTOR,
        len(setup.flags),
        spread_of_variables(case.program),
        len(text),
    )


class _Tester:
    """Finds the first candidate that still has the failure, and keeps the record of those."""

    def __init__(self, bench: Workbench, case: JvmCase, failure: Failure) -> None:
        self.bench, self.failure, self.steps = bench, failure, [case]
        self.patience = HANG_PATIENCE if failure.signature == HANG else PATIENCE
        self.max_steps = min(MAX_STEPS, 1000 + 2 * Expected(case.program).steps)
        self.allow(_SHARE_OF_PROGRAM)

    def allow(self, share: float) -> None:
        now = time.monotonic()
        self.end = now + share * (self.bench.deadline - now)

    def first_failing(self, candidates: Sequence[JvmCase]) -> int | None:
        for (setup, has_probe), group in groupby(enumerate(candidates), lambda p: (p[1].setup, p[1].has_probe)):
            is_hopeless = self.failure.rule is Rule.POLL_DISTANCE and not (has_probe or setup.proved)
            if time.monotonic() > self.end:
                return None
            valid = {} if is_hopeless or setup.collector not in self.bench.jdk.collectors else dict(self._valid(group))
            with suppress(FlagsRefused):
                found = next(self._failing(valid, setup, has_probe), None) if valid else None
                if found is not None:
                    self.steps.append(candidates[found])
                    return found
        return None

    def _valid(self, candidates: Iterable[tuple[int, JvmCase]]) -> Iterator[tuple[int, Expected]]:
        for index, candidate in candidates:
            with suppress(OverLimit):
                yield index, Expected(candidate.program, self.max_steps)

    def _failing(self, valid: dict[int, Expected], setup: Setup, has_probe: bool) -> Iterator[int]:
        with self.bench.compiled(list(valid.values()), setup) as compiled:
            indices = dict(zip(compiled.programs, valid, strict=True))
            for _ in range(self.steps[0].attempts):
                if not has_probe or setup.proved:
                    yield from map(indices.__getitem__, self._names(compiled, setup, Task.FIRST_FAILURE, 1))
                    continue
                for name in sorted(self._names(compiled, setup, Task.SCREEN, len(valid)), key=indices.__getitem__):
                    # Probes that share the cores take longer. Each must keep a wide margin by itself.
                    alone = compiled._replace(programs={name: compiled.programs[name]})
                    if len(valid) == 1 or any(self._names(alone, setup, Task.SCREEN, 1)):
                        yield indices[name]

    def _names(self, compiled: Compiled, setup: Setup, task: Task, group: int) -> Iterator[str]:
        failures = Batch(self.bench, compiled, setup, task, group, self.patience).failures()
        return (name for name, failure in failures if self.failure.is_like(failure))


def reduce_on_jdk(bench: Workbench, case: JvmCase, failure: Failure) -> list[JvmCase]:
    """Returns each step, from the case itself on. A step may have failed only in the company of other programs."""
    tester, is_hang = _Tester(bench, case, failure), failure.signature == HANG
    most = MAX_TESTS_OF_A_HANG if is_hang else MAX_TESTS_OF_A_REFUTATION if failure.is_refutation else MAX_TESTS
    tests = max(10, most // case.attempts)
    search = Search(format_jvm_case, _size, tester.first_failing, tests, WIDTH)
    smallest = search.shrink(case, _PASSES)
    search.tests_left = 4 if is_hang else _TESTS_OF_FLAGS
    tester.allow(_SHARE_OF_FLAGS)
    search.shrink(smallest, [_fewer_flags] if is_hang else [_fewer_flags, _default_pace])
    return tester.steps
