"""Under Shenandoah from-space oops are legal anywhere. What matters is which copy an access reaches."""

from __future__ import annotations

from ...model.collectors.heap import OFFSET_MASK
from ...model.collectors.shenandoah_brooks import EVACUATION, MARKING, ShenandoahBrooks
from ...model.ir import program as ir
from ...model.vm import size_of
from ..rules import Rule
from .barrier_rules import BarrierRules, Broken


class ShenandoahBrooksRules(BarrierRules[ShenandoahBrooks]):
    def __init__(self, collector: ShenandoahBrooks) -> None:
        super().__init__(collector)
        self._overwritten: list[int] = []  # to be logged by the next safepoint
        self._written: set[tuple[int, int]] = set()  # (marking, address): these hold no snapshot value now

    def read(self, base: int, offset: int, type_: str | None) -> None:
        collector = self.collector
        if type_ and offset > 0 and collector.is_from_space(base):
            seen, current = (self._contents(copy + offset, type_) for copy in (base, collector.resolve(base)))
            if seen != current:
                raise Broken(Rule.BAD_OOP_USED, f"a read from the from-space copy {base:#x} misses a write", base)

    def write(self, base: int, offset: int, type_: str | None, stored_oop: int) -> None:
        collector = self.collector
        if collector.is_from_space(base):
            raise Broken(Rule.BAD_OOP_USED, f"a write lands in the from-space copy {base:#x}", base)
        if collector.is_from_space(stored_oop) and not collector.gc_state & EVACUATION:
            what = f"the from-space oop {stored_oop:#x} is stored after evacuation"
            raise Broken(Rule.BAD_OOP_USED, what, stored_oop)
        if collector.gc_state & MARKING and type_ and ir.is_reference(type_):
            slot = collector.counts["collections"], base + offset
            if base & OFFSET_MASK < collector.top_at_mark_start and slot not in self._written:
                self._written.add(slot)
                self._overwritten.append(collector.words[(base + offset & OFFSET_MASK) >> 3])

    def safepoint(self) -> None:
        collector = self.collector
        logged = set(map(collector.resolve, collector.satb_entries()))
        for oop in map(collector.resolve, filter(None, self._overwritten)):
            offset = oop & OFFSET_MASK
            if offset < collector.top_at_mark_start and offset not in collector.marked and oop not in logged:
                raise Broken(Rule.MISSED_STORE_BARRIER, f"{oop:#x} was overwritten during marking, and is not logged")
        self._overwritten.clear()

    def _contents(self, address: int, type_: str) -> object:
        start = address & OFFSET_MASK
        value = int.from_bytes(self.collector.heap.bytes[start : start + size_of(type_)], "little")
        return ("object", self.collector.identity(value)) if value and ir.is_reference(type_) else value
