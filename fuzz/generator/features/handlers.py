"""Blocks that catch exceptions. Only real JDKs compile them."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.blocks import nested_block
from ..core.feature import Feature
from ..core.scope import Scope
from .divisions import division
from .sweeps import gather, sweep
from .updates import reduction


def _try(scope: Scope, room: int) -> ir.Block:
    """Its body takes more risks, so it may throw on a loop's first or last trip, or on another input."""
    if not scope.can_nest:
        return reduction(scope, room)
    choices, world = scope.choices, scope.world
    site, usual_risk = world.new_site(), world.risk
    world.risk = choices.pick((usual_risk, 30, 60))
    produce = choices.pick((division, sweep, gather, nested_block, nested_block))
    body = produce(scope, min(room, 4))
    world.risk = usual_risk
    return (ir.Try(site, body),)


TRY = Feature("try", statement=_try)
