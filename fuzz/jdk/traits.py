"""The coarse shape of a program's loops. A bug that needs one shape is not the bug of a program without it."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.ir import program as ir
from ...model.ir.arithmetic import MAX_INT

WIDE_RANGE = "a range wider than an int"


def probe_values(program: ir.Program) -> list[ir.Assign]:
    stores = (store for input_ in program.inputs if input_.kind is ir.InputKind.PROBE for store in input_.stores)
    return [store for store in stores if isinstance(store, ir.Assign) and store.value.type in (ir.INT, ir.LONG)]


def traits_of(program: ir.Program) -> frozenset[str]:
    return frozenset(_traits(program))


def _traits(program: ir.Program) -> Iterator[str]:
    for loop in (statement for statement in program.statements() if isinstance(statement, ir.Loop)):
        within = list(ir.statements_in(loop.body))
        tests = [loop.test, *(s.test for s in within if isinstance(s, ir.If))]
        if any(isinstance(statement, ir.Loop) for statement in within):
            yield "a nest"
        if any(isinstance(statement, ir.Break | ir.Return) for statement in within):
            yield "an exit within a loop"
        if any(test.left.type == ir.LONG for test in tests):
            yield "a test of a long"
    ints = [s.value.value for s in probe_values(program) if isinstance(s.value, ir.Literal) and s.value.type == ir.INT]
    numbers = [number for number in ints if number is not None]
    if numbers and max(numbers) - min(numbers) > MAX_INT:
        yield WIDE_RANGE
