"""The emulated address space. Python and the emulated CPU share these buffers."""

from __future__ import annotations

import mmap

from .vm import CODE_SIZE

HEAP_SIZE = 4 << 20
STACK_BASE, STACK_SIZE = 0x7F00_2000_0000, 4 << 20
STACK_TOP = STACK_BASE + STACK_SIZE
THREAD_BASE, THREAD_SIZE = 0x7F00_3000_0000, 0x1000
ARMED_POLLING_PAGE = 0x7F00_4000_0000  # never mapped
PAGE_SIZE = 0x1000

POISON = 0xBAAD_BABE_BAAD_BAB8
WORD_MASK = (1 << 64) - 1


class Crash(Exception):
    """The VM cannot go on: the compiled code has faulted, run away, or handed it garbage."""


class Memory:
    def __init__(self) -> None:
        self.heap = mmap.mmap(-1, HEAP_SIZE)
        self.stack = mmap.mmap(-1, STACK_SIZE)
        self.thread = mmap.mmap(-1, THREAD_SIZE)
        self.code = mmap.mmap(-1, CODE_SIZE)
        self.heap_words = memoryview(self.heap).cast("Q")
        self.stack_words = memoryview(self.stack).cast("Q")
        self.thread_words = memoryview(self.thread).cast("Q")


def poison(size: int) -> bytes:
    return POISON.to_bytes(8, "little") * (size >> 3)
