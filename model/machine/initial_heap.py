"""A program's objects as one collector lays them out. Each run starts from a copy."""

from __future__ import annotations

from typing import Any

from ..collectors.collector import Collector
from ..collectors.heap import Heap
from ..ir import program as ir
from ..memory import OFF_HEAP, Memory
from ..vm import MIRROR, Layout
from .runtime_heap import RuntimeHeap


class InitialHeap:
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

    def start(self, memory: Memory, variant: type[Collector]) -> Collector:
        memory.thread[OFF_HEAP : OFF_HEAP + 8 * ir.OFF_HEAP_WORDS] = bytes(8 * ir.OFF_HEAP_WORDS)
        heap = Heap(memory, self.layout, self.collector.object_prefix)
        heap.restore(*self._snapshot)
        collector = variant(heap)
        collector.mirror = self.oops[MIRROR]
        return collector
