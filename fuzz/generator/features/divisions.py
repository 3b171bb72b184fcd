"""Divisions whose divisor is zero just outside the loop's range, or behind a test. C2 must not move them there."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import applied, converted, draw_number, draw_slot, draw_variable
from ..core.feature import Feature
from ..core.scope import Scope
from .opaque_bounds import draw_bound
from .updates import numeric_local


def division(scope: Scope, room: int) -> ir.Block:
    choices, world = scope.choices, scope.world
    guard = None
    if scope.spans and choices.chance(70):
        divisor = _divisor_from_counter(scope)
    else:
        divisor = _any_divisor(scope)
        if not world.takes_risk():
            guard = ir.Compare("!=", divisor, ir.zero(ir.INT))
    keeps_type = choices.chance(70) or ir.LONG not in world.numeric
    type_ = divisor.type if keeps_type else choices.pick((ir.INT, ir.LONG))
    quotient = ir.Binary(type_, choices.pick(("/", "%")), draw_number(scope, type_, 0), converted(divisor, type_))
    # A result that is overwritten or unused lets the division float.
    targets: list[ir.Local | ir.Slot] = [numeric_local(scope, type_), numeric_local(scope, type_)]
    targets += draw_slot(scope, type_), scope.declare(type_, "unused")
    block = (scope.assign(choices.pick(targets), quotient),)
    return (ir.If(world.new_site(), guard, block),) if guard else block


def _divisor_from_counter(scope: Scope) -> ir.Expr:
    counter, low, high = scope.pick_span()
    if not scope.choices.chance(75):
        return applied(counter, "+", -(high + 1))
    zero_at = low if scope.world.takes_risk() else low - 1
    return applied(counter, "+", -zero_at)


def _any_divisor(scope: Scope) -> ir.Expr:
    if scope.choices.chance(50):
        return draw_variable(scope, ir.INT)
    return draw_bound(scope, ir.INT, scope.choices.pick((0, 1, 7, -1)), (0, 3), opaque_rate=100)


DIVISION = Feature("division", statement=division)
