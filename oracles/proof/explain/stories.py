"""A refutation, told step by step."""

from __future__ import annotations

from collections.abc import Iterator

from ....model.nmethod import Routine
from ....model.nmethod.flow import Flow
from ..core.state import EPOCH, State
from ..core.values import Value
from ..core.verdict import Refutation
from ..core.violations import Violation
from ..loops.intrinsics import body_of
from ..runtime.executor import Edge, Executor
from ..search.counterexamples import Counterexample
from ..search.exact import Event
from ..search.long_loops import LongLoop
from ..smt.solver import Model, evaluate

_LONGEST = 10  # steps; a path may go round a loop many times


def tell_counterexample(executor: Executor, counterexample: Counterexample) -> Refutation:
    edges, broken, model = counterexample
    nmethod, events = executor.nmethod, list(_latest_first(broken.story))
    since = f" (since {nmethod.describe(broken.origin)})" if broken.origin > 0 else ""
    steps = [(event.pc, event.what) for event in events if event.origin == broken.origin and event.what]
    # In a loop, the same instruction has made other values before this one.
    made = next((index for index, (pc, _) in enumerate(steps) if pc == broken.origin), len(steps))
    steps = steps[: made + 1][::-1]
    last = [(broken.pc, str(broken.violation))]
    story = steps[:1] + steps[1:][-_LONGEST:] + last if broken.origin else last + steps[-1:]
    return Refutation(
        broken.violation,
        f"at {nmethod.describe(broken.pc)}, {broken.violation}{since}",
        broken.pc,
        tuple(edge.source for edge in edges),
        story=tuple(dict.fromkeys(story)),
        phases=tuple((event.pc, _phase(executor, event, model)) for event in reversed(events) if event.epoch),
    )


def tell_long_loop(flow: Flow, loop: LongLoop) -> Refutation:
    nmethod, header, overrun = flow.nmethod, loop.back_edge.target, loop.overrun
    # A loop that has no counter is another kind of mistake than one whose counter goes too far.
    kind = numbers = ""
    if overrun.counter:
        numbers = ", with its counter going from {} in steps of {}".format(*overrun.counter)
    elif overrun.was_followed:
        kind = ", on a path that was followed trip by trip"
    else:
        kind = ", as nothing in it counts its trips"
    reason = (
        f"the loop at {nmethod.describe(header)} can exceed its poll budget of {nmethod.poll_budget}{kind}{numbers}"
    )
    violation, way = Violation(f"the loop can exceed its poll budget{kind}"), tuple(e.source for e in loop.way_in)
    return Refutation(violation, reason, header, way, _story_of_loop(flow, loop.back_edge))


def _story_of_loop(flow: Flow, back_edge: Edge) -> tuple[tuple[int, str], ...]:
    header, nmethod = back_edge.target, flow.nmethod
    body = sorted(body_of(flow, back_edge.source, header))
    calls = [pc for pc in body if flow.routine(flow.instructions[pc]) is Routine.JAVA]
    stops = calls or [pc for pc in body if pc in nmethod.polls]
    return (
        (header, "the loop begins"),
        *((pc, f"it has a {'call' if calls else 'poll'} here, but not on every path") for pc in stops[:1]),
        (back_edge.source, "it goes round with no poll on the way"),
    )


def _latest_first(event: Event | None) -> Iterator[Event]:
    while event:
        yield event
        event = event.earlier


def _phase(executor: Executor, event: Event, model: Model) -> int | None:
    assert event.epoch
    phase = executor.axioms.phase(State({EPOCH: Value(event.epoch)}))
    return None if phase is None else evaluate(phase, model)
