"""What every collector does, and what the machine may ask of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from ..memory import Crash
from ..nmethod import Routine, ThreadLayout
from .heap import OFFSET_MASK, Heap

EVERY_OBJECT = 0xFF  # a selection has a bit for each identity modulo 8


@dataclass(eq=False, slots=True)
class CodeRoots:
    """The collector's view of an nmethod. It is armed while `guard` differs from the epoch."""

    oops: list[int]
    guard: int
    patched: bool = True  # the machine has yet to write these to the instruction stream


@dataclass(slots=True)
class Roots:
    """What a stopped thread holds. A pause updates both in place."""

    oops: list[int]
    on_stack: Sequence[CodeRoots] = field(default_factory=list)


class Collector:
    name: ClassVar[str]
    thread_layout: ClassVar[ThreadLayout]
    object_prefix: ClassVar[int] = 0
    views: ClassVar[tuple[int, ...]]  # where the heap is mapped; objects start out in the first
    # phase -> the phases that a pause may lead to. The first key is the initial phase.
    transitions: ClassVar[Mapping[str, tuple[str, ...]]]

    def __init__(self, heap: Heap) -> None:
        self.heap, self.words, self.thread = heap, heap.words, heap.thread
        self.phase = next(iter(self.transitions))
        self.view = self.views[0]  # added to an offset, it makes a good oop
        self.epoch = 0
        self.mirror = 0
        self.code: list[CodeRoots] = []
        self.counts: Counter[str] = Counter()
        self.marked: set[int] = set()
        self.gray: list[int] = []
        self.top_at_mark_start = 0  # objects from here up are live without being marked
        heap.retire_tlab(self.view)

    # The collector's own part.

    def pause(self, phase: str, selection: int, roots: Roots) -> None:
        """Finishes the current phase's work and enters `phase`. Only selected objects will move."""
        raise NotImplementedError

    def work(self, selection: int) -> None:
        """What GC threads may do between any two instructions, to the selected objects."""
        raise NotImplementedError

    def slow_path(self, routine: Routine, first: int, second: int) -> int:
        raise NotImplementedError

    def fix_root(self, oop: int) -> int:
        """Brings a root up to date with the current phase."""
        raise NotImplementedError

    def load_oop(self, word: int) -> int:
        """The runtime's barriered load. The result is safe to write through, and to compare."""
        raise NotImplementedError

    def store_oop(self, word: int, oop: int) -> None:
        self.words[word] = oop

    def initialize(self, offset: int) -> None:
        """Completes an object that the runtime has allocated."""

    def identity(self, oop: int) -> int | None:
        """Which object an oop from the heap means, barriered or not. Asking changes nothing."""
        cell = self.heap.find(oop & OFFSET_MASK)
        return cell.identity if cell else None

    def _scan(self, offset: int) -> None:
        """Marks what the object refers to."""
        raise NotImplementedError

    # Shared by all.

    def is_valid(self, oop: int) -> bool:
        """Whether a stopped thread may hold this."""
        offset = oop - self.view
        return oop == 0 or offset in self.heap.cells or self.heap.find(offset) is not None

    def advance(self, phase: str | None, selection: int, roots: Roots) -> None:
        """Takes the fewest pauses, at least one, that lead to `phase`. None stands for the usual next one."""
        self.heap.discover()
        for step in self._route(phase or self.transitions[self.phase][0]):
            self.pause(step, selection, roots)
            self.phase = step
            self.counts["pauses"] += 1

    def _route(self, goal: str) -> tuple[str, ...]:
        routes: list[tuple[str, ...]] = [(phase,) for phase in self.transitions[self.phase]]
        for route in routes:
            if route[-1] == goal:
                return route
            routes += [(*route, phase) for phase in self.transitions[route[-1]] if phase not in route]
        raise ValueError(f"{self.name} has no phase '{goal}'")

    def heal_nmethod(self, code: CodeRoots) -> None:
        """The entry barrier. Disarming comes last."""
        if code.guard != self.epoch:
            code.oops = _fixed(code.oops, self.fix_root)
            code.guard, code.patched = self.epoch, True

    def heal_nmethods(self, selection: int = EVERY_OBJECT) -> None:
        for number, code in enumerate(self.code):
            if code.guard != self.epoch and selection >> (number & 7) & 1:
                self.heal_nmethod(code)

    def _fix_roots(self, roots: Roots, fix: Callable[[int], int]) -> None:
        """Returning into a frame passes no guard, so the pause heals the nmethods on the stack."""
        self.mirror = fix(self.mirror)
        roots.oops[:] = _fixed(roots.oops, fix)
        for code in roots.on_stack:
            self.heal_nmethod(code)

    def _start_marking(self) -> None:
        self.marked, self.gray, self.top_at_mark_start = set(), [], self.heap.top
        self.counts["collections"] += 1

    def _mark(self, offset: int) -> None:
        if offset not in self.marked and offset < self.top_at_mark_start:
            self.marked.add(offset)
            self.gray.append(offset)

    def _mark_some(self, selection: int) -> None:
        waiting, self.gray = self.gray, []
        for offset in waiting:
            if self.heap.cell(offset).is_in(selection):
                self._scan(offset)
            else:
                self.gray.append(offset)

    def _finish_marking(self) -> None:
        while self.gray:
            self._scan(self.gray.pop())

    def _free_unmarked(self) -> None:
        for offset in [o for o in self.heap.cells if o < self.top_at_mark_start and o not in self.marked]:
            self.heap.free(offset)
            self.counts["objects_freed"] += 1

    def _select_marked(self, selection: int) -> set[int]:
        cells = self.heap.cells
        return {offset for offset in self.marked if cells[offset].is_in(selection)}

    def _verify_heap(self, roots: Iterable[int]) -> None:
        """For the moments when every slot of every remaining object must hold a good oop."""
        words, cells, view = self.words, self.heap.cells, self.view
        oops = [words[(offset >> 3) + slot] for offset, cell in cells.items() for slot in cell.oop_slots]
        for oop in (*oops, *roots):
            if oop and oop - view not in cells:
                raise Crash(f"verifying the heap after phase '{self.phase}' found the dangling oop {oop:#x}")


def _fixed(oops: list[int], fix: Callable[[int], int]) -> list[int]:
    fixed = {oop: fix(oop) for oop in dict.fromkeys(oops)}
    return [*map(fixed.__getitem__, oops)]
