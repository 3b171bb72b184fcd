"""Chooses sites after an allocation too, as a program that stores new objects has most of its barriers there."""

from __future__ import annotations

from .....model.isa.x86.registers import R15, RAX
from .....model.nmethod import ALLOCATIONS, NMethod
from .....model.nmethod.instructions import Instruction, Mem
from .....model.nmethod.locations import Location
from ....audit.mutation.c2 import Sites, _location

_COPYING = ("mov", "lea", "vmovq", "vmovd", "movq", "movd")


class OldObjectSites(Sites):
    """A new object may need no barrier, so an access through what may be one is not taken for an access at all."""

    def __init__(self, nmethod: NMethod) -> None:
        super().__init__(nmethod)
        self._new: dict[int, frozenset[Location]] = {nmethod.entry: frozenset()}  # what may hold one, before each pc
        pending = [nmethod.entry]
        while pending:
            pc = pending.pop()
            after = self._after(self.flow.instructions[pc], self._new[pc])
            for onward in self.flow.instructions.keys() & self.flow.successors(pc):
                if onward not in self._new or not after <= self._new[onward]:
                    self._new[onward] = after | self._new.get(onward, after)
                    pending.append(onward)

    def _after(self, each: Instruction, new: frozenset[Location]) -> frozenset[Location]:
        if self.flow.routine(each) in ALLOCATIONS:
            return new | {RAX}
        if not each.operands or (target := _location(each.operands[0])) is None:
            return new
        source = each.operands[-1]
        if isinstance(source, Mem) and (source.base, source.displacement) == (R15, self.nmethod.thread.tlab_top):
            return new | {target} if each.mnemonic == "mov" else new
        if each.mnemonic == "lea" and isinstance(source, Mem):
            is_new = not new.isdisjoint((source.base, source.register_index))
        else:
            is_new = _location(source) in new and each.mnemonic not in ("cmp", "test")
        return new | {target} if is_new else new - {target} if each.mnemonic in (*_COPYING, "movabs") else new

    def _reached_from_allocations(self) -> set[int]:
        return set()

    def _slot_of(self, instruction: Instruction) -> Mem | None:
        slot = super()._slot_of(instruction)
        is_new = slot and not self._new.get(instruction.pc, frozenset()).isdisjoint((slot.base, slot.register_index))
        return None if is_new else slot
