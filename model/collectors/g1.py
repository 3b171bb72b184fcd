"""G1: objects move only in pauses, while marking and the refinement of cards are concurrent.

A region is tiny, so that most pointers cross one. Each pause checks the remembered set
against the whole old space, so a missing entry shows before it does harm.
Remark does not look at the stack again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from types import MappingProxyType

from ..memory import HEAP_SIZE, SIDE_TABLE_BASE, SIDE_TABLE_SHIFT, ZERO_BASED_HEAP, Crash
from ..nmethod import Signature
from ..vm import WORD, thread_layout
from .collector import EVERY_OBJECT
from .heap import SURVIVOR_START, Heap
from .roots import Roots, fixed
from .satb import ENTRY_GUARD, SATB_FIELDS, SATB_ROUTINES, SatbCollector
from .thread_queue import ThreadQueue

SATB_ACTIVE = 0x40
CARD_QUEUE = ThreadQueue(index_field=0x48, buffer_field=0x50, storage=0x880)
REGION_SHIFT, CARD_SHIFT = 10, SIDE_TABLE_SHIFT
DIRTY, YOUNG, CLEAN = 0, 2, 0xFF
_FIRST_CARD = SIDE_TABLE_BASE + (ZERO_BASED_HEAP >> CARD_SHIFT)
_OLD_CARDS = SURVIVOR_START >> CARD_SHIFT
_FRESH_CARDS = bytes([CLEAN] * _OLD_CARDS).ljust(HEAP_SIZE >> CARD_SHIFT, bytes([YOUNG]))


class G1(SatbCollector):
    name = "g1"
    thread_layout = thread_layout(
        ENTRY_GUARD,
        satb_active=SATB_ACTIVE,
        card_index=CARD_QUEUE.index_field,
        card_buffer=CARD_QUEUE.buffer_field,
        **SATB_FIELDS,
    )
    views = (ZERO_BASED_HEAP,)
    compresses_oops = True
    constants = MappingProxyType({"card_table": SIDE_TABLE_BASE, "region_shift": REGION_SHIFT, "young_card": YOUNG})
    barrier_routines = MappingProxyType(
        {"write_ref_field_post_entry": Signature((WORD, WORD), "void"), **SATB_ROUTINES}
    )
    thread_sees = MappingProxyType({"idle": 0, "marking": 1, "remarked": 0})
    # Each pause but remark is a young collection, and the one after remark moves old objects too.
    transitions = MappingProxyType(
        {"idle": ("marking", "idle"), "marking": ("remarked", "marking"), "remarked": ("idle",)}
    )

    def __init__(self, heap: Heap) -> None:
        super().__init__(heap)
        heap.side_table[:] = _FRESH_CARDS
        heap.old.spacing = 1 << CARD_SHIFT
        self.thread[SATB_ACTIVE >> 3] = 0
        CARD_QUEUE.reset(self.thread)
        self.completed_cards: list[int] = []  # by address
        self.remembered: dict[int, int] = {}  # old slot -> the region that it points to
        self._slots_on_card: dict[int, list[int]] = {}

    def verify_remembered(self) -> None:
        self._refine([*self.completed_cards, *CARD_QUEUE.drain(self.thread)])
        for slots in self._slots_on_card.values():
            if not all(map(self.is_remembered, slots)):
                raise Crash("a pointer from an old object to another region is in no remembered set")

    def pause(self, phase: str, selection: int, roots: Roots) -> None:
        self._drain_satb()
        if phase == "remarked":
            self._find_dead_referents()
            self._process_references(self._take_discovered(EVERY_OBJECT))
            self.dead = set()
            self._end_marking()
            self._verify_heap(roots.oops)
        else:
            self._evacuate(selection, roots)
        self._rebuild_remembered_set()
        self.heap.retire_tlab(self.view)
        if phase == "marking" and not self.marking:
            self._start_marking()
            self._arm_nmethods()
            self._fix_roots(roots, self.fix_root)
        self.thread[SATB_ACTIVE >> 3] = self.marking

    def work(self, selection: int) -> None:
        self._refine(self.completed_cards)
        if self.marking:
            self._mark_some(selection)

    def fix_root(self, oop: int) -> int:
        self._keep_alive(oop)
        return oop

    def store_oop(self, slot: int, oop: int) -> None:
        super().store_oop(slot, oop)
        self.remembered[slot] = oop >> REGION_SHIFT

    def write_ref_field_post_entry(self, card: int, thread: int) -> None:
        self.completed_cards += (*CARD_QUEUE.drain(self.thread), card)

    def is_remembered(self, slot: int) -> bool:
        """Says whether the slot is remembered, or has no need to be."""
        offset, region = slot << self.heap.slot_shift, self.heap.oop_in(slot) >> REGION_SHIFT
        own_region = self.view + offset >> REGION_SHIFT
        return offset >= SURVIVOR_START or region in (0, own_region, self.remembered.get(slot))

    def awaits_refinement(self, slot: int) -> bool:
        card = slot << self.heap.slot_shift >> CARD_SHIFT
        queued = (*self.completed_cards, *CARD_QUEUE.words(self.thread))
        return self.heap.side_table[card] == DIRTY and _FIRST_CARD + card in queued

    def _refine(self, cards: list[int]) -> None:
        heap, self.completed_cards = self.heap, []
        for card in (address - _FIRST_CARD for address in cards):
            if not 0 <= card < _OLD_CARDS:
                raise Crash(f"the dirty card queue holds {_FIRST_CARD + card:#x}, which is no old card")
            if heap.side_table[card] == DIRTY:
                heap.side_table[card] = CLEAN
                self._remember(self._slots_on_card.get(card, ()))
                self.counts["cards_refined"] += 1

    def _remember(self, slots: Iterable[int]) -> None:
        self.remembered |= {slot: self.heap.oop_in(slot) >> REGION_SHIFT for slot in slots}

    def _old_slots(self) -> list[int]:
        return [slot for offset in self.heap.cells if offset < SURVIVOR_START for slot in self.heap.slots_of(offset)]

    def _rebuild_remembered_set(self) -> None:
        slots, shift = self._old_slots(), CARD_SHIFT - self.heap.slot_shift
        self.remembered, self._slots_on_card = {}, defaultdict(list)
        self._remember(slots)
        for slot in slots:
            self._slots_on_card[slot >> shift].append(slot)

    def _live_young(self, roots: Roots) -> list[int]:
        """Referents count as strong here. So does what marking has yet to scan."""
        heap, view, live = self.heap, self.view, dict[int, None]()
        pending = [self.mirror, *roots.oops, *map(heap.oop_in, self._old_slots())]
        pending += [view + offset for offset in self.gray]
        while pending:
            offset = pending.pop() - view
            if offset >= SURVIVOR_START and offset not in live:
                live[offset] = None
                first = offset >> heap.slot_shift
                pending += [heap.oop_in(first + slot) for slot in heap.cell(offset).oop_slots]
        return sorted(live)

    def _evacuate(self, selection: int, roots: Roots) -> None:
        """Selected young objects are promoted, and the others survive as young."""
        heap, view, cells = self.heap, self.view, self.heap.cells
        old = [o for o in cells if o < SURVIVOR_START and cells[o].is_in(selection)] if self.phase == "remarked" else []
        vacated = [*old, *(offset for offset in cells if offset >= SURVIVOR_START)]
        moved = {
            offset: heap.copy(offset, heap.old if cells[offset].is_in(selection) else heap.survivors)
            for offset in (*old, *self._live_young(roots))
        }
        if self.marking:
            black = {copy for offset, copy in moved.items() if not self.needs_marking(offset)}
            self.marked = self.marked.difference(vacated) | black
            self.gray = [moved.get(offset, offset) for offset in self.gray]
            self.discovered = [moved.get(o, o) for o in self.discovered if o in moved or o < SURVIVOR_START]
        for offset in vacated:
            heap.free(offset)

        def forwarded(oop: int) -> int:
            return view + moved[oop - view] if oop - view in moved else oop

        for offset in cells:
            for slot in heap.slots_of(offset):
                heap.put(slot, forwarded(heap.oop_in(slot)))
        self.mirror, roots.oops[:] = forwarded(self.mirror), fixed(roots.oops, forwarded)
        for code in self.code:
            code.oops, code.patched = fixed(code.oops, forwarded), True
        self.counts.update(collections=1, objects_moved=len(moved), objects_freed=len(vacated) - len(moved))
        self._verify_heap(roots.oops)
