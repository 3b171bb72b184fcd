"""More accesses to statics. Their addresses are constant, so C2 can move them out of loops."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....model.ir import program as ir
from ..core.feature import Feature
from ..core.scope import Scope
from ..core.world import World

_MOST_PER_TYPE = 3


@dataclass
class _Statics:
    rate: int = 0  # percent of accesses that go to a static, or start from one
    by_type: dict[str, list[ir.Static]] = field(default_factory=dict)


def _draw_rate(world: World) -> None:
    world.state(_Statics).rate = world.choices.pick((0, 40, 70, 90))


def _static_reference(scope: Scope, type_: str, depth: int) -> ir.Expr | None:
    rate = scope.world.state(_Statics).rate
    return _pick_static(scope.world, type_) if scope.choices.chance(rate // 3 if depth > 0 else rate) else None


def _static_number(scope: Scope, type_: str, nullable: bool) -> ir.Slot | None:
    if type_ in ir.NUMERIC and scope.choices.chance(scope.world.state(_Statics).rate):
        return _pick_static(scope.world, type_)
    return None


def _pick_static(world: World, type_: str) -> ir.Static:
    """Picks a static that holds a number or a solid reference, and sometimes adds one first."""
    known = world.state(_Statics).by_type.setdefault(type_, [world.statics[type_]])
    if len(known) < _MOST_PER_TYPE and world.choices.chance(25):
        known.append(world.add_static(type_, "s", world.initial(type_)))
    return world.choices.pick(known)


STATICS = Feature("statics", prepare=_draw_rate, offer_reference=_static_reference, offer_slot=_static_number)
