"""Elements of the long arrays, at indices that follow the counters of the enclosing loops or do not."""

from __future__ import annotations

from ....model.ir import program as ir
from ....model.ir.arithmetic import MAX_INT
from ..core.expressions import applied, converted, draw_variable, masked_below
from ..core.feature import Feature
from ..core.scope import Scope
from .long_arrays import draw_long_array, long_array_length
from .opaque_bounds import draw_bound, plus_offset


def draw_element(scope: Scope, type_: str) -> ir.Element:
    array = draw_long_array(scope, type_)
    index = None
    if scope.spans and LINEAR_INDICES.is_in(scope) and not scope.choices.chance(15):
        index = _linear_index(scope)
    return ir.Element(type_, array, index or _other_index(scope))


def _linear_index(scope: Scope) -> ir.Expr | None:
    """Draws `scale * i + offset`, whose range check C2 moves out of the loop. It gives None if that cannot fit."""
    choices, length = scope.choices, long_array_length(scope.world)
    counter, low, high = scope.pick_span()
    scale = choices.pick((1, 1, 1, 1, 1, 1, -1, -1, 2, -2, 3, 4))
    if abs(scale) * (high - low) >= length:
        scale = 1
    index = applied(counter, "*", scale)
    low, high = sorted((scale * low, scale * high))
    other = choices.pick(scope.spans)
    if other.counter != counter and high - low + other.high - other.low < length and choices.chance(40):
        index = ir.Binary(index.type, "+", index, converted(other.counter, index.type))
        low, high = low + other.low, high + other.high
    if high - low >= length:
        return None
    least, greatest = -low, length - 1 - high  # These offsets keep the index in bounds.
    offset = choices.pick((0, 0, 0, 1, -1, 2, choices.between(least, greatest)))
    offset = min(max(offset, least), greatest)
    is_risky, error = scope.world.takes_risk(), choices.pick((1, -1))
    return converted(plus_offset(scope, index, offset + error if is_risky else offset), ir.INT)


def _other_index(scope: Scope) -> ir.Expr:
    """Draws an index that is the same on every trip, or any number brought into range."""
    choices, length = scope.choices, long_array_length(scope.world)
    if choices.chance(45):
        return draw_bound(scope, ir.INT, choices.below(length), (-1, 0, length - 1, length, MAX_INT), opaque_rate=70)
    source = draw_element(scope, ir.INT) if choices.chance(20) else draw_variable(scope, ir.INT)
    if choices.chance(50):
        return applied(applied(source, ">>>", 1), "%", length)
    return masked_below(source, length)


def _element_as_slot(scope: Scope, type_: str, nullable: bool) -> ir.Slot | None:
    if scope.spans and not nullable and (type_ in ir.NUMERIC or type_ == "Node") and scope.choices.chance(30):
        return draw_element(scope, type_)
    return None


def _is_counter_without_span(scope: Scope, expr: ir.Expr) -> bool:
    """An index that was made from a counter fits only while the counter is within its span."""
    return (
        isinstance(expr, ir.Local) and expr in scope.loop_locals and all(span.counter != expr for span in scope.spans)
    )


ELEMENTS = Feature("long-array-elements", offer_slot=_element_as_slot, is_stale=_is_counter_without_span)
# It has no producer of its own. With it in the mix, `draw_element` mostly makes linear indices.
LINEAR_INDICES = Feature("linear-indices")
