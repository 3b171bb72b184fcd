"""Under Shenandoah from-space oops are legal anywhere. What matters is which copy an access reaches."""

from __future__ import annotations

from ...model.collectors.heap import OFFSET_MASK
from ...model.collectors.shenandoah import EVACUATION
from ...model.collectors.shenandoah_brooks import ShenandoahBrooks
from ...model.ir import program as ir
from ..rules import Rule
from .barrier_rules import Broken
from .satb import SatbRules


class ShenandoahBrooksRules(SatbRules[ShenandoahBrooks]):
    def read(self, base: int, offset: int, type_: str | None) -> None:
        collector = self.collector
        if type_ and offset > 0 and collector.is_from_space(base) and not self.is_racing:
            seen, current = (self._contents(copy + offset, type_) for copy in (base, collector.resolve(base)))
            if seen != current:
                raise Broken(Rule.BAD_OOP_USED, f"a read from the from-space copy {base:#x} misses a write", base)

    def write(self, base: int, offset: int, slot: int | None, bits: int) -> None:
        collector = self.collector
        if collector.is_from_space(base):
            raise Broken(Rule.BAD_OOP_USED, f"a write lands in the from-space copy {base:#x}", base)
        if collector.is_from_space(bits) and not collector.gc_state & EVACUATION:
            raise Broken(Rule.BAD_OOP_USED, f"the from-space oop {bits:#x} is stored after evacuation", bits)
        super().write(base, offset, slot, bits)

    def _contents(self, address: int, type_: str) -> object:
        start = address & OFFSET_MASK
        value = int.from_bytes(self.collector.heap.bytes[start : start + (4 if type_ == ir.INT else 8)], "little")
        return ("object", self.collector.identity(value)) if value and ir.is_reference(type_) else value
