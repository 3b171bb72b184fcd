"""Compare-and-set, compare-and-exchange and exchange, on references."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import draw_value
from ..core.feature import Feature
from ..core.scope import Scope
from .accesses import any_reference_slot, receiver_for

KINDS = tuple(ir.AtomicKind)


def atomic(scope: Scope, room: int, slot: ir.Slot | None = None) -> ir.Block:
    """Makes an atomic access to the slot, or else to any reference."""
    choices = scope.choices
    slot = slot or any_reference_slot(scope)
    kind, nullable = choices.pick(KINDS), scope.world.is_nullable(slot)
    values = [draw_value(scope, slot.type, nullable=nullable)]
    if kind is not ir.AtomicKind.XCHG:
        expected = slot if choices.chance(30) else draw_value(scope, slot.type, nullable=nullable)
        values.insert(0, ir.zero(slot.type) if nullable and choices.chance(35) else expected)
    result = scope.pick_writable(ir.INT) if kind is ir.AtomicKind.CAS else receiver_for(scope, slot)
    return (ir.Atomic(scope.world.new_site(), result if choices.chance(85) else None, kind, slot, tuple(values)),)


ATOMIC = Feature("atomic", statement=atomic)
