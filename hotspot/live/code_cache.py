"""Finds C2's nmethods in the heaps of the code cache."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .memory import Unreadable
from .vm_structs import VmStructs

C2_LEVEL = 4
_LOOK = 0x400  # bytes, which hold a block's header and an nmethod's


class Found(NamedTuple):
    """An address is used again once its nmethod is freed, and a relocated copy keeps its id."""

    compile_id: int
    address: int


class CodeCache:
    """The JVM goes on while it is walked, so a walk may miss blocks. The next one starts afresh."""

    def __init__(self, vm: VmStructs) -> None:
        self.vm = vm
        data, count = vm.growable_array(vm.get(0, "CodeCache._heaps"))
        self._heaps = vm.memory.unpack(data, f"{count}Q")
        self._ends: dict[int, int] = {}  # where the last walk of each heap ended
        self._is_nmethod: dict[int, bool] = {}  # by the address of a blob's name

    def all(self) -> Iterator[Found]:
        self._ends.clear()
        return self.appended()

    def appended(self) -> Iterator[Found]:
        """Yields those beyond the end of the last walk, where new code goes until some has been freed."""
        for heap in self._heaps:
            yield from self._walk(heap)

    def _walk(self, heap: int) -> Iterator[Found]:
        vm = self.vm
        space, shift = heap + vm.offset("CodeHeap._memory"), vm.get(heap, "CodeHeap._log2_segment_size")
        block, high = self._ends.get(heap) or vm.get(space, "VirtualSpace._low"), vm.get(space, "VirtualSpace._high")
        header_size = vm.size_of("HeapBlock")
        while block + header_size < high:
            data = vm.memory.read(block, min(_LOOK, high - block))
            length = vm.get_from(data, "HeapBlock::Header._length") << shift
            if not length:
                break
            blob = data[header_size:]
            if vm.get_from(data, "HeapBlock::Header._used") and self._is_c2_nmethod(blob):
                yield Found(vm.get_from(blob, "nmethod._compile_id"), block + header_size)
            block += length
        self._ends[heap] = block

    def _is_c2_nmethod(self, blob: bytes) -> bool:
        if self.vm.get_from(blob, "nmethod._comp_level") != C2_LEVEL:
            return False
        name = self.vm.get_from(blob, "CodeBlob._name")
        if name not in self._is_nmethod:
            try:
                self._is_nmethod[name] = self.vm.memory.read(name, 8) == b"nmethod\0"
            except Unreadable:  # the block is only now being filled
                return False
        return self._is_nmethod[name]

    def still_holds(self, found: Found) -> bool:
        block = found.address - self.vm.size_of("HeapBlock")
        is_used = bool(self.vm.get(block, "HeapBlock::Header._used"))
        return is_used and self.vm.get(found.address, "nmethod._compile_id") == found.compile_id
