"""Shenandoah as of July 2018, without its traversal mode.

The word before each object points to the object itself or to its copy. Marking is SATB. The
collection set is evacuated concurrently; the slots that point into it are updated either in a
phase of their own or by the next marking, and only then is it freed.
"""

from __future__ import annotations

from types import MappingProxyType

from ..memory import POISON, THREAD_BASE, Crash
from ..nmethod import Routine
from ..vm import thread_layout
from .collector import Collector, Roots
from .heap import Heap

HAS_FORWARDED, MARKING, EVACUATION, UPDATE_REFS, TRAVERSAL = 1, 2, 4, 8, 16
GC_STATES = {
    "idle": 0,
    "marking": MARKING,
    "evacuation": HAS_FORWARDED | EVACUATION,
    "update-refs": HAS_FORWARDED | UPDATE_REFS,
    "idle-forwarded": HAS_FORWARDED,
    "marking-forwarded": HAS_FORWARDED | MARKING,
}
BROOKS_OFFSET = -8
GC_STATE, SATB_INDEX, SATB_BUFFER, ENTRY_GUARD = 0x20, 0x28, 0x38, 0x5C
# Tiny, so that enqueueing takes both of its paths.
SATB_AREA, SATB_CAPACITY = 0x800, 3 * 8
HEAP_BASE = 0x7F5A_C000_0000


