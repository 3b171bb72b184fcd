"""A refutation, told step by step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .executor import Edge, Executor
from .path import Obligation
from .solver import Model, evaluate
from .state import EPOCH, Event, State, Value
from .verdict import Result, Verdict

_LONGEST = 10  # steps; a path may go round a loop many times


def refuted(executor: Executor, edges: Sequence[Edge], broken: Obligation, model: Model) -> Result:
    nmethod, events = executor.nmethod, list(_latest_first(broken.story))
    since = f" (since {nmethod.describe(broken.origin)})" if broken.origin > 0 else ""
    steps = [(event.pc, event.what) for event in events if event.origin == broken.origin and event.what]
    # In a loop, the same instruction has made other values before this one.
    made = next((index for index, (pc, _) in enumerate(steps) if pc == broken.origin), len(steps))
    steps = steps[: made + 1][::-1]
    last = [(broken.pc, broken.what)]
    story = steps[:1] + steps[1:][-_LONGEST:] + last if broken.origin else last + steps[-1:]
    return Result(
        Verdict.REFUTED,
        f"at {nmethod.describe(broken.pc)}, {broken.what}{since}",
        broken.pc,
        tuple(edge.source for edge in edges),
        story=tuple(dict.fromkeys(story)),
        phases=tuple((event.pc, _phase(executor, event, model)) for event in reversed(events) if event.epoch),
    )


def _latest_first(event: Event | None) -> Iterator[Event]:
    while event:
        yield event
        event = event.earlier


def _phase(executor: Executor, event: Event, model: Model) -> int | None:
    assert event.epoch
    phase = executor.axioms.phase(State({EPOCH: Value(event.epoch)}))
    return None if phase is None else evaluate(phase, model)
