"""Volatile accesses. No load moves across one, so a loop keeps loads and null checks that it would otherwise lose."""

from __future__ import annotations

from dataclasses import dataclass

from ....model.ir import program as ir
from ..core.expressions import draw_number
from ..core.feature import Feature
from ..core.scope import Scope
from ..core.world import World
from .updates import numeric_local, update


@dataclass
class _Volatile:
    static: ir.Static | None = None


def fence(scope: Scope, room: int) -> ir.Block:
    if scope.choices.chance(30):
        return update(scope, numeric_local(scope, ir.INT), _volatile_int(scope.world))
    return (scope.assign(_volatile_int(scope.world), draw_number(scope, ir.INT, 0)),)


def _volatile_int(world: World) -> ir.Static:
    volatile = world.state(_Volatile)
    if volatile.static is None:
        volatile.static = world.add_static(ir.INT, "v", ir.zero(ir.INT), volatile=True)
    return volatile.static


FENCE = Feature("fence", statement=fence)