class ShenandoahBrooks(Collector):
    name = "shenandoah-brooks"
    thread_layout = thread_layout(
        gc_state=GC_STATE, satb_index=SATB_INDEX, satb_buffer=SATB_BUFFER, entry_guard=ENTRY_GUARD
    )
    object_prefix = -BROOKS_OFFSET
    views = (HEAP_BASE,)
    transitions = MappingProxyType(
        {
            "idle": ("marking",),
            "marking": ("evacuation", "idle"),
            "evacuation": ("update-refs", "idle-forwarded"),
            "update-refs": ("idle",),
            "idle-forwarded": ("marking-forwarded",),
            "marking-forwarded": ("evacuation", "idle", "idle-forwarded"),
        }
    )

    def __init__(self, heap: Heap) -> None:
        super().__init__(heap)
        self.collection_set: set[int] = set()
        self.to_update: list[int] = []
        self.gc_state = 0
        self.thread[SATB_BUFFER >> 3] = THREAD_BASE + SATB_AREA
        self.thread[SATB_INDEX >> 3] = SATB_CAPACITY
        self._publish(0)

    def pause(self, phase: str, selection: int, roots: Roots) -> None:
        if self.gc_state & EVACUATION:
            self._evacuate_some(sorted(self.collection_set))
        if self.gc_state & MARKING:
            self._drain_satb()
        if self.gc_state & MARKING and phase != "idle-forwarded":  # else the cycle is cancelled
            self._final_mark(roots)
            self.collection_set = self._select_marked(selection if phase == "evacuation" else 0)
        elif self.gc_state & UPDATE_REFS:
            self._update_some(self.to_update)
            self._release_collection_set(roots)
            self._verify_heap(roots.oops)

        self._publish(GC_STATES[phase])
        self.heap.retire_tlab(HEAP_BASE)
        if self.gc_state & MARKING:
            self._start_marking()
        elif self.gc_state & UPDATE_REFS:
            self.to_update = [offset for offset in self.heap.cells if offset not in self.collection_set]
        # Roots that point into an evacuated collection set are legal, so they are left for as long as can be.
        if self.gc_state & (MARKING | EVACUATION):
            self._fix_roots(roots, self.fix_root)
        for code in roots.on_stack:
            self.heal_nmethod(code)

    def work(self, selection: int) -> None:
        cells = self.heap.cells
        if self.gc_state & MARKING:
            self._mark_some(selection)
        elif self.gc_state & EVACUATION:
            self._evacuate_some([o for o in sorted(self.collection_set) if cells[o].is_in(selection)])
        elif self.gc_state & UPDATE_REFS:
            self._update_some([offset for offset in self.to_update if cells[offset].is_in(selection)])
            self.to_update = [offset for offset in self.to_update if not cells[offset].is_in(selection)]

    def slow_path(self, routine: Routine, first: int, second: int) -> int:
        if not first or not self.is_valid(first):
            raise Crash(f"{routine} was handed {first:#x}, which is no oop")
        if routine is Routine.WRITE_BARRIER:
            return self._writable(first)
        if routine is not Routine.SATB_ENQUEUE:
            raise Crash(f"Shenandoah has no routine {routine}")
        self._drain_satb()
        self._keep_alive(first)
        return POISON

    def fix_root(self, oop: int) -> int:
        if not self.gc_state:
            return oop
        oop = self._writable(oop)
        if oop and self.gc_state & MARKING:
            self._mark(oop - HEAP_BASE)
        return oop

    def load_oop(self, word: int) -> int:
        return self._writable(self.words[word])

    def store_oop(self, word: int, oop: int) -> None:
        self._keep_alive(self.words[word])
        self.words[word] = oop

    def initialize(self, offset: int) -> None:
        self.words[(offset >> 3) - 1] = HEAP_BASE + offset

    def resolve(self, oop: int) -> int:
        if not oop:
            return 0
        if oop - HEAP_BASE not in self.heap.cells:
            self.heap.cell(oop - HEAP_BASE)  # a new object, or a crash
        return self.words[(oop - HEAP_BASE >> 3) - 1]

    def is_from_space(self, oop: int) -> bool:
        return oop - HEAP_BASE in self.collection_set

    def satb_entries(self) -> list[int]:
        index = self.thread[SATB_INDEX >> 3]
        if index > SATB_CAPACITY or index % 8:
            raise Crash(f"the SATB index is {index:#x}")
        return self.thread[SATB_AREA + index >> 3 : SATB_AREA + SATB_CAPACITY >> 3].tolist()

    def _publish(self, gc_state: int) -> None:
        self.gc_state = self.thread[GC_STATE >> 3] = gc_state
        self.epoch += 1
        self.thread[ENTRY_GUARD >> 3] = self.epoch << 32

    def _writable(self, oop: int) -> int:
        if self.gc_state & EVACUATION and oop - HEAP_BASE in self.collection_set:
            self._evacuate_some([oop - HEAP_BASE])
        return self.resolve(oop)

    def _keep_alive(self, oop: int) -> None:
        if oop and self.gc_state & MARKING:
            self._mark(self.resolve(oop) - HEAP_BASE)

    def _drain_satb(self) -> None:
        for oop in self.satb_entries():
            self._keep_alive(oop)
        self.thread[SATB_INDEX >> 3] = SATB_CAPACITY

    def _scan(self, offset: int) -> None:
        words, first = self.words, offset >> 3
        for slot in self.heap.cells[offset].oop_slots:
            if oop := words[first + slot]:
                words[first + slot] = oop = self.resolve(oop)
                self._mark(oop - HEAP_BASE)

    def _final_mark(self, roots: Roots) -> None:
        self.heal_nmethods()
        self._fix_roots(roots, self.fix_root)
        self._finish_marking()
        if self.collection_set:
            self._release_collection_set(roots)
        self._free_unmarked()
        self._verify_heap(roots.oops)

    def _evacuate_some(self, offsets: list[int]) -> None:
        for offset in offsets:
            if self.words[(offset >> 3) - 1] == HEAP_BASE + offset:
                copy = self.heap.copy(offset)
                self.words[(offset >> 3) - 1] = self.words[(copy >> 3) - 1] = HEAP_BASE + copy
                self.counts["objects_moved"] += 1

    def _update_some(self, offsets: list[int]) -> None:
        words = self.words
        for offset in offsets:
            for slot in self.heap.cells[offset].oop_slots:
                words[(offset >> 3) + slot] = self.resolve(words[(offset >> 3) + slot])

    def _release_collection_set(self, roots: Roots) -> None:
        self.heal_nmethods()
        self._fix_roots(roots, self.resolve)
        for offset in sorted(self.collection_set):
            self.heap.free(offset)
        self.collection_set = set()
