"""Shenandoah as of July 2018, without its traversal mode.

The word before each object points to the object itself or to its copy. Marking is SATB. The
collection set is evacuated concurrently; the slots that point into it are updated either in a
phase of their own or by the next marking, and only then is it freed.
"""

from __future__ import annotations

from types import MappingProxyType

from ..memory import Crash
from ..nmethod import Signature
from ..vm import OOP
from .collector import EVERY_OBJECT
from .roots import Roots
from .satb import SATB_ROUTINES
from .shenandoah import EVACUATION, HAS_FORWARDED, MARKING, UPDATE_REFS, Shenandoah

TRAVERSAL = 16
GC_STATES = {
    "idle": 0,
    "marking": MARKING,
    "evacuation": HAS_FORWARDED | EVACUATION,
    "update-refs": HAS_FORWARDED | UPDATE_REFS,
    "idle-forwarded": HAS_FORWARDED,
    "marking-forwarded": HAS_FORWARDED | MARKING,
}
BROOKS_OFFSET = -8
HEAP_BASE = 0x7F5A_C000_0000


class ShenandoahBrooks(Shenandoah):
    name = "shenandoah-brooks"
    object_prefix = -BROOKS_OFFSET
    views = (HEAP_BASE,)
    barrier_routines = MappingProxyType({"write_barrier_JRT": Signature((OOP,), OOP), **SATB_ROUTINES})
    thread_sees = MappingProxyType(GC_STATES)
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

    def pause(self, phase: str, selection: int, roots: Roots) -> None:
        if self.gc_state & EVACUATION:
            self._evacuate(sorted(self.collection_set))
        if self.gc_state & MARKING:
            self._drain_satb()
        if self.gc_state & MARKING and phase != "idle-forwarded":  # else the cycle is cancelled
            self._final_mark(roots)
            self.collection_set = self._select_marked(selection if phase == "evacuation" else 0)
        elif self.gc_state & UPDATE_REFS:
            self._finish_updating(roots)

        self._publish(GC_STATES[phase])
        # Roots that point into an evacuated collection set are legal, so they are left for as long as can be.
        if self.gc_state & (MARKING | EVACUATION):
            self._fix_roots(roots, self.fix_root)
        self._heal_on_stack(roots)

    def write_barrier_JRT(self, oop: int) -> int:
        if not oop or not self.is_valid(oop):
            raise Crash(f"the write barrier was handed {oop:#x}, which is no object")
        return self.usable(oop)

    def initialize(self, offset: int) -> None:
        self.words[(offset >> 3) - 1] = HEAP_BASE + offset

    def resolve(self, oop: int) -> int:
        if not oop:
            return 0
        if oop - HEAP_BASE not in self.heap.cells:
            self.heap.cell(oop - HEAP_BASE)  # a new object, or a crash
        return self.words[(oop - HEAP_BASE >> 3) - 1]

    def _forward(self, offset: int, copy: int) -> None:
        self.words[(offset >> 3) - 1] = self.words[(copy >> 3) - 1] = HEAP_BASE + copy

    def _final_mark(self, roots: Roots) -> None:
        self.heal_nmethods()
        self._fix_roots(roots, self.fix_root)
        self._find_dead_referents()
        self._update(self.discovered)
        self._process_references(self._take_discovered(EVERY_OBJECT))
        self.dead = set()
        if self.collection_set:
            self._release_collection_set(roots)
        self._end_marking()
        self._verify_heap(roots.oops)
