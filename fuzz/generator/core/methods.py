"""Draws a general method, and finishes a method of any shape."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ....model.ir import program as ir
from .blocks import draw_block, draw_return
from .expressions import draw_slot
from .scope import Callee, Scope

# A method's shape is a function that fills an empty scope with about so many statements.
MethodShape = Callable[[Scope, int], Callee]


def general_method(scope: Scope, size: int) -> Callee:
    """Draws a method that loads some locals, and goes on with any statements of the mix."""
    choices, world = scope.choices, scope.world
    any_type = world.references + world.numeric
    types = ["Node", ir.INT, *(choices.pick(any_type) for _ in range(choices.below(5)))]
    parameters = tuple(map(scope.declare_writable, types))
    site = world.new_site()
    scope.nullable = [scope.declare("Node", "n") for _ in range(choices.between(1, 2))]
    body: list[ir.Statement] = []
    for prologue in scope.tables.prologues:
        body += prologue(scope, size)
    for _ in range(choices.between(1, 2 + size // 8)):
        slot = draw_slot(scope, choices.pick(any_type))
        body.append(scope.assign(scope.declare_writable(slot.type), slot))
    body += draw_block(scope, size - len(body) - 2)
    body += _publish_numbers(scope)
    return finish_method(scope, site, parameters, body)


def _publish_numbers(scope: Scope) -> ir.Block:
    """Makes the numeric locals part of the outcome. The counters among them show how many trips each loop took."""
    statements = []
    for type_ in scope.world.numeric:
        if type_ in scope.writable:
            static = scope.world.statics[type_]
            loop_locals = [local for local in scope.loop_locals if local.type == type_]
            statements.append(scope.assign(static, sum_of(static, scope.writable[type_] + loop_locals)))
    return tuple(statements)


def sum_of(first: ir.Expr, others: Iterable[ir.Expr]) -> ir.Expr:
    total = first
    for other in others:
        total = ir.Binary(first.type, "+", total, other)
    return total


def finish_method(scope: Scope, site: int, parameters: tuple[ir.Local, ...], body: Sequence[ir.Statement]) -> Callee:
    """Puts the prelude before the body, and the features' epilogues and a return after it."""
    ending = [statement for epilogue in scope.tables.epilogues for statement in epilogue(scope)]
    ending.append(draw_return(scope))
    locals_ = tuple(scope.variables[len(parameters) :])
    method = ir.Method(site, scope.name, parameters, scope.result, locals_, (*scope.prelude, *body, *ending))
    return Callee(method, scope.most_repeats)
