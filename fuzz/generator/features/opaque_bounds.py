"""Bounds, offsets and flags that the compiler cannot see, and that another input can change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, wrap
from ..core.expressions import known_number
from ..core.feature import Feature
from ..core.scope import Scope
from ..core.world import World


@dataclass
class _Bounds:
    opaque_rate: int = 0  # percent of bounds that are statics
    alternatives: dict[ir.Static, list[int]] = field(default_factory=dict)


def alternatives_in(world: World) -> dict[ir.Static, list[int]]:
    """Returns the table that gives, for a static, the values that would lead the code another way."""
    return world.state(_Bounds).alternatives


def draw_bound(
    scope: Scope, type_: str, value: int, alternatives: Sequence[int], opaque_rate: int | None = None
) -> ir.Expr:
    """Draws an expression that has `value` on the plain input. Other inputs may give it one of the alternatives."""
    bounds = scope.world.state(_Bounds)
    bound = known_number(scope, type_, value, bounds.opaque_rate if opaque_rate is None else opaque_rate)
    if isinstance(bound, ir.Static):
        bounds.alternatives[bound] = [wrap(other, BITS[type_]) for other in alternatives]
    return bound


def plus_offset(scope: Scope, expr: ir.Expr, offset: int) -> ir.Expr:
    """Adds an offset that other inputs may change by one."""
    opaque_rate = scope.world.state(_Bounds).opaque_rate // 3
    addend = draw_bound(scope, expr.type, offset, (offset + 1, offset - 1), opaque_rate)
    return expr if addend == ir.zero(expr.type) else ir.Binary(expr.type, "+", expr, addend)


def _draw_rate(world: World) -> None:
    world.state(_Bounds).opaque_rate = world.choices.pick((0, 0, 30, 60, 100))


OPAQUE_BOUNDS = Feature("opaque-bounds", prepare=_draw_rate)
