"""Shenandoah in JDK 27 (JDK-8366041). Barriers are expanded late, and each tests one byte of an array in the thread."""

from __future__ import annotations

from .description import Source
from .protocol import Facts, barriers
from .routines import CLONE
from .shenandoah_lrb import LOAD_BARRIERS, ROUTINES, ShenandoahLrb

# The bytes after gc-state say, in this order, whether it has a bit of each mask. No table of the JVM has them.
FAST_MASKS = (0x1, 0x2, 0x10, 0x3, 0x11, 0x12, 0x13)
PATCHED_TESTS = "vtable for patchable_barrier_Relocation"


class ShenandoahLate(ShenandoahLrb):
    name = "shenandoah-late"
    routines = (
        ROUTINES
        | barriers("write_barrier_pre_narrow", *(f"{name}_narrow_narrow" for name in LOAD_BARRIERS))
        | {"clone": CLONE}
    )

    def is_in_use(self) -> bool:
        return self.vm.is_on("UseShenandoahGC") and self._expands_late() and PATCHED_TESTS not in self.vm.symbols

    def read_facts(self, facts: Facts) -> None:
        super().read_facts(facts)
        for name, offset in fast_array(facts.fields["gc_state"]).items():
            facts.field(name, offset, Source.PROTOCOL, "the bytes after gc-state")


def fast_array(gc_state: int) -> dict[str, int]:
    return {f"gc_state & {mask:#x}": offset for offset, mask in enumerate(FAST_MASKS, gc_state + 1)}
