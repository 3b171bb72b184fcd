"""Turns a refutation of the model's code into a schedule, and tries it in the emulator.

Z3 chose a path, and the collector's state after each safepoint on it. The schedule brings about those states. The
run's input is the case's own, so it may take another path, and then nothing is seen.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, product

from ....model.collectors.collector import Collector
from ....model.machine.schedule import EVERY_VISIT, START, WORK, Event, Schedule
from ....model.nmethod import NMethod
from ....oracles.proof.core.verdict import Result
from ...findings.failure import Failure
from ...judging.harness import Harness

_TRIES = 24


def schedules_for(collector: type[Collector], nmethod: NMethod, refutation: Result) -> Iterator[Schedule]:
    """The model leaves some things open: which of several phases look alike, and how much is moved in each."""
    moments, visits = [], Counter[int]()
    for number, (pc, state) in enumerate(refutation.phases):
        site = nmethod.site_at(pc) if number else START
        visits[site] += 1
        phases = [phase for phase in collector.transitions if collector.thread_sees.get(phase, state) == state]
        moments.append([(site, visits[site], phase) for phase in phases or collector.transitions])
    for chosen in islice(product(*moments[-2:]), _TRIES // 3):
        events = [Event(*moment) for moment in (*(options[0] for options in moments[:-2]), *chosen)]
        yield tuple(events)
        yield tuple(step for event in events for step in (event, event._replace(action=WORK)))
        # The method may be called more than once, and the path may be that of any call.
        yield tuple(event if event.site == START else event._replace(visit=EVERY_VISIT) for event in events)


def replayed(
    harness: Harness, nmethods: Sequence[NMethod], nmethod: NMethod, refutation: Result
) -> tuple[Schedule, Failure] | None:
    """Returns the first schedule under which the emulator, too, sees this nmethod break a rule."""
    if not refutation.phases:
        return None
    for schedule in schedules_for(harness.parts.runtime, nmethod, refutation):
        failure = harness.trace(nmethods, schedule)[0]
        if failure and failure.method == nmethod.name:
            return schedule, failure
    return None
