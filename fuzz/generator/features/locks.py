"""Synchronized blocks."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....model.ir import program as ir
from ..core.blocks import nested_block
from ..core.expressions import draw_reference, draw_slot
from ..core.feature import Feature
from ..core.scope import Scope
from .accesses import load


@dataclass
class _Locks:
    held: list[ir.Local] = field(default_factory=list)  # at the current point, the innermost last


def synchronized(scope: Scope, local: ir.Local, room: int) -> ir.Synchronized:
    """Draws a block that runs with the local's object locked."""
    site, held = scope.world.new_site(), scope.state(_Locks).held
    held.append(local)
    body = nested_block(scope, room - 1)
    held.pop()
    return ir.Synchronized(site, local, body)


def _lock(scope: Scope, room: int) -> ir.Block:
    """Often locks an object that is locked already. That takes the slow path, which is a safepoint."""
    if not scope.can_nest:
        return load(scope, room)
    held = scope.state(_Locks).held
    if held and scope.choices.chance(60):
        return (synchronized(scope, held[-1], room),)
    local = scope.declare("Node", "m")
    assignment = scope.assign(local, draw_reference(scope, "Node"))
    if scope.choices.chance(40):
        return assignment, ir.Synchronized(scope.world.new_site(), local, (synchronized(scope, local, room),))
    return assignment, synchronized(scope, local, room)


def _reloaded_lock(scope: Scope, room: int) -> ir.Block:
    """Loads the object anew for each lock, because HotSpot compiles no method that locks one local twice."""
    if not scope.can_nest:
        return load(scope, room)
    local = scope.declare("Node", "m")
    return scope.assign(local, draw_slot(scope, "Node")), synchronized(scope, local, room)


def idle_lock(scope: Scope, room: int) -> ir.Block:
    """Locks a new object and does nothing. C2 sees control flow here at first, and none after escape analysis."""
    local = scope.declare("Node", "e")
    return scope.assign(local, ir.New("Node")), ir.Synchronized(scope.world.new_site(), local, ())


LOCK = Feature("lock", statement=_lock)
RELOADED_LOCK = Feature("reloaded-lock", statement=_reloaded_lock)
IDLE_LOCK = Feature("idle-lock", statement=idle_lock)
