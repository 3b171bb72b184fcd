"""Plays a schedule: lets the collector act on a stopped thread, or between two instructions."""

from __future__ import annotations

from collections import defaultdict

from ..collectors.collector import Collector, Roots
from ..collectors.heap import OFFSET_MASK
from ..memory import POISON, STACK_TOP, WORD_MASK, Crash
from ..nmethod.locations import RSP, XMM0
from .machine import Machine
from .observer import Observer
from .schedule import ANY_SITE, DEOPTIMIZE, DEOPTIMIZE_CALLERS, EVERY_VISIT, NEXT_PHASE, START, WORK, Event, Schedule
from .thread import JavaThread, StackRoots

_VIEW = WORD_MASK ^ OFFSET_MASK


class Safepoints:
    def __init__(
        self, machine: Machine, thread: JavaThread, collector: Collector, schedule: Schedule, observer: Observer | None
    ) -> None:
        self.thread, self.collector, self.observer = thread, collector, observer
        self.visits: defaultdict[int, int] = defaultdict(int)  # site -> stops there
        self._at_site: defaultdict[int, list[Event]] = defaultdict(list)
        self._at_pc: defaultdict[int | None, list[Event]] = defaultdict(list)
        self._executions: defaultdict[int, int] = defaultdict(int)
        for event in schedule:
            if event.instruction is None:
                self._at_site[event.site].append(event)
            else:
                self._at_pc[machine.anchors.get(event)].append(event)

    def between_instructions(self, pc: int) -> None:
        if pc in self._at_pc:
            self._executions[pc] += 1
            for event in self._at_pc[pc]:
                if event.visit in (EVERY_VISIT, self._executions[pc]):
                    self.collector.work(event.selection)
                    self._report(event)

    def stop(self, site: int, roots: StackRoots, can_deoptimize: bool = True) -> bool:
        """Returns whether the frame that stopped must deoptimize now. Without one, all frames are callers."""
        if self.observer:
            self.observer.stopped(roots)
        oops = self.thread.read_all(roots.oops)
        for oop in set(oops):
            if not self.collector.is_valid(oop):
                raise Crash(f"a root holds {oop:#x}, which is no valid oop")
        self.visits[site] += 1
        self.visits[ANY_SITE] += site != START
        due = self._due(site) if site in self._at_site else []
        if ANY_SITE in self._at_site and site != START:
            due += self._due(ANY_SITE)
        if not due:
            return False
        moved = Roots(oops, [self.thread.code.roots[frame.nmethod.base] for frame in roots.frames])
        for event in due:
            if event.action == WORK:
                self.collector.work(event.selection)
                self.collector.heal_nmethods(event.selection)
            elif event.action == DEOPTIMIZE_CALLERS:
                for frame in roots.frames[can_deoptimize:]:
                    self.thread.deoptimize_on_return(frame)
            elif event.action != DEOPTIMIZE:
                self.collector.advance(None if event.action == NEXT_PHASE else event.action, event.selection, moved)
            self._report(event)
        self._update(roots, oops)
        self.thread.code.write_patches()
        return can_deoptimize and any(event.action == DEOPTIMIZE for event in due)

    def _due(self, site: int) -> list[Event]:
        return [event for event in self._at_site[site] if event.visit in (EVERY_VISIT, self.visits[site])]

    def _report(self, event: Event) -> None:
        if self.observer:
            self.observer.happened(event)

    def _update(self, roots: StackRoots, oops: list[int]) -> None:
        thread = self.thread
        # Bases are shared, so every offset is taken before any base moves.
        offsets = [thread.read(derived) - thread.read(base) for derived, base in roots.derived]
        if not self.observer:
            self._poison_oop_copies()
        thread.write_all(roots.oops, oops)
        for (derived, base), offset in zip(roots.derived, offsets, strict=True):
            thread.write(derived, thread.read(base) + offset & WORD_MASK)

    def _poison_oop_copies(self) -> None:
        """By looks alone, which a long may share. The traced replay knows better, and has the last word."""
        thread, views = self.thread, self.collector.views
        depth = max(8, STACK_TOP - thread.registers[RSP]) >> 3
        for words in (thread.registers[:XMM0], thread.stack[-depth:]):
            for index in [index for index, value in enumerate(words.tolist()) if value & _VIEW in views]:
                words[index] = POISON
