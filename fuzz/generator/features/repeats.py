"""Further accesses to a slot that was accessed lately. They let a compiler elide barriers and share addresses."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import draw_reference, is_still_safe
from ..core.feature import Feature
from ..core.scope import Scope
from .accesses import load, store
from .allocation import new_object
from .atomics import atomic

_RECENT = 3


def _repeat(scope: Scope, room: int) -> ir.Block:
    slots = [slot for slot in scope.reference_slots[-_RECENT:] if is_still_safe(scope, slot)]
    access = scope.choices.pick((load, load, store, atomic))
    return access(scope, room, scope.choices.pick(slots) if slots else None)


def _burst(scope: Scope, room: int) -> ir.Block:
    """Accesses one field twice in a row, through a local, so that the compiler sees that it is the same slot."""
    choices, world = scope.choices, scope.world
    owner, name = choices.pick(world.fields["Node", True])
    base = scope.declare(owner, "same")
    start = new_object(scope, base, 1) if choices.chance(30) else (scope.assign(base, draw_reference(scope, owner, 1)),)
    slot = world.field_of(base, name, "Node")
    first, second = (choices.pick((load, store, store, atomic))(scope, 1, slot) for _ in range(2))
    return *start, *first, *second


def _last_number_slot(scope: Scope, type_: str, nullable: bool) -> ir.Slot | None:
    last = scope.last_number_slot.get(type_)
    if last and scope.choices.chance(40) and is_still_safe(scope, last):
        return last
    return None


REPEAT = Feature("repeat", statement=_repeat)
BURST = Feature("burst", statement=_burst)
REPEATED_NUMBER = Feature("repeated-number", offer_slot=_last_number_slot)
