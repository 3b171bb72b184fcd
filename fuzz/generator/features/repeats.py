"""Further accesses to a slot that was accessed lately. They let a compiler elide barriers and share addresses."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import is_still_safe
from ..core.feature import Feature
from ..core.scope import Scope
from .accesses import load, store
from .atomics import atomic

_RECENT = 3


def _repeat(scope: Scope, room: int) -> ir.Block:
    slots = [slot for slot in scope.reference_slots[-_RECENT:] if is_still_safe(scope, slot)]
    access = scope.choices.pick((load, load, store, atomic))
    return access(scope, room, scope.choices.pick(slots) if slots else None)


def _last_number_slot(scope: Scope, type_: str, nullable: bool) -> ir.Slot | None:
    last = scope.last_number_slot.get(type_)
    if last and scope.choices.chance(40) and is_still_safe(scope, last):
        return last
    return None


REPEAT = Feature("repeat", statement=_repeat)
REPEATED_NUMBER = Feature("repeated-number", offer_slot=_last_number_slot)
