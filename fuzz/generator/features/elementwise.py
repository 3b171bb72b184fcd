"""Loops that do one thing to each element of some arrays. C2 vectorizes a loop only if nothing else is in it."""

from __future__ import annotations

from typing import NamedTuple

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, COMPARISONS, SHIFTS
from ....model.ir.intrinsics import FUNCTIONS
from ..core.expressions import applied, converted, draw_variable
from ..core.loops import inside_loop, new_counter
from ..core.scope import Scope
from .intrinsics import call_of
from .long_arrays import draw_long_array, long_array_length
from .opaque_bounds import draw_bound, plus_offset
from .updates import numeric_local, update

_LANE_TYPES = (*ir.SUBWORD, *ir.NUMERIC, ir.INT)
_FLOATING_OPS = ("+", "-", "*", "/")
_INTEGER_OPS = ("+", "-", "*", "&", "|", "^", *SHIFTS)


class _Lanes(NamedTuple):
    counter: ir.Local
    type: str  # of most elements
    margin: int  # by so much an index may differ from the counter


def _computed_as(type_: str) -> str:
    return ir.INT if type_ in ir.SUBWORD else type_


def _element(scope: Scope, lanes: _Lanes) -> ir.Element:
    """Two of them may be of one array, and then their offsets decide whether trips depend on each other."""
    choices = scope.choices
    type_ = lanes.type if choices.chance(85) else choices.pick(_LANE_TYPES)
    index: ir.Expr = lanes.counter
    if lanes.margin:
        index = plus_offset(scope, index, choices.between(-lanes.margin, lanes.margin))
    return ir.Element(type_, draw_long_array(scope, type_), converted(index, ir.INT))


def _operand(scope: Scope, lanes: _Lanes, type_: str, depth: int, is_first: bool) -> ir.Expr:
    choices = scope.choices
    if depth > 0 and choices.chance(25):
        return converted(_operation(scope, lanes, depth - 1), type_)
    if is_first or choices.chance(50):
        return converted(_element(scope, lanes), type_)
    if choices.chance(60):
        return scope.world.literal(type_)
    return converted(draw_variable(scope, ir.INT), type_)


def _operation(scope: Scope, lanes: _Lanes, depth: int) -> ir.Expr:
    choices, type_ = scope.choices, _computed_as(lanes.type)
    if choices.chance(55):
        known = [each for each in FUNCTIONS if each.since <= scope.world.dialect.release and not each.may_throw]
        fitting = [each for each in known if each.parameters[0] in (lanes.type, type_)]
        function = choices.pick(fitting if choices.chance(85) else known)
        operands = [_operand(scope, lanes, each, depth, not place) for place, each in enumerate(function.parameters)]
        return call_of(scope, function, operands)
    left = _operand(scope, lanes, type_, depth, is_first=True)
    if choices.chance(15):
        return left
    if choices.chance(15):
        right, chosen, other = (_operand(scope, lanes, type_, 0, is_first=False) for _ in range(3))
        return ir.Conditional(type_, ir.Compare(choices.pick(tuple(COMPARISONS)), left, right), chosen, other)
    op = choices.pick(_INTEGER_OPS if type_ in BITS else _FLOATING_OPS)
    if op in SHIFTS and choices.chance(60):
        return applied(left, op, choices.below(BITS[type_]))
    return ir.Binary(type_, op, left, _operand(scope, lanes, ir.INT if op in SHIFTS else type_, depth, is_first=False))


def _statement(scope: Scope, lanes: _Lanes) -> ir.Block:
    value, type_ = _operation(scope, lanes, depth=1), _computed_as(lanes.type)
    if scope.choices.chance(20):
        total = numeric_local(scope, type_ if type_ in scope.world.numeric else None)
        return update(scope, total, converted(value, total.type))
    target = _element(scope, lanes)
    return (scope.assign(target, converted(value, target.type)),)


def _loop(scope: Scope) -> ir.Block:
    choices, length = scope.choices, long_array_length(scope.world)
    counter = new_counter(scope, ir.LONG if choices.chance(8) else ir.INT)
    lanes = _Lanes(counter, choices.pick(_LANE_TYPES), choices.pick((0, 0, 0, 1, 3, 16)))
    with inside_loop(scope, length, counter):
        body = _statement(scope, lanes) + (_statement(scope, lanes) if choices.chance(20) else ())
    low, high, step = lanes.margin, length - 1 - lanes.margin, choices.pick((1, 1, 1, 1, 1, 1, -1, 2))
    first, end = (low, high + 1) if step > 0 else (high, low - 1)
    start = draw_bound(scope, counter.type, first, (first + step, first + 7 * step))
    limit = draw_bound(scope, counter.type, end, (end - step, length // 2, first + 3 * step))
    test = ir.Compare("<" if step > 0 else ">", counter, limit)
    return (ir.Loop(scope.world.new_site(), test, body, counter=ir.Counter(counter, start, step)),)


def elementwise_loops(scope: Scope, count: int) -> ir.Block:
    return tuple(statement for _ in range(count) for statement in _loop(scope))
