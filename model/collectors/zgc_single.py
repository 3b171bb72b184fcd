"""Single-generation ZGC, as in JDK 13 to 17.

An oop is an offset plus a colour, and each pause that starts marking or relocation makes a
different colour the good one. Slots are healed by whoever loads them next: the mutator, or the
next marking. An object's old cell is freed as soon as it has been copied.
"""

from __future__ import annotations

from types import MappingProxyType

from ..memory import Crash
from ..nmethod import Signature
from ..vm import OOP, WORD, thread_layout
from .collector import EVERY_OBJECT, Collector
from .heap import OFFSET_MASK, Heap
from .roots import Roots

MARKED0, MARKED1, REMAPPED, FINALIZABLE = (1 << bit for bit in range(42, 46))
COLOURS = MARKED0 | MARKED1 | REMAPPED | FINALIZABLE
BAD_MASK = 0x20
# Each takes the loaded bits, and their slot or 0. A referent that was not kept alive may only be compared.
STRONG, WEAK, NO_KEEPALIVE = (
    "load_barrier_on_oop_field_preloaded",
    "load_barrier_on_weak_oop_field_preloaded",
    "weak_load_barrier_on_weak_oop_field_preloaded",
)
LOAD_BARRIERS = dict.fromkeys((STRONG, WEAK, NO_KEEPALIVE), Signature((OOP, WORD), OOP))


class ZgcSingle(Collector):
    name = "zgc-single"
    # The entry guard is the upper half of the bad mask, so its values recur.
    thread_layout = thread_layout(BAD_MASK + 4, bad_mask=BAD_MASK)
    views = (REMAPPED, MARKED0, MARKED1)
    has_stack_watermark = True
    barrier_routines = MappingProxyType(LOAD_BARRIERS)
    transitions = MappingProxyType(
        {"relocate": ("mark",), "mark": ("mark-completed",), "mark-completed": ("relocate",)}
    )

    def __init__(self, heap: Heap) -> None:
        super().__init__(heap)
        self.mark_colour = MARKED0
        self.to_relocate: set[int] = set()
        # Kept until the next cycle relocates, although the old offsets may by then name other objects.
        self.forwardings: dict[int, int] = {}
        self._flip(REMAPPED)

    def pause(self, phase: str, selection: int, roots: Roots) -> None:
        # Guards recur, so no nmethod may sit out a phase.
        self.heal_nmethods()
        if phase == "mark":
            self._relocate_some(sorted(self.to_relocate))
            self._start_marking()
            self.mark_colour ^= MARKED0 | MARKED1
            self._flip(self.mark_colour)
        elif phase == "mark-completed":
            self._finish_marking()
            self._condemn_referents(lambda slot: self._remapped(self.words[slot]))
            self._end_marking()
            self._verify_heap(roots.oops, except_in=self.discovered)
            return  # the colours stay, so the roots are still good
        else:
            self._process_references(EVERY_OBJECT)
            self.dead, self.forwardings, self.to_relocate = set(), {}, self._select_marked(selection)
            self._flip(REMAPPED)
        self._fix_roots(roots, self.fix_root)

    def work(self, selection: int) -> None:
        if self.marking:
            self._mark_some(selection)
        elif self.discovered:
            self._process_references(selection)
        else:
            self._relocate_some([o for o in sorted(self.to_relocate) if self.heap.cells[o].is_in(selection)])

    def load_barrier_on_oop_field_preloaded(self, oop: int, address: int) -> int:
        return self._self_heal(address, oop, self.fix_root(oop))

    def load_barrier_on_weak_oop_field_preloaded(self, oop: int, address: int) -> int:
        return 0 if self._is_dead(oop) else self.load_barrier_on_oop_field_preloaded(oop, address)

    def weak_load_barrier_on_weak_oop_field_preloaded(self, oop: int, address: int) -> int:
        if not self.marking or not self.is_bad(oop):
            return self.load_barrier_on_weak_oop_field_preloaded(oop, address)
        # The object is not marked, so the slot must stay bad.
        return self._self_heal(address, oop, REMAPPED + self._remapped(oop)) - REMAPPED + self.view

    def fix_root(self, oop: int) -> int:
        if oop & ~OFFSET_MASK == self.view or not oop:
            return oop
        offset = self._remapped(oop)
        if offset not in self.heap.cells:
            self.heap.cell(offset)  # a new object, or a crash
        if self.marking and offset not in self.marked:
            self._mark(offset)
        return self.view + offset

    def usable(self, oop: int) -> int:
        return self.fix_root(oop)

    def load_oop(self, slot: int) -> int:
        oop = self.words[slot] = self.fix_root(self.words[slot])
        return oop

    def load_referent(self, slot: int, keep_alive: bool) -> int:
        return int(getattr(self, WEAK if keep_alive else NO_KEEPALIVE)(self.words[slot], self.view + 8 * slot))

    def is_bad(self, oop: int) -> bool:
        return bool(oop & (COLOURS ^ self.view))

    def identity(self, oop: int) -> int | None:
        offset = oop & OFFSET_MASK
        if self.is_bad(oop) and not oop & REMAPPED:
            offset = self.forwardings.get(offset, offset)
        return super().identity(offset)

    def _is_dead(self, oop: int) -> bool:
        return bool(oop and self.dead) and self._remapped(oop) in self.dead

    def _remapped(self, oop: int) -> int:
        colour, offset = oop & ~OFFSET_MASK, oop & OFFSET_MASK
        if colour not in self.views:
            raise Crash(f"the collector was handed {oop:#x}, which is no oop")
        if colour in (REMAPPED, self.view):
            return offset
        if offset in self.to_relocate:
            self._relocate_some([offset])
        return self.forwardings.get(offset, offset)

    def _self_heal(self, address: int, bad: int, healed: int) -> int:
        if address and healed and self.words[slot := self._slot_at(address)] == bad:
            self.words[slot] = healed
        return healed

    def _flip(self, good: int) -> None:
        self.view = good
        self.thread[BAD_MASK >> 3] = COLOURS ^ good
        self.epoch = (COLOURS ^ good) >> 32
        self.heap.retire_tlab(good)

    def _scan(self, offset: int) -> None:
        words, first = self.words, offset >> 3
        for slot in self.heap.cells[offset].oop_slots:
            if oop := words[first + slot]:
                words[first + slot] = self.fix_root(oop)

    def _process_references(self, selection: int) -> None:
        for reference in self._take_discovered(selection):
            slot = self.heap.slots_of(reference)[0]
            self.words[slot] = self.load_referent(slot, keep_alive=True)

    def _relocate_some(self, offsets: list[int]) -> None:
        for offset in offsets:
            self.to_relocate.remove(offset)
            self.forwardings[offset] = self.heap.copy(offset)
            self.heap.free(offset)
        self.counts["objects_moved"] += len(offsets)
