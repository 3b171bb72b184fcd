"""Early exits from a loop or from the method."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.blocks import draw_return, leave_if
from ..core.expressions import draw_comparison, draw_reference, draw_slot
from ..core.feature import Feature
from ..core.scope import Scope
from .accesses import load
from .polls import poll


def _exit(scope: Scope, room: int) -> ir.Block:
    """Breaks or returns on a comparison of numbers. Outside loops it is rare, as it cuts the run short."""
    choices, world = scope.choices, scope.world
    if not scope.in_loop and not choices.chance(15):
        return poll(scope, room)
    site, test = world.new_site(), draw_comparison(scope)
    leave = ir.Break(world.new_site()) if scope.in_loop and choices.chance(85) else draw_return(scope)
    return (ir.If(site, test, (leave,)),)


def _search(scope: Scope, room: int) -> ir.Block:
    """Leaves the loop when it finds a certain object, or null."""
    if not scope.in_loop:
        return load(scope, room)
    choices = scope.choices
    found = draw_slot(scope, "Node", choices.below(2), nullable=choices.chance(40))
    wanted = ir.zero("Node") if choices.chance(15) else draw_reference(scope, "Node", choices.below(2))
    return (leave_if(scope, ir.Compare("==", found, wanted)),)


EXIT = Feature("exit", statement=_exit)
SEARCH = Feature("search", statement=_search)
