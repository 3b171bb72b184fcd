"""Finds the objects that need not be allocated: their fields become locals, and their locks go."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..ir import program as ir
from ..ir.walk import assigned_local, expressions
from ..vm import Layout


def scalar_replacements(method: ir.Method, layout: Layout) -> dict[str, tuple[ir.Local, ...]]:
    """
    local -> a local for each field of its object, named `local.field`. The local is assigned once,
    a new object, and the rest of that block does no more than lock it and use its plain fields.
    """
    statements = list(ir.statements_in(method.body))
    assignments = Counter(map(assigned_local, statements))
    mentions = Counter(expr for s in statements for expr in expressions(s) if isinstance(expr, ir.Local))
    replacements = {}
    for local, rest in _allocations(method.body):
        fields = layout.classes[local.type].fields
        if (
            fields
            and assignments[local] == 1
            and local in method.locals
            and _plain_uses(local, rest) == mentions[local]
        ):
            replacements[local.name] = tuple(ir.Local(type_, f"{local.name}.{name}") for name, type_ in fields)
    return replacements


def _allocations(block: ir.Block) -> Iterator[tuple[ir.Local, ir.Block]]:
    for index, statement in enumerate(block):
        match statement:
            case ir.Assign(target=ir.Local() as local, value=ir.New(length=None)):
                yield local, block[index + 1 :]
            case ir.If():
                yield from _allocations(statement.then)
                yield from _allocations(statement.otherwise)
            case ir.Loop() | ir.Synchronized():
                yield from _allocations(statement.body)


def _plain_uses(local: ir.Local, block: ir.Block) -> int:
    uses = 0
    for statement in ir.statements_in(block):
        atomic_slot = statement.slot if isinstance(statement, ir.Atomic) else None
        fields = (expr for expr in expressions(statement) if isinstance(expr, ir.Field) and expr is not atomic_slot)
        uses += sum(field.base == local and not field.volatile for field in fields)
        uses += isinstance(statement, ir.Synchronized) and statement.local == local
    return uses
