"""The classes of the objects that an nmethod holds as immediates."""

from __future__ import annotations

from contextlib import suppress

from ...model.nmethod import CLASS, COMPACT_KLASS_SHIFT, Header
from ..records.descriptors import mirror_type
from .klasses import KlassReader
from .memory import Unreadable
from .vm_structs import VmStructs

_FORWARDED = 3  # the low bits of a mark word that holds the address of a copy


class Heap:
    """The collector may move an object while it is read, so what is read counts only if `moment` stays the same."""

    def __init__(self, vm: VmStructs, klasses: KlassReader, header: Header) -> None:
        self.vm, self.klasses, self.header = vm, klasses, header

    def moment(self) -> int | None:
        """Returns a number that each safepoint changes, or None within a pause of the collector."""
        vm = self.vm
        heap = vm.get(0, "Universe._collectedHeap")
        if vm.get(heap, "CollectedHeap._is_stw_gc_active", "CollectedHeap._is_gc_active"):
            return None
        return vm.memory.number(vm.symbols["SafepointSynchronize::_safepoint_counter"])

    def type_of(self, oop: int) -> str | None:
        with suppress(Unreadable):
            address = self._klass_of(oop)
            if self.klasses.is_known(address):
                name = self.klasses.at(address).name
                return self._mirror_type(oop) if name == CLASS else name
        return None

    def _klass_of(self, oop: int) -> int:
        memory, header = self.vm.memory, self.header
        if header.klass_offset:
            word = memory.number(oop + header.klass_offset, header.klass_size)
            return word if header.klass_size == 8 else self.klasses.decoded(word)
        mark = memory.number(oop)
        if mark & _FORWARDED == _FORWARDED:
            mark = memory.number(mark - _FORWARDED)
        return self.klasses.decoded(mark >> COMPACT_KLASS_SHIFT)

    def _mirror_type(self, mirror: int) -> str:
        """That of a primitive type has no klass."""
        address = self.vm.memory.number(mirror + self.vm.get(0, "java_lang_Class._klass_offset"))
        name = self.klasses.at(address).name if address and self.klasses.is_known(address) else None
        return mirror_type(name) if name and self.klasses.has_statics(name) else CLASS
