"""Passes over the schedule and the build options."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...model.collectors.collector import EVERY_OBJECT
from ...model.compiler.options import Optimization, Options
from ...model.compiler.pipeline import SWITCHES
from ...model.machine.schedule import ANY_SITE, EVERY_VISIT, START
from ..cases.case import Case, standard_schedules


def standard_schedule(case: Case) -> Iterator[Case]:
    for schedule in [(), *standard_schedules(case.collector)]:
        yield replace(case, schedule=schedule)


def fewer_events(case: Case) -> Iterator[Case]:
    events = case.schedule or ()
    for at in range(len(events)):
        yield replace(case, schedule=events[:at] + events[at + 1 :])


def plainer_events(case: Case) -> Iterator[Case]:
    events = case.schedule or ()
    for at, event in enumerate(events):
        plainer = [event._replace(selection=EVERY_OBJECT)]
        if event.site != START:
            plainer += [
                event._replace(site=START, visit=1, instruction=None),
                event._replace(site=ANY_SITE, visit=EVERY_VISIT, instruction=None),
                event._replace(site=ANY_SITE, visit=1, instruction=None),
                event._replace(visit=EVERY_VISIT),
            ]
        for other in plainer:
            yield replace(case, schedule=(*events[:at], other, *events[at + 1 :]))


def plainer_options(case: Case) -> Iterator[Case]:
    options, usual = case.options, Options()
    plainer = [replace(options, optimizations=options.optimizations - {switch}) for switch in SWITCHES]
    plainer += [
        replace(options, registers=usual.registers),
        replace(options, scheduling_seed=usual.scheduling_seed),
        replace(options, strip_length=usual.strip_length, short_loop=usual.short_loop),
        replace(options, short_loop=options.strip_length // 10),
        replace(options, max_unroll=2 if Optimization.UNROLLING in options else usual.max_unroll),
    ]
    return (replace(case, options=other) for other in plainer)
