"""Plain loads and stores of fields, elements and statics. A solid slot or local never receives null."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import draw_slot, draw_value
from ..core.feature import Feature
from ..core.scope import Scope


def any_reference_slot(scope: Scope) -> ir.Slot:
    choices = scope.choices
    if choices.chance(30):
        return draw_slot(scope, "Node", nullable=True)
    return draw_slot(scope, choices.pick(scope.world.references), choices.below(2))


def receiver_for(scope: Scope, slot: ir.Slot) -> ir.Local | None:
    """Picks a local that can take the slot's value, if there is one."""
    candidates = scope.untested if scope.world.is_nullable(slot) else scope.writable.get(slot.type)
    return scope.choices.pick(candidates) if candidates else None


def load(scope: Scope, room: int, slot: ir.Slot | None = None) -> ir.Block:
    """Loads the slot, or else any reference. If no local can take the value, it stores to the slot instead."""
    slot = slot or any_reference_slot(scope)
    local = receiver_for(scope, slot)
    return (scope.assign(local, slot),) if local else store(scope, room, slot)


def store(scope: Scope, room: int, slot: ir.Slot | None = None) -> ir.Block:
    """Stores to the slot, or else to any slot."""
    choices, world = scope.choices, scope.world
    if slot is None:
        slot = draw_slot(scope, choices.pick(world.numeric)) if choices.chance(35) else any_reference_slot(scope)
    return (scope.assign(slot, draw_value(scope, slot.type, nullable=world.is_nullable(slot))),)


LOAD = Feature("load", statement=load)
STORE = Feature("store", statement=store)
