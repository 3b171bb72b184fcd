"""Accesses whose result the collector or the second mutator may decide."""

from __future__ import annotations

from ...model.ir import program as ir
from .statements import MAX_NESTING, Statements
from .world import World


class TimedAccesses(Statements):
    def _weak(self, room: int) -> ir.Block:
        choices, world = self.choices, self.world
        reference, free = choices.pick(world.weak), [local for local in self.nullable if local not in self.tested]
        if choices.chance(15):
            return (self._assign(reference, ir.NewReference(reference.type, self._referent())),)
        if (
            choices.chance(20)
            or ir.strength_of(reference.type) == ir.PHANTOM
            or not free
            or self.nesting == MAX_NESTING
        ):
            other = ir.zero("Node") if choices.chance(50) else self.value("Node", nullable=True)
            return (ir.ReferentLoad(world.new_site(), choices.pick(self.writable[ir.INT]), reference, other),)
        local = choices.pick(free)
        load = ir.ReferentLoad(world.new_site(), local, reference)
        if choices.chance(30):
            return (load,)
        between = self._poll(room) if choices.chance(25) else ()
        return load, *between, self._unless_null(local, room)

    def _referent(self) -> ir.Expr:
        """A clone is solid, and nothing else refers to it."""
        return ir.Clone("Node", self.solid("Node")) if self.choices.chance(50) else self.value("Node", nullable=True)

    def _race(self, room: int) -> ir.Block:
        choices, slot = self.choices, self.choices.pick(self.world.raced)
        if slot.type in self.writable and choices.chance(55):
            return (self._assign(choices.pick(self.writable[slot.type]), slot),)
        if slot.type != "Node" or slot.type not in self.writable or choices.chance(50):
            return (self._assign(slot, self.value(slot.type)),)
        kind = choices.pick(tuple(ir.AtomicKind))
        expected = () if kind is ir.AtomicKind.XCHG else (choices.pick(self.world.constants["Node"]),)
        result = choices.pick(self.writable[ir.INT if kind is ir.AtomicKind.CAS else "Node"])
        return (ir.Atomic(self.world.new_site(), result, kind, slot, (*expected, self.solid("Node"))),)


def second_mutator(world: World) -> ir.Block:
    slots = [world.choices.pick(world.raced) for _ in range(world.choices.between(1, 3) if world.raced else 0)]
    return tuple(ir.Assign(world.new_site(), slot, world.initial(slot.type)) for slot in slots)
