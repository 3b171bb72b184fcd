"""What a statement reads and writes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import assert_never

from . import program as ir

_LEAVES = frozenset((ir.Local, ir.Literal, ir.Static, ir.Constant))  # listed only to save calls of `operands`


def operands(expr: ir.Expr) -> tuple[ir.Expr, ...]:
    """Returns the expressions that this one is made of, in the order in which Java evaluates them."""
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
    if isinstance(expr, ir.New):
        return () if expr.length is None else (expr.length,)
    if isinstance(expr, (ir.Local, ir.Literal, ir.Static, ir.Constant)):
        return ()
    assert_never(expr)


def expressions(statement: ir.Statement) -> Iterator[ir.Expr]:
    """Yields the statement's expressions and slots at any depth, but not a local that it only assigns.

    The statements in its blocks are not visited.
    """
    pending = _outermost_expressions(statement)
    while pending:
        expr = pending.pop()
        yield expr
        if type(expr) not in _LEAVES:
            pending += operands(expr)


def _outermost_expressions(statement: ir.Statement) -> list[ir.Expr]:
    if isinstance(statement, ir.Assign):
        return [statement.value] if isinstance(statement.target, ir.Local) else [statement.value, statement.target]
    if isinstance(statement, ir.If):
        return [statement.test.left, statement.test.right]
    if isinstance(statement, ir.Loop):
        tested = [statement.test.left, statement.test.right]
        return [*tested, statement.counter.start, statement.counter.local] if statement.counter else tested
    if isinstance(statement, ir.Atomic):
        return [statement.slot, *statement.operands]
    if isinstance(statement, ir.Call):
        return list(statement.arguments)
    if isinstance(statement, ir.Return):
        return [] if statement.value is None else [statement.value]
    if isinstance(statement, ir.ReferentLoad):
        return [statement.base] if statement.other is None else [statement.base, statement.other]
    if isinstance(statement, ir.ArrayCopy):
        return list(statement.operands)
    if isinstance(statement, ir.Synchronized):
        return [statement.local]
    if isinstance(statement, (ir.Poll, ir.Break, ir.Try)):
        return []
    assert_never(statement)


def assigned_local(statement: ir.Statement) -> ir.Local | None:
    if isinstance(statement, ir.Assign):
        return statement.target if isinstance(statement.target, ir.Local) else None
    if isinstance(statement, (ir.Atomic, ir.Call, ir.ReferentLoad)):
        return statement.result
    if isinstance(statement, ir.Loop):
        return statement.counter.local if statement.counter else None
    if isinstance(statement, (ir.If, ir.Poll, ir.Return, ir.Break, ir.ArrayCopy, ir.Synchronized, ir.Try)):
        return None
    assert_never(statement)


def all_expressions(program: ir.Program) -> list[ir.Expr]:
    return [expr for statement in program.statements() for expr in expressions(statement)]


def named_objects(program: ir.Program, exprs: list[ir.Expr]) -> list[ir.Object]:
    """Returns the objects that the expressions name. In the model and in Java they are the roots after the statics."""
    names = {expr.name for expr in exprs if isinstance(expr, ir.Constant)}
    return [obj for obj in program.objects if obj.name in names]
