"""Accesses, arithmetic, branches and calls. Solid references stay non-null."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...model.ir import program as ir
from ...model.ir.walk import operands
from .expressions import Expressions
from .world import World

MAX_NESTING = 4
_RECENT = 3


class Callee(NamedTuple):
    method: ir.Method
    repeats: int


class Statements(Expressions):
    max_repeats = 24  # how often any one statement runs, per call of its method

    def __init__(self, world: World, name: str, callees: Sequence[Callee]) -> None:
        super().__init__(world)
        self.name, self.callees = name, callees
        self.result = self.choices.pick((*world.numeric, "Node", "Node", ir.VOID))
        self.variables: list[ir.Local] = []
        self.loop_counters: list[ir.Local] = []
        self.nesting = 0
        self.repeats = self.most_repeats = 1
        self.in_loop = False

    def _declare(self, type_: str, prefix: str) -> ir.Local:
        self.variables.append(ir.Local(type_, f"{prefix}{len(self.variables)}"))
        return self.variables[-1]

    def _writable(self, type_: str) -> ir.Local:
        local = self._declare(type_, type_[0] if type_ in (ir.LONG, ir.DOUBLE) else "x" if type_ == ir.INT else "r")
        self.writable.setdefault(type_, []).append(local)
        return local

    def _assign(self, target: ir.Local | ir.Slot, value: ir.Expr) -> ir.Assign:
        return ir.Assign(self.world.new_site(), target, value)

    def _block(self, size: int) -> ir.Block:
        raise NotImplementedError

    def _nested(self, room: int) -> ir.Block:
        self.nesting += 1
        block = self._block(self.choices.between(1, max(1, min(room - 1, self.choices.pick((2, 4, 10))))))
        self.nesting -= 1
        return block

    def _return(self) -> ir.Return:
        return ir.Return(self.world.new_site(), None if self.result == ir.VOID else self.value(self.result))

    def _any_reference_slot(self) -> ir.Slot:
        if self.choices.chance(30):
            return self.slot("Node", nullable=True)
        return self.slot(self.choices.pick(self.world.references), self.choices.below(2))

    def _receiver(self, slot: ir.Slot) -> ir.Local | None:
        """A local that can take the slot's value."""
        free = [local for local in self.nullable if local not in self.tested]
        candidates = free if self.is_nullable(slot) else self.writable.get(slot.type)
        return self.choices.pick(candidates) if candidates else None

    def _load(self, room: int, slot: ir.Slot | None = None) -> ir.Block:
        slot = slot or self._any_reference_slot()
        local = self._receiver(slot)
        return (self._assign(local, slot),) if local else self._store(room, slot)

    def _store(self, room: int, slot: ir.Slot | None = None) -> ir.Block:
        if slot is None:
            numeric = self.choices.chance(35)
            slot = self.slot(self.choices.pick(self.world.numeric)) if numeric else self._any_reference_slot()
        return (self._assign(slot, self.value(slot.type, nullable=self.is_nullable(slot))),)

    def _atomic(self, room: int, slot: ir.Slot | None = None) -> ir.Block:
        choices, slot = self.choices, slot or self._any_reference_slot()
        kind, nullable = choices.pick(tuple(ir.AtomicKind)), self.is_nullable(slot)
        values = [self.value(slot.type, nullable=nullable)]
        if kind is not ir.AtomicKind.XCHG:
            expected = slot if choices.chance(30) else self.value(slot.type, nullable=nullable)
            values.insert(0, ir.zero(slot.type) if nullable and choices.chance(35) else expected)
        result = choices.pick(self.writable[ir.INT]) if kind is ir.AtomicKind.CAS else self._receiver(slot)
        return (ir.Atomic(self.world.new_site(), result if choices.chance(85) else None, kind, slot, tuple(values)),)

    def _repeat(self, room: int) -> ir.Block:
        """Another access to a recent slot: what elision and shared addresses are about."""
        slots = [slot for slot in self.recent[-_RECENT:] if self._is_still_safe(slot)]
        access = self.choices.pick((self._load, self._load, self._store, self._atomic))
        return access(room, self.choices.pick(slots) if slots else None)

    def _is_still_safe(self, expr: ir.Expr) -> bool:
        untested = expr in self.nullable and expr not in self.tested
        return not untested and all(map(self._is_still_safe, operands(expr)))

    def _arithmetic(self, room: int) -> ir.Block:
        type_ = self.choices.pick([type_ for type_ in self.world.numeric if type_ in self.writable])
        local = self.choices.pick(self.writable[type_])
        value = self.binary(type_, local, 1) if self.choices.chance(60) else self.number(type_, 2)
        return (self._assign(local, value),)

    def _poll(self, room: int) -> ir.Block:
        return (ir.Poll(self.world.new_site()),)

    def _allocate(self, room: int) -> ir.Block:
        choices, world = self.choices, self.world
        type_ = choices.pick(world.references)
        fresh = ir.Local(type_, f"new{world.references.index(type_)}")
        if fresh not in self.variables:
            self.variables.append(fresh)
        if ir.is_array(type_):
            size: ir.Expr = ir.Literal(ir.INT, world.array_length)
            size = ir.Literal(ir.INT, -1) if self.takes_risk() else size
            block: list[ir.Statement] = [
                self._assign(fresh, ir.New(type_, world.opaque(world.array_length) if choices.chance(40) else size))
            ]
            if ir.is_reference(ir.element_type(type_)):
                return (*block, self._fill(fresh), self._assign(self.slot(type_), fresh))
        else:
            block = [self._assign(fresh, ir.New(type_))]
            for name, member in next(klass.fields for klass in world.classes if klass.name == type_):
                if ir.is_reference(member) and name not in world.nullable:
                    block.append(self._assign(world.field_of(fresh, name, member), self.solid(member)))
                elif name in world.nullable and choices.chance(40):  # the first access to a slot that is still zero
                    block += choices.pick((self._load, self._store, self._atomic))(
                        room, world.field_of(fresh, name, member)
                    )
        keeps_local = type_ in self.writable and choices.chance(50)
        target = self.slot(type_, nullable=type_ == "Node" and choices.chance(30))
        return (*block, self._assign(choices.pick(self.writable[type_]) if keeps_local else target, fresh))

    def _fill(self, array: ir.Local) -> ir.Loop:
        index, element = self._declare(ir.INT, "i"), ir.element_type(array.type)
        store = self._assign(ir.Element(element, array, index), self.solid(element))
        test = ir.Compare("<", index, ir.Length(ir.INT, array))
        return ir.Loop(self.world.new_site(), test, (store,), counter=ir.Counter(index, ir.zero(ir.INT), 1))

    def _if(self, room: int, test: Callable[[], ir.Compare]) -> ir.Block:
        if self.nesting == MAX_NESTING:
            return self._load(room)
        site, condition, then = self.world.new_site(), test(), self._nested(room)
        return (ir.If(site, condition, then, self._nested(room // 2) if self.choices.chance(35) else ()),)

    def _null_test(self, room: int) -> ir.Block:
        local = self.choices.pick(self.nullable)
        if self.nesting == MAX_NESTING or local in self.tested:
            return self._load(room)
        return self._assign(local, self.slot("Node", nullable=True)), self._unless_null(local, room)

    def _unless_null(self, local: ir.Local, room: int) -> ir.If:
        site = self.world.new_site()
        self.tested.append(local)
        then = self._nested(room - 1)
        self.tested.pop()
        return ir.If(site, ir.Compare("!=", local, ir.zero("Node")), then)

    def _exit(self, room: int) -> ir.Block:
        if not self.in_loop and not self.choices.chance(15):
            return self._poll(room)
        site, test = self.world.new_site(), self.comparison()
        leave = ir.Break(self.world.new_site()) if self.in_loop and self.choices.chance(85) else self._return()
        return (ir.If(site, test, (leave,)),)

    def _call(self, room: int) -> ir.Block:
        callees = [callee for callee in self.callees if callee.repeats * self.repeats <= self.max_repeats]
        if not callees:
            return self._poll(room)
        method, repeats = self.choices.pick(callees)
        self.most_repeats = max(self.most_repeats, repeats * self.repeats)
        arguments = tuple(self.value(parameter.type) for parameter in method.parameters)
        result = self.choices.pick(self.writable[method.result]) if method.result in self.writable else None
        return (ir.Call(self.world.new_site(), result, method.name, arguments),)
