"""Calls of methods that were made earlier, so that there is no recursion."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import draw_value
from ..core.feature import Feature
from ..core.scope import Scope
from .polls import poll


def _call(scope: Scope, room: int) -> ir.Block:
    affordable = [callee for callee in scope.callees if callee.repeats * scope.repeats <= scope.world.max_repeats]
    if not affordable:
        return poll(scope, room)
    method, repeats = scope.choices.pick(affordable)
    scope.most_repeats = max(scope.most_repeats, repeats * scope.repeats)
    arguments = tuple(draw_value(scope, parameter.type) for parameter in method.parameters)
    result = scope.pick_writable(method.result) if method.result in scope.writable else None
    return (ir.Call(scope.world.new_site(), result, method.name, arguments),)


CALL = Feature("call", statement=_call, wants_callees=True)
