"""Single-generation ZGC, as in JDK 13 to 17.

An oop is an offset plus a colour, and each pause that starts marking or relocation makes a
different colour the good one. Slots are healed by whoever loads them next: the mutator, or the
next marking. An object's old cell is freed as soon as it has been copied.
"""

from __future__ import annotations

from types import MappingProxyType

from ..memory import Crash
from ..nmethod import Routine
from ..vm import thread_layout
from .collector import Collector, Roots
from .heap import OFFSET_MASK, Heap

MARKED0, MARKED1, REMAPPED, FINALIZABLE = (1 << bit for bit in range(42, 46))
COLOURS = MARKED0 | MARKED1 | REMAPPED | FINALIZABLE
BAD_MASK = 0x20


class ZgcSingle(Collector):
    name = "zgc-single"
    # The entry guard is the upper half of the bad mask, so its values recur.
    thread_layout = thread_layout(bad_mask=BAD_MASK, entry_guard=BAD_MASK + 4)
    views = (REMAPPED, MARKED0, MARKED1)
    transitions = MappingProxyType(
        {"relocate": ("mark",), "mark": ("mark-completed",), "mark-completed": ("relocate",)}
    )

    def __init__(self, heap: Heap) -> None:
        super().__init__(heap)
        self.marking = False
        self.mark_colour = MARKED0
        self.to_relocate: set[int] = set()
        # Kept until the next marking ends, although the old offsets may by then name other objects.
        self.forwardings: dict[int, int] = {}
        self._flip(REMAPPED)

    def pause(self, phase: str, selection: int, roots: Roots) -> None:
        # Guards recur, so no nmethod may sit out a phase.
        self.heal_nmethods()
        if phase == "mark":
            self._relocate_some(sorted(self.to_relocate))
            self._start_marking()
            self.marking = True
            self.mark_colour ^= MARKED0 | MARKED1
            self._flip(self.mark_colour)
        elif phase == "mark-completed":
            self._finish_marking()
            self.marking = False
            self.forwardings = {}
            self._free_unmarked()
            self._verify_heap(roots.oops)
            return  # the colours stay, so the roots are still good
        else:
            self.to_relocate = self._select_marked(selection)
            self._flip(REMAPPED)
        self._fix_roots(roots, self.fix_root)

    def work(self, selection: int) -> None:
        if self.marking:
            self._mark_some(selection)
        else:
            self._relocate_some([o for o in sorted(self.to_relocate) if self.heap.cells[o].is_in(selection)])

    def slow_path(self, routine: Routine, first: int, second: int) -> int:
        if routine is not Routine.LOAD_BARRIER:
            raise Crash(f"ZGC has no routine {routine}")
        good = self.fix_root(first)
        if second and good:
            if second & ~OFFSET_MASK not in self.views:
                raise Crash(f"the load barrier was given {second:#x} as a slot")
            word = (second & OFFSET_MASK) >> 3
            if self.words[word] == first:
                self.words[word] = good
        return good

    def fix_root(self, oop: int) -> int:
        colour, offset = oop & ~OFFSET_MASK, oop & OFFSET_MASK
        if colour == self.view or not oop:
            return oop
        if colour not in self.views:
            raise Crash(f"the collector was handed {oop:#x}, which is no oop")
        if colour != REMAPPED:
            if offset in self.to_relocate:
                self._relocate_some([offset])
            offset = self.forwardings.get(offset, offset)
        if offset not in self.heap.cells:
            self.heap.cell(offset)  # a new object, or a crash
        if self.marking and offset not in self.marked:
            self._mark(offset)
        return self.view + offset

    def load_oop(self, word: int) -> int:
        oop = self.words[word] = self.fix_root(self.words[word])
        return oop

    def is_bad(self, oop: int) -> bool:
        return bool(oop & (COLOURS ^ self.view))

    def identity(self, oop: int) -> int | None:
        offset = oop & OFFSET_MASK
        if self.is_bad(oop) and not oop & REMAPPED:
            offset = self.forwardings.get(offset, offset)
        return super().identity(offset)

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

    def _relocate_some(self, offsets: list[int]) -> None:
        for offset in offsets:
            self.to_relocate.remove(offset)
            self.forwardings[offset] = self.heap.copy(offset)
            self.heap.free(offset)
        self.counts["objects_moved"] += len(offsets)
