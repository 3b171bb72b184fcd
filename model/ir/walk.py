"""What a statement reads and writes."""

from __future__ import annotations

from collections.abc import Iterator

from . import program as ir

_LEAVES = frozenset((ir.Local, ir.Literal, ir.Static, ir.Constant))


def operands(expr: ir.Expr) -> tuple[ir.Expr, ...]:
    if isinstance(expr, (ir.Field, ir.Length, ir.Clone)):
        return (expr.base,)
    if isinstance(expr, ir.Binary):
        return (expr.left, expr.right)
    if isinstance(expr, ir.Element):
        return (expr.base, expr.index)
    if isinstance(expr, (ir.Convert, ir.NewReference)):
        return (expr.operand,)
    if isinstance(expr, ir.OffHeap):
        return (expr.index,)
    if isinstance(expr, ir.New) and expr.length is not None:
        return (expr.length,)
    return ()


def expressions(statement: ir.Statement) -> Iterator[ir.Expr]:
    """Every expression and slot of the statement itself, nested ones included, but no assigned local."""
    pending: list[ir.Expr] = []
    if isinstance(statement, ir.Assign):
        pending.append(statement.value)
        if not isinstance(statement.target, ir.Local):
            pending.append(statement.target)
    elif isinstance(statement, ir.Atomic):
        pending += (statement.slot, *statement.operands)
    elif isinstance(statement, ir.Call):
        pending += statement.arguments
    elif isinstance(statement, (ir.If, ir.Loop)):
        pending += (statement.test.left, statement.test.right)
        if isinstance(statement, ir.Loop) and statement.counter:
            pending += (statement.counter.start, statement.counter.local)
    elif isinstance(statement, ir.Return) and statement.value is not None:
        pending.append(statement.value)
    elif isinstance(statement, ir.ReferentLoad):
        pending += filter(None, (statement.base, statement.other))
    elif isinstance(statement, ir.ArrayCopy):
        pending += statement.operands
    elif isinstance(statement, ir.Synchronized):
        pending.append(statement.local)
    while pending:
        expr = pending.pop()
        yield expr
        if type(expr) not in _LEAVES:
            pending += operands(expr)


def assigned_local(statement: ir.Statement) -> ir.Local | None:
    if isinstance(statement, ir.Assign):
        return statement.target if isinstance(statement.target, ir.Local) else None
    if isinstance(statement, (ir.Atomic, ir.Call, ir.ReferentLoad)):
        return statement.result
    if isinstance(statement, ir.Loop) and statement.counter:
        return statement.counter.local
    return None


def all_expressions(program: ir.Program) -> list[ir.Expr]:
    return [expr for statement in program.statements() for expr in expressions(statement)]


def named_objects(program: ir.Program, exprs: list[ir.Expr]) -> list[ir.Object]:
    """They are roots, after the statics and in this order, in the model and in Java alike."""
    names = {expr.name for expr in exprs if isinstance(expr, ir.Constant)}
    return [obj for obj in program.objects if obj.name in names]
