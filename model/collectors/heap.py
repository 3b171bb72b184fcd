"""Objects in emulated memory, and the shadow table that knows which is which.

An object is named by its offset in the heap. Copies go to the lower part; the mutator allocates
from the upper part, by bumping a pointer, so an offset also tells an object's age.
"""

from __future__ import annotations

from collections import defaultdict, deque
from typing import NamedTuple

from ..ir import program as ir
from ..memory import HEAP_SIZE, Crash, Memory, poison
from ..nmethod import Klass
from ..vm import TLAB_END, TLAB_TOP, UNLOCKED_MARK_WORD, Layout, object_size

OFFSET_MASK = HEAP_SIZE - 1
COPY_START, EDEN_START = 0x4_0000, 3 << 20
# Small, so that allocation takes both of its paths.
TLAB_SIZE = 160
# A freed cell stays poisoned until this many of its size are waiting. Then its address names a new object.
QUARANTINE = 12
# From here on cells are reused at once. That leaves room for two copies of all that a valid program allocates.
QUARANTINE_END = COPY_START + (512 << 10)


class Cell(NamedTuple):
    identity: int
    klass: Klass
    length: int
    size: int
    oop_slots: tuple[int, ...]  # in words from the object's start

    def is_in(self, selection: int) -> bool:
        return bool(selection >> (self.identity & 7) & 1)


class Heap:
    def __init__(self, memory: Memory, layout: Layout, prefix: int) -> None:
        self.bytes, self.words, self.thread = memory.heap, memory.heap_words, memory.thread_words
        self.prefix = prefix
        self.klasses = {klass.id: klass for klass in layout.klasses.values()}
        self.cells: dict[int, Cell] = {}
        self.identities = 0
        self._copy_top = COPY_START
        self._known_top = EDEN_START  # compiled code has allocated the objects above this
        self._freed: defaultdict[int, deque[int]] = defaultdict(deque)

    @property
    def top(self) -> int:
        return self.thread[TLAB_TOP >> 3] & OFFSET_MASK

    def snapshot(self) -> tuple[bytes, dict[int, Cell]]:
        return self.bytes[EDEN_START : self._known_top], self.cells

    def restore(self, contents: bytes, cells: dict[int, Cell]) -> None:
        self._known_top = EDEN_START + len(contents)
        self.bytes[EDEN_START : self._known_top] = contents
        self.cells, self.identities = dict(cells), len(cells)

    def retire_tlab(self, view: int) -> None:
        """Leaves the thread an empty buffer, whose addresses will be in the given view of the heap."""
        self.thread[TLAB_TOP >> 3] = self.thread[TLAB_END >> 3] = view + self._known_top

    def discover(self, up_to: int = HEAP_SIZE) -> None:
        """Enters inline allocations in the table. Between instructions the last may be only half built."""
        while self._known_top < self.top and self._known_top < up_to:
            offset = self._known_top + self.prefix
            header = self.words[(offset >> 3) + 1]
            klass = self.klasses.get(header & 0xFFFF_FFFF)
            length = header >> 32 if klass and klass.element else 0
            if klass is None or offset + object_size(klass, length) > self.top:
                raise Crash(f"the allocation buffer holds no well-formed object at offset {offset:#x}")
            self._enter(offset, klass, length)

    def find(self, offset: int) -> Cell | None:
        if offset not in self.cells and self._known_top <= offset < self.top:
            self.discover(offset + 1 - self.prefix)
        return self.cells.get(offset)

    def cell(self, offset: int) -> Cell:
        cell = self.cells.get(offset) or self.find(offset)
        if cell is None:
            raise Crash(f"the collector followed a pointer to offset {offset:#x}, where no object is")
        return cell

    def allocate(self, klass: Klass, length: int, view: int) -> int:
        """Makes a zeroed object, and gives the thread a fresh buffer of dirty memory after it."""
        self.discover()
        offset = self._known_top + self.prefix
        end = offset + object_size(klass, length)
        if length < 0 or end + TLAB_SIZE > HEAP_SIZE:
            raise Crash(f"cannot allocate a {klass.name} of length {length}")
        self.bytes[offset : end + TLAB_SIZE] = bytes(end - offset) + poison(TLAB_SIZE)
        self.words[offset >> 3] = UNLOCKED_MARK_WORD
        self.words[(offset >> 3) + 1] = length << 32 | klass.id
        self._enter(offset, klass, length)
        self.thread[TLAB_TOP >> 3], self.thread[TLAB_END >> 3] = view + end, view + end + TLAB_SIZE
        return offset

    def _enter(self, offset: int, klass: Klass, length: int) -> None:
        if klass.element:
            slots = tuple(range(2, 2 + length)) if ir.is_reference(klass.element) else ()
        else:
            slots = tuple(at >> 3 for at, type_ in klass.fields.items() if ir.is_reference(type_))
        size = object_size(klass, length)
        self.cells[offset] = Cell(self.identities, klass, length, size, slots)
        self.identities += 1
        self._known_top = offset + size

    def copy(self, offset: int) -> int:
        cell = self.cells[offset]
        freed = self._freed[cell.size]
        if len(freed) > (QUARANTINE if self._copy_top < QUARANTINE_END else 0):
            target = freed.popleft()
        else:
            target = self._copy_top + self.prefix
            self._copy_top = target + cell.size
            if self._copy_top > EDEN_START:
                raise Crash("the code has allocated far more than the program does")
        self.bytes.move(target, offset, cell.size)
        self.cells[target] = cell
        return target

    def free(self, offset: int) -> None:
        size = self.cells.pop(offset).size
        self.bytes[offset - self.prefix : offset + size] = poison(size + self.prefix)
        self._freed[size].append(offset)
