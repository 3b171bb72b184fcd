"""Under ZGC a bad oop may do nothing but go through its barrier."""

from __future__ import annotations

from ...model.collectors.zgc_single import ZgcSingle
from ..rules import Rule
from .barrier_rules import BarrierRules, Broken
from .tags import Kind


class ZgcSingleRules(BarrierRules[ZgcSingle]):
    def spill(self, kind: Kind, bits: int) -> None:
        self._require_good(bits, Rule.BAD_OOP_ON_STACK, "written to the stack")

    def escape(self, oop: int) -> None:
        self._require_good(oop, Rule.BAD_OOP_USED, "passed or returned")

    def read(self, base: int, offset: int, type_: str | None) -> None:
        self._require_good(base, Rule.BAD_OOP_USED, "dereferenced")

    def write(self, base: int, offset: int, slot: int | None, bits: int) -> None:
        self.read(base, offset, None)
        self._require_good(bits, Rule.BAD_OOP_USED, "stored in the heap")

    def _require_good(self, oop: int, rule: Rule, how: str) -> None:
        if self.collector.is_bad(oop):
            raise Broken(rule, f"the bad oop {oop:#x} is {how}", oop)
