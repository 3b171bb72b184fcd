"""Volatile slots that a second mutator writes while the method runs."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....model.ir import program as ir
from ..core.expressions import draw_reference, draw_value
from ..core.feature import Feature
from ..core.scope import Scope
from ..core.world import World
from .atomics import KINDS


@dataclass
class _Raced:
    slots: list[ir.Static | ir.Field] = field(default_factory=list)


def _add_raced_slots(world: World) -> None:
    """Adds a static and two fields. The fields have a class of their own, which is never cloned."""
    members = (("g0", "Node"), ("g1", world.choices.pick(world.numeric)))
    world.classes.append(ir.Class("Shared", members, volatile=tuple(name for name, _ in members)))
    shared = world.add_object("Shared", [world.initial(type_) for _, type_ in members])
    slots = world.state(_Raced).slots
    slots += [ir.Field(type_, shared, name, volatile=True) for name, type_ in members]
    slots.append(world.add_static("Node", "v", world.initial("Node"), volatile=True))


def _raced_access(scope: Scope, room: int) -> ir.Block:
    choices, world = scope.choices, scope.world
    slot = choices.pick(world.state(_Raced).slots)
    if slot.type in scope.writable and choices.chance(55):
        return (scope.assign(scope.pick_writable(slot.type), slot),)
    if slot.type != "Node" or slot.type not in scope.writable or choices.chance(50):
        return (scope.assign(slot, draw_value(scope, slot.type)),)
    kind = choices.pick(KINDS)
    expected = () if kind is ir.AtomicKind.XCHG else (choices.pick(world.constants["Node"]),)
    result = scope.pick_writable(ir.INT if kind is ir.AtomicKind.CAS else "Node")
    return (ir.Atomic(world.new_site(), result, kind, slot, (*expected, draw_reference(scope, "Node"))),)


def second_mutator(world: World) -> ir.Block:
    """Draws the second mutator's stores. A program without this feature has none."""
    raced = world.state(_Raced).slots
    if not raced:
        return ()
    slots = [world.choices.pick(raced) for _ in range(world.choices.between(1, 3))]
    return tuple(ir.Assign(world.new_site(), slot, world.initial(slot.type)) for slot in slots)


RACE = Feature("race", statement=_raced_access, prepare=_add_raced_slots)
