"""Follows a case in the emulator: what the collector did, and the way of a bad oop from its load to its use."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ....oracles.trace.journal import Journal
from ...cases.case import Case
from ...cases.writer import format_event, site_labels, statements_by_site
from ...findings.failure import Failure
from ...judging.harness import Harness


class Happening(NamedTuple):
    place: str
    event: str
    phase: str  # after it


class Trace(NamedTuple):
    instructions: int
    timeline: list[Happening]
    trail: tuple[str, ...]
    failure: Failure | None


def trace_of(case: Case) -> Trace:
    """Traces the first schedule that fails, or else the last one."""
    harness = Harness(case.program, case.collector, case.fault)
    nmethods, sources = harness.compile(case.options).nmethods, statements_by_site(case.program)
    for schedule in case.schedules():
        failure, journal = harness.trace(nmethods, schedule, Journal)
        if failure:
            break
    assert isinstance(journal, Journal)
    labels, shadow = site_labels(replace(case, schedule=schedule)), journal.shadow

    def step(pc: int, what: str) -> str:
        source = sources.get(shadow.thread.code.at(pc).site_at(pc)) if pc else None
        return f"{shadow.describe(pc):<11} {what}" + (f"  [{source}]" if source else "")

    timeline = [Happening(shadow.describe(pc), format_event(event, labels), now) for pc, event, now in journal.history]
    return Trace(journal.instructions, timeline, tuple(step(pc, what) for _, pc, what in journal.trail()), failure)


def trail_of(case: Case) -> tuple[str, ...]:
    return trace_of(case).trail
