"""The emulated heap as the runtime uses it, through the collector's own barriers."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from ..collectors.collector import Collector
from ..collectors.heap import OFFSET_MASK, Heap
from ..ir import program as ir
from ..ir.arithmetic import BITS, wrap
from ..memory import WORD_MASK, Memory
from ..nmethod import ELEMENTS_OFFSET
from ..vm import MIRROR, Layout, size_of

_FORMATS = {ir.INT: struct.Struct("<i"), ir.LONG: struct.Struct("<q"), ir.DOUBLE: struct.Struct("<d")}
_WORD = struct.Struct("<Q")


class RuntimeHeap:
    """A HeapAccess whose references are good oops. They hold only until the next safepoint."""

    def __init__(self, collector: Collector, layout: Layout) -> None:
        self.collector, self.heap, self.klasses = collector, collector.heap, layout.klasses
        self._fields = {name: [*klass.fields.items()] for name, klass in layout.klasses.items() if not klass.element}

    @property
    def mirror(self) -> int:
        return self.collector.fix_root(self.collector.mirror)

    def load(self, reference: int, slot: int) -> Any:
        return self._read(reference & OFFSET_MASK, *self._slots(reference)[slot])

    def store(self, reference: int, slot: int, value: Any) -> None:
        offset, type_ = self._slots(reference)[slot]
        offset += reference & OFFSET_MASK
        if type_ in _FORMATS:
            _FORMATS[type_].pack_into(self.heap.bytes, offset, value)
        else:
            self.collector.store_oop(offset >> 3, value or 0)

    def length(self, reference: int) -> int:
        return self.heap.cell(reference & OFFSET_MASK).length

    def allocate(self, type_: str, length: int) -> int:
        offset = self.heap.allocate(self.klasses[type_], length, self.collector.view)
        self.collector.initialize(offset)
        return self.collector.view + offset

    def contents(self, reference: int) -> tuple[str, Sequence[Any]]:
        start = reference & OFFSET_MASK
        values = [self._read(start, offset, type_) for offset, type_ in self._slots(reference)]
        return self.heap.cells[start].klass.name, values

    def from_bits(self, type_: str, bits: int) -> Any:
        """The Java value that a register or stack slot holds."""
        if type_ == ir.DOUBLE:
            return _FORMATS[type_].unpack(_WORD.pack(bits))[0]
        if type_ in BITS:
            return wrap(bits, BITS[type_])
        return None if type_ == ir.VOID else self.collector.fix_root(bits) or None

    def _slots(self, reference: int) -> Sequence[tuple[int, str]]:
        cell = self.heap.cell(reference & OFFSET_MASK)
        return _elements(cell.klass.element, cell.length) if cell.klass.element else self._fields[cell.klass.name]

    def _read(self, start: int, offset: int, type_: str) -> Any:
        if type_ in _FORMATS:
            return _FORMATS[type_].unpack_from(self.heap.bytes, start + offset)[0]
        return self.collector.load_oop(start + offset >> 3) or None


@lru_cache(maxsize=32)
def _elements(type_: str, length: int) -> list[tuple[int, str]]:
    return [(ELEMENTS_OFFSET + index * size_of(type_), type_) for index in range(length)]


def to_bits(type_: str, value: Any) -> int:
    if type_ == ir.DOUBLE:
        return int(_WORD.unpack(_FORMATS[type_].pack(value))[0])
    return int(value or 0) & (0xFFFF_FFFF if type_ == ir.INT else WORD_MASK)


class InitialHeap:
    """A program's objects as one collector lays them out. Each run starts from a copy."""

    def __init__(self, memory: Memory, layout: Layout, collector: type[Collector]) -> None:
        self.layout, self.collector = layout, collector
        heap = Heap(memory, layout, collector.object_prefix)
        access = RuntimeHeap(collector(heap), layout)
        self.oops = {
            obj.name: access.allocate(obj.type, len(obj.values) if ir.is_array(obj.type) else 0)
            for obj in layout.objects
        }
        for obj in layout.objects:
            for slot, value in enumerate(obj.values):
                access.store(self.oops[obj.name], slot, self.value_of(value))
        self._snapshot = heap.snapshot()

    def value_of(self, value: ir.Initial) -> Any:
        return self.oops[value.name] if isinstance(value, ir.Constant) else value.value

    def start(self, memory: Memory) -> Collector:
        heap = Heap(memory, self.layout, self.collector.object_prefix)
        heap.restore(*self._snapshot)
        collector = self.collector(heap)
        collector.mirror = self.oops[MIRROR]
        return collector
