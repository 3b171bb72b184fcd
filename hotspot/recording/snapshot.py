"""Copies, as quickly as it can, all that the JVM will free with an nmethod. Decoding that can wait."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...model.isa.x86.decode import decode
from ...model.nmethod.instructions import Imm
from ..live.code_cache import Found
from ..live.heap import Heap
from ..live.klasses import KlassReader
from ..live.memory import Unreadable
from ..live.nmethod_parts import NMethodParts, read_parts
from ..live.relocations import Relocation, RelocationReader
from ..protocols.description import JvmDescription
from ..protocols.protocol import Protocol

_LONGEST_INSTRUCTION, _NARROW_FORMAT = 15, 3
_GUARD = re.compile(rb"\x41\x81\x7f.(....)", re.DOTALL)


class Snapshot(NamedTuple):
    parts: NMethodParts
    relocations: list[Relocation]  # those of the main code
    oops: dict[int, tuple[int, str | None]]  # the address and type of each immediate, by its instruction
    colour: int | None  # with which its barriers were patched, if that is known
    guard_at: int | None
    occasion: tuple[int | None, int | None]  # the heap's moment, and the guard's value

    @property
    def has_all_types(self) -> bool:
        """If not, the collector was moving its objects, and a later snapshot may do better."""
        return all(type_ for _, type_ in self.oops.values())


class SnapshotTaker:
    def __init__(self, protocol: Protocol, jvm: JvmDescription, klasses: KlassReader) -> None:
        self.protocol, self.jvm, self.vm = protocol, jvm, protocol.vm
        self._relocations, self._heap = RelocationReader(self.vm), Heap(self.vm, klasses, jvm.header)

    def take(self, found: Found) -> Snapshot:
        moment, colour = self._heap.moment(), self.protocol.colour()
        parts = read_parts(self.vm, found.address)
        every = self._relocations.read(parts.relocations, parts.content_start)
        relocations = [each for each in every if 0 <= each.pc - parts.code_start <= len(parts.code)]
        match = _GUARD.search(parts.code, parts.entry - parts.code_start)
        guard = int.from_bytes(match[1], "little") if match else None
        addresses = {each.pc: self._immediate_oop(parts, each) for each in relocations if each.type == "oop"}
        current = {oop for oop in addresses.values() if moment is not None and self.protocol.is_current(oop, guard)}
        types = {oop: self._heap.type_of(oop) for oop in current}
        if moment is None or self._heap.moment() != moment:
            types, colour = {}, None
        oops = {pc: (oop, types.get(oop)) for pc, oop in addresses.items() if oop}
        colour = colour if guard == colour else None  # an armed nmethod may have any earlier one
        return Snapshot(parts, relocations, oops, colour, match and parts.code_start + match.start(1), (moment, guard))

    def may_do_better(self, snapshot: Snapshot) -> bool:
        """Says whether a safepoint has passed since the snapshot, or the collector has healed its nmethod."""
        guard = snapshot.guard_at and self.vm.memory.number(snapshot.guard_at, 4)
        return (self._heap.moment(), guard) != snapshot.occasion

    def _immediate_oop(self, parts: NMethodParts, relocation: Relocation) -> int:
        offset = relocation.pc - parts.code_start
        instruction = decode(parts.code[offset : offset + _LONGEST_INSTRUCTION], 0).get(0)
        if instruction is None:  # which its verdicts will say
            return 0
        immediate = instruction.operands[-1] if instruction.operands else None
        if not isinstance(immediate, Imm):
            raise Unreadable("it holds an oop other than as an immediate")
        if relocation.format != _NARROW_FORMAT or not immediate.value:
            return immediate.value
        return (self.jvm.heap_base or 0) + ((immediate.value & 0xFFFF_FFFF) << self.jvm.narrow_shift)
