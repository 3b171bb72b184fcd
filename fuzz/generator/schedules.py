"""Hostile schedules, aimed at the sites that the reference run visited."""

from __future__ import annotations

from collections import Counter

from ...model.collectors.collector import EVERY_OBJECT, Collector
from ...model.ir import program as ir
from ...model.machine import schedule as events
from ...model.machine.schedule import Event, Schedule
from .choices import Choices

_MOST_VISITS_FOR_EVERY = 4


class ScheduleGenerator:
    def __init__(self, program: ir.Program, visits: Counter[int], collector: type[Collector]) -> None:
        self.visits, self.phases = visits, tuple(collector.transitions)
        ran = [statement for statement in program.statements() if statement.site in visits]
        self.anywhere = [statement.site for statement in ran] or [events.ANY_SITE]
        self.safepoints = [statement.site for statement in ran if _may_stop(statement)] or [events.ANY_SITE]
        self.loops = [statement.site for statement in ran if isinstance(statement, ir.Loop)]
        # The last return stops too late to disturb any code, but a pause there verifies the heap.
        self.end = self.safepoints.pop() if len(self.safepoints) > 1 else events.ANY_SITE

    def generate(self, choices: Choices) -> Schedule:
        schedule = [Event(events.START, 1, choices.pick(self.phases), self._selection(choices))]
        for _ in range(choices.between(1, 3)):
            site, visit = self._moment(choices, self.safepoints)
            action = choices.pick(self.phases) if choices.chance(50) else events.NEXT_PHASE
            schedule.append(Event(site, visit, action, self._selection(choices)))
            if choices.chance(50):
                schedule.append(Event(site, visit, events.WORK, self._selection(choices)))
        for _ in range(choices.below(3)):
            site, visit = self._moment(choices, self.anywhere)
            schedule.append(Event(site, visit, events.WORK, self._selection(choices), choices.below(24)))
        if choices.chance(25):
            action = events.DEOPTIMIZE_CALLERS if choices.chance(30) else events.DEOPTIMIZE
            schedule.append(Event(*self._moment(choices, self.safepoints), action))
        elif self.loops and choices.chance(20):
            # A loop's poll is the safepoint that optimizations move, and move stores past. Strips are few.
            schedule.append(Event(choices.pick(self.loops), choices.pick((1, 1, 1, 2, 3)), events.DEOPTIMIZE))
        if self.end != events.ANY_SITE and choices.chance(50):
            schedule.append(Event(self.end, 1, events.NEXT_PHASE))
        return tuple(schedule)

    def _moment(self, choices: Choices, sites: list[int]) -> tuple[int, int]:
        site = choices.pick(sites)
        visits = max(1, self.visits[site])
        if 1 < visits <= _MOST_VISITS_FOR_EVERY and choices.chance(20):
            return site, events.EVERY_VISIT
        # Early visits are likelier, as a strip-mined loop stops on only some of its trips.
        return site, 1 + choices.below(1 + choices.below(visits))

    def _selection(self, choices: Choices) -> int:
        return choices.below(EVERY_OBJECT + 1) if choices.chance(35) else EVERY_OBJECT


def _may_stop(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Assign):
        return isinstance(statement.value, ir.New)
    return isinstance(statement, (ir.Poll, ir.Loop, ir.Return))
