"""A thread-local buffer that barriers fill from its end. The index counts bytes, and 0 means full."""

from __future__ import annotations

from typing import NamedTuple

from ..memory import THREAD_BASE, Crash

_ENTRIES = 3  # so few that enqueueing takes both of its paths


class ThreadQueue(NamedTuple):
    """Its fields are offsets in the thread."""

    index_field: int
    buffer_field: int
    storage: int
    entry_size: int = 8

    def reset(self, thread: memoryview) -> None:
        thread[self.buffer_field >> 3], thread[self.index_field >> 3] = (
            THREAD_BASE + self.storage,
            _ENTRIES * self.entry_size,
        )

    def words(self, thread: memoryview) -> list[int]:
        index, capacity = thread[self.index_field >> 3], _ENTRIES * self.entry_size
        if index > capacity or index % self.entry_size:
            raise Crash(f"the index of a barrier's queue is {index:#x}")
        return thread[self.storage + index >> 3 : self.storage + capacity >> 3].tolist()

    def drain(self, thread: memoryview) -> list[int]:
        words = self.words(thread)
        self.reset(thread)
        return words
