"""The pass that simplifies what is within a statement."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...model.ir import program as ir
from ...model.ir.walk import operands
from .editing import with_replacement

# node -> its fields that hold a value, which anything of that type can replace
_VALUES: dict[type, tuple[str, ...]] = {
    **dict.fromkeys((ir.Binary, ir.Compare), ("left", "right")),
    **dict.fromkeys((ir.Field, ir.Length, ir.Clone), ("base",)),
    **dict.fromkeys((ir.Convert, ir.NewReference), ("operand",)),
    **dict.fromkeys((ir.Assign, ir.Return), ("value",)),
    **{ir.Element: ("base", "index"), ir.OffHeap: ("index",), ir.New: ("length",), ir.Counter: ("start",)},
    **{
        ir.Call: ("arguments",),
        ir.Atomic: ("operands",),
        ir.ArrayCopy: ("operands",),
        ir.ReferentLoad: ("base", "other"),
    },
}
# node -> its fields that must keep their form
_PARTS: dict[type, tuple[str, ...]] = {
    ir.Assign: ("target",),
    ir.Atomic: ("slot",),
    ir.If: ("test",),
    ir.Loop: ("test", "counter"),
}


def simplify(program: ir.Program) -> Iterator[ir.Program]:
    for method in program.methods:
        for statement in ir.statements_in(method.body):
            for simpler in _with_simpler_part(statement, method.variables):
                yield with_replacement(program, statement.site, (simpler,))


def _with_simpler_part(node: Any, variables: Sequence[ir.Local]) -> Iterator[Any]:
    if isinstance(node, (ir.Atomic, ir.Call, ir.ReferentLoad)) and node.result:
        yield replace(node, result=None)
    for name in _VALUES.get(type(node), ()):
        value = getattr(node, name)
        if isinstance(value, tuple):
            for at, item in enumerate(value):
                yield from (
                    replace(node, **{name: (*value[:at], e, *value[at + 1 :])}) for e in _simpler(item, variables)
                )
        elif value is not None:
            yield from (replace(node, **{name: simpler}) for simpler in _simpler(value, variables))
    for name in _PARTS.get(type(node), ()):
        yield from (replace(node, **{name: part}) for part in _with_simpler_part(getattr(node, name), variables))


def _simpler(expr: ir.Expr, variables: Sequence[ir.Local]) -> Iterator[ir.Expr]:
    """Never null, which could not stand before a dot."""
    yield from (operand for operand in operands(expr) if operand.type == expr.type)
    if expr.type in ir.NUMERIC:
        yield ir.zero(expr.type)
    if not isinstance(expr, ir.Literal):
        earlier = variables[: variables.index(expr)] if isinstance(expr, ir.Local) else variables
        yield from [variable for variable in earlier if variable.type == expr.type][:2]
    yield from _with_simpler_part(expr, variables)
