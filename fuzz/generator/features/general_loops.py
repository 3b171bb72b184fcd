"""Loops that are not counted loops."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.blocks import nested_block
from ..core.expressions import draw_comparison, draw_reference_comparison
from ..core.feature import Feature
from ..core.loops import advance, draw_trips, insert_break, inside_loop
from ..core.scope import Scope
from .accesses import load


def _general_loop(scope: Scope, room: int) -> ir.Block:
    """Makes a loop on any test at all. So that it ends, it also counts its trips and gives up after a few."""
    choices, trips = scope.choices, draw_trips(scope)
    if trips < 2:
        return load(scope, room)
    count, site = scope.declare(ir.INT, "i"), scope.world.new_site()
    test = draw_reference_comparison(scope) if choices.chance(50) else draw_comparison(scope)
    with inside_loop(scope, trips, count):
        body = insert_break(scope, nested_block(scope, room - 4), ir.Compare(">=", count, ir.Literal(ir.INT, trips)))
    loop = ir.Loop(site, test, (advance(scope, count, 1), *body), top_tested=not choices.chance(30))
    return scope.assign(count, ir.zero(ir.INT)), loop


GENERAL_LOOP = Feature("general-loop", statement=_general_loop)
