"""Pauses, and the frames that they leave for later.

Under ZGC a pause fixes only the top frame. The others are fixed by GC threads, before the next
pause, or when a return poll finds that the thread is about to return into one.
"""

from __future__ import annotations

from ..collectors.collector import Collector
from ..collectors.roots import Roots
from ..memory import STACK_TOP, WORD_MASK
from ..vm import POLLING_WORD
from .thread import JavaThread, StackRoots

_ARMED, _DISARMED = 1, WORD_MASK ^ 1


class StackWatermark:
    """Its methods update `oops`, which are the values of `roots`."""

    def __init__(self, thread: JavaThread, collector: Collector, stops_at_returns: bool) -> None:
        self.thread, self.collector, self.stops_at_returns = thread, collector, stops_at_returns
        self._move(StackRoots(), 0)

    def pause(self, phase: str, selection: int, roots: StackRoots, oops: list[int], handles: list[int]) -> None:
        collector, frames = self.collector, len(roots.frames)
        self.process(roots, oops, frames)
        eager = min(frames, 1) if collector.has_stack_watermark else frames
        end, epoch = roots.starts[eager], collector.epoch
        top = self._roots(oops[:end] + handles, roots, 0, eager)
        collector.step(phase, selection, top)
        oops[:end], handles[:] = top.oops[:end], top.oops[end:]
        if eager < frames and collector.epoch != epoch:
            self._move(roots, eager)

    def process(self, roots: StackRoots, oops: list[int], frames: int) -> None:
        """Makes sure of that many of the youngest frames."""
        if roots.processed < frames:
            start, end = roots.starts[roots.processed], roots.starts[frames]
            stale = self._roots(oops[start:end], roots, roots.processed, frames)
            self.collector.fix_frames(stale)
            oops[start:end] = stale.oops
            self.collector.counts["lazy_frames"] += frames - roots.processed
            self._move(roots, frames)

    def before_return(self, roots: StackRoots) -> None:
        """The youngest frame is about to run."""
        if roots.frames and not roots.processed:
            thread = self.thread
            oops, offsets = thread.read_roots(roots), thread.derived_offsets(roots)
            self.process(roots, oops, 1)
            thread.write_roots(roots, oops, offsets)
            thread.code.write_patches(self.collector)

    def _roots(self, oops: list[int], roots: StackRoots, first: int, end: int) -> Roots:
        return Roots(oops, [self.thread.code.roots[frame.nmethod.base] for frame in roots.frames[first:end]])

    def _move(self, roots: StackRoots, processed: int) -> None:
        roots.processed, is_done = processed, processed == len(roots.frames)
        mark = self.thread.watermark = STACK_TOP if is_done else roots.frames[processed].sp
        # A return poll is taken if rsp, which is 8 below the caller's frame, is above this word.
        self.thread.fields[POLLING_WORD >> 3] = _ARMED if self.stops_at_returns else _DISARMED if is_done else mark - 16
