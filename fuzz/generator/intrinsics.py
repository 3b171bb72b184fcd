"""What a compiler lowers in ways of its own: copies, off-heap words, vectors and locks."""

from __future__ import annotations

from collections.abc import Sequence

from ...model.ir import program as ir
from ...model.ir.arithmetic import LANEWISE
from .statements import MAX_NESTING, Callee, Statements
from .world import LANES_LENGTH, World


class Intrinsics(Statements):
    def __init__(self, world: World, name: str, callees: Sequence[Callee]) -> None:
        super().__init__(world, name, callees)
        self.vectors: list[ir.Local] = []
        self._locks: list[ir.Local] = []  # held here

    def _clone(self, room: int) -> ir.Block:
        choices, arrays = self.choices, [type_ for type_ in self.world.references if ir.is_array(type_)]
        type_ = choices.pick(arrays if arrays and choices.chance(50) else self.world.references)
        target = (
            choices.pick(self.writable[type_]) if type_ in self.writable and choices.chance(50) else self.slot(type_)
        )
        return (self._assign(target, ir.Clone(type_, self.solid(type_, 1))),)

    def _array_copy(self, room: int) -> ir.Block:
        choices, world = self.choices, self.world
        arrays = [type_ for type_ in world.references if ir.is_array(type_)]
        if not arrays:
            return self._store(room)
        type_, count = choices.pick(arrays), choices.between(0, world.array_length)
        numbers = [
            choices.between(0, world.array_length - count),
            choices.between(0, world.array_length - count),
            count,
        ]
        if self.takes_risk():
            numbers[choices.below(3)] = choices.pick((-1, world.array_length + 1))
        start, position, length = (world.opaque(n) if choices.chance(25) else ir.Literal(ir.INT, n) for n in numbers)
        return (ir.ArrayCopy(world.new_site(), (self.solid(type_, 1), start, self.solid(type_, 1), position, length)),)

    def _off_heap(self, room: int) -> ir.Block:
        word, local = ir.OffHeap(ir.LONG, self.number(ir.INT, 0)), self.choices.pick(self.writable[ir.INT])
        if self.choices.chance(50):
            return (self._assign(local, ir.Binary(ir.INT, "+", local, ir.Convert(ir.INT, word))),)
        value = (
            self.number(ir.LONG, 1) if ir.LONG in self.world.numeric else ir.Convert(ir.LONG, self.number(ir.INT, 1))
        )
        return (self._assign(word, value),)

    def _vector(self, room: int) -> ir.Block:
        choices = self.choices
        if not self.vectors or (len(self.vectors) < 4 and choices.chance(35)):
            self.vectors.append(self._declare(choices.pick(tuple(ir.VECTORS)), "y"))
            return (self._assign(self.vectors[-1], self._lanes(self.vectors[-1].type)),)
        vector, shape = choices.pick(self.vectors), choices.below(10)
        if shape < 3:
            return (self._assign(self._lanes(vector.type), vector),)
        if shape < 4:
            return (self._assign(choices.pick(self.writable[ir.INT]), ir.Convert(ir.INT, vector)),)
        others: list[ir.Expr] = [other for other in self.vectors if other.type == vector.type]
        right = choices.pick([*others, self._lanes(vector.type), ir.Convert(vector.type, self.variable(ir.INT))])
        return (self._assign(vector, ir.Binary(vector.type, choices.pick(LANEWISE), vector, right)),)

    def _lanes(self, type_: str) -> ir.Element:
        index: ir.Expr = ir.Binary(ir.INT, "&", self.variable(ir.INT), ir.Literal(ir.INT, 7))
        if self.choices.chance(50):
            index = ir.Literal(ir.INT, LANES_LENGTH - ir.VECTORS[type_] + self.takes_risk())
        return ir.Element(type_, self.choices.pick(self.world.lanes), index)

    def _publish_vectors(self) -> ir.Block:
        return tuple(self._assign(self._lanes(vector.type), vector) for vector in self.vectors)

    def _lock(self, room: int) -> ir.Block:
        if self.nesting == MAX_NESTING:
            return self._load(room)
        if self._locks and self.choices.chance(60):
            return (self._synchronized(self._locks[-1], room),)
        local = self._declare("Node", "m")
        load = self._assign(local, self.solid("Node"))
        if self.choices.chance(40):  # locking it again takes the slow path, which is a safepoint
            return load, ir.Synchronized(self.world.new_site(), local, (self._synchronized(local, room),))
        return load, self._synchronized(local, room)

    def _synchronized(self, local: ir.Local, room: int) -> ir.Synchronized:
        site = self.world.new_site()
        self._locks.append(local)
        body = self._nested(room - 1)
        self._locks.pop()
        return ir.Synchronized(site, local, body)

    def _local_object(self, room: int) -> ir.Block:
        """One that never escapes, with other code between its fields' stores and loads."""
        choices, world = self.choices, self.world
        if self.nesting == MAX_NESTING:
            return self._load(room)
        local = self._declare("Node", "e")
        members = [
            pair for pair in world.classes[0].fields if pair[0] not in world.nullable and pair[1] in self.writable
        ]
        fields = [world.field_of(local, *choices.pick(members)) for _ in range(choices.between(1, 2))]
        block: list[ir.Statement] = [self._assign(local, ir.New("Node"))]
        block += [self._assign(field, self.value(field.type)) for field in fields]
        block += [self._synchronized(local, room)] if choices.chance(60) else self._nested(room)
        if choices.chance(30):
            site, field = world.new_site(), choices.pick(fields)
            block.append(ir.If(site, self.comparison(), (self._assign(field, self.value(field.type)),)))
        return (*block, *(self._assign(choices.pick(self.writable[field.type]), field) for field in fields))
