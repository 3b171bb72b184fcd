"""Bodies for loops. Loop optimizations apply to small bodies of particular shapes, which chance rarely makes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...model.ir import program as ir
from .statements import MAX_NESTING, Callee, Statements
from .world import World


class Kernel(NamedTuple):
    """Some statements of a tiny body, what they need before the loop, and what looks at their work after it."""

    body: ir.Block
    before: ir.Block = ()
    after: ir.Block = ()

    def then(self, other: Kernel) -> Kernel:
        return Kernel(self.body + other.body, self.before + other.before, self.after + other.after)


class LoopBodies(Statements):
    def __init__(self, world: World, name: str, callees: Sequence[Callee]) -> None:
        super().__init__(world, name, callees)
        self.indices: list[ir.Local] = []  # counters of enclosing loops that stay within every solid array

    def _index(self) -> ir.Expr:
        return self.choices.pick(self.indices) if self.indices and self.choices.chance(70) else super()._index()

    def _is_still_safe(self, expr: ir.Expr) -> bool:
        if isinstance(expr, ir.Element) and expr.index in self.loop_counters and expr.index not in self.indices:
            return False
        return super()._is_still_safe(expr)

    def _kernel(self, counter: ir.Local) -> Kernel:
        makers = (self._accumulate, self._fixed_store, self._cached_slot, self._cached_slot, self._invariant_test)
        kernel = self.choices.pick(makers)(counter)
        return kernel.then(self.choices.pick(makers)(counter)) if self.choices.chance(25) else kernel

    def _read_back(self, slot: ir.Slot) -> ir.Block:
        """Keeps what the loop left in the slot, which later code would often overwrite unseen."""
        if not self.choices.chance(70):
            return ()
        seen = self._declare(slot.type, "seen")
        self.loop_counters.append(seen)  # like a counter, it joins the outcome and no other statement writes it
        return (self._assign(seen, ir.Binary(slot.type, "+", seen, slot)),)

    def _step_of(self, type_: str, counter: ir.Local) -> ir.Expr:
        """Something to add on each trip."""
        if self.choices.chance(50):
            return counter if counter.type == type_ else ir.Convert(type_, counter)
        return ir.Literal(type_, (0.5 if type_ == ir.DOUBLE else 1) * self.choices.pick((1, 1, 2, 6, -1)))

    def _accumulate(self, counter: ir.Local) -> Kernel:
        type_ = self.choices.pick([type_ for type_ in self.world.numeric if type_ in self.writable])
        total = self.choices.pick(self.writable[type_])
        return Kernel((self._assign(total, ir.Binary(type_, "+", total, self._step_of(type_, counter))),))

    def _fixed_store(self, counter: ir.Local) -> Kernel:
        """Its address is often the same on every trip."""
        if self.choices.chance(35):
            return Kernel(self._store(1))
        type_ = self.choices.pick(self.world.numeric)
        slot = self.slot(type_)
        return Kernel((self._assign(slot, self._step_of(type_, counter)),), after=self._read_back(slot))

    def _cached_slot(self, counter: ir.Local) -> Kernel:
        """A local is loaded before the loop, and each trip writes something made of it to that slot or another."""
        choices = self.choices
        type_ = counter.type if choices.chance(70) else choices.pick(self.world.numeric)
        slot = self.slot(type_)
        local, target = self._writable(type_), slot if choices.chance(75) else self.slot(type_)
        before, value = (self._assign(local, slot),), ir.Binary(type_, "+", local, self._step_of(type_, counter))
        if choices.chance(50):
            return Kernel((self._assign(target, value),), before, self._read_back(target))
        return Kernel((self._assign(local, value), self._assign(target, local)), before, self._read_back(target))

    def _invariant_test(self, counter: ir.Local) -> Kernel:
        if self.nesting >= MAX_NESTING:
            return self._accumulate(counter)
        choices, world = self.choices, self.world
        type_ = choices.pick(("Node", *world.numeric))
        flag = self._declare(type_, "flag")
        before = self._assign(flag, self.value(type_))
        if type_ == "Node":
            test = ir.Compare(choices.pick(("==", "!=")), flag, choices.pick(world.constants[type_]))
        else:
            test = ir.Compare(choices.pick(("<", ">=", "!=")), flag, world.literal(type_))
        site, then = world.new_site(), self._nested(2)
        return Kernel(
            (ir.If(site, test, then, self._accumulate(counter).body if choices.chance(50) else ()),), (before,)
        )

    def _neighbour(self, array: ir.Local, counter: ir.Local, reach: tuple[int, int]) -> ir.Block:
        """An access to `a[i + c]`, behind tests for the ends of the array that the counter's reach can pass."""
        choices, type_ = self.choices, ir.element_type(array.type)
        offset = choices.pick((0, 0, 1, -1, -2))
        index = ir.Binary(ir.INT, "+", counter, ir.Literal(ir.INT, offset)) if offset else counter
        slot = ir.Element(type_, array, index)
        if type_ in ir.NUMERIC and type_ in self.writable and choices.chance(50):
            total = choices.pick(self.writable[type_])
            block: ir.Block = (self._assign(total, ir.Binary(type_, "+", total, slot)),)
        else:
            block = choices.pick((self._load, self._store))(1, slot)
        tests = [
            (reach[0] + offset < 0, ir.Compare(">=", index, ir.zero(ir.INT))),
            (reach[1] + offset >= self.world.array_length, ir.Compare("<", index, ir.Length(ir.INT, array))),
        ]
        for is_needed, test in tests:
            if is_needed and not (self.world.risk and choices.chance(40)):
                block = (ir.If(self.world.new_site(), test, block),)
        return block
