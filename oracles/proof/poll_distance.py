"""The `poll-distance` rule: every cycle polls, or is bounded by the budget, or is shown to exceed it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from ...model.nmethod import Routine
from ...model.nmethod.flow import Flow
from ...model.nmethod.locations import R12
from . import terms as t
from .executor import Edge, Executor, Exit
from .intrinsics import body_of, intrinsic_beside, intrinsic_of, is_in_one_piece
from .invariants import Proposal
from .loop_bounds import LoopBounds, stride_of
from .refutation import MAX_EFFORT, Edges, PathSearch
from .solver import entails, evaluate, find_model
from .state import UNDEFINED, Kind, State, Value
from .terms import Term
from .verdict import Result, Verdict

MAX_CYCLES, MAX_SAMPLES, MAX_CYCLE_STEPS = 3, 8, 2000
_OSR_START = 1 << 17  # The interpreter does not count far, so a counter that it hands over is taken to be less.
MAX_UNROLLED = 32  # the greatest budget for which trips are also followed one by one


def judge_poll_distance(executor: Executor, proposal: Proposal) -> Result:
    flow, nmethod = executor.flow, executor.nmethod
    bounds = LoopBounds(executor.axioms, proposal)
    back_edges = [exit_.edge for exits in bounds.backward.values() for exit_ in exits]
    excused: dict[Edge, str] = {}
    for exit_ in (exit_ for exits in bounds.backward.values() for exit_ in exits if not exit_.polled):
        source, header = exit_.edge.source, exit_.edge.target
        if flow.is_cas_retry(source, header) and entails(exit_.state.assumptions, t.negation(exit_.cas_succeeds)):
            excused[exit_.edge] = f"the CAS retry loop at {nmethod.describe(header)}"
        elif nmethod.by_c2 and (intrinsic := intrinsic_of(flow, body_of(flow, source, header))):
            excused[exit_.edge] = f"the loop of {intrinsic} at {nmethod.describe(header)}"
    exempt = tuple(sorted(set(excused.values())))
    position = {pc: number for number, pc in enumerate(proposal)}

    def unpolled(header: int, exit_: Exit) -> bool:
        return not exit_.polled and exit_.edge not in excused and position[exit_.edge.target] >= position[header]

    def surely_unpolled(header: int, exit_: Exit) -> bool:
        return unpolled(header, exit_) and not exit_.may_have_polled

    # A cycle is charged to the first of its joins.
    suspects = [h for h in list(bounds.backward) if h in _reached(proposal, h, partial(unpolled, h))]
    reducible = not suspects or all(
        edge.target in (nmethod.entry, edge.segment)
        or edge.segment not in _reached(proposal, nmethod.entry, partial(_avoids, edge.target))
        for edge in back_edges
    )
    result = Result(Verdict.PROVED, exempt=exempt)
    search, searches = PathSearch(executor, proposal), 0
    for header in suspects:
        if reducible and bounds.is_bounded(header, nmethod.poll_budget):
            continue
        searches += 1
        search.allow(MAX_EFFORT // searches)  # each loop gets a chance, but the sum grows slowly
        usable = partial(surely_unpolled, header)
        cycles = list(islice(_cycles(search, header, usable), MAX_CYCLES))
        if found := search.find(header, partial(_exceeds_budget, search, cycles, usable)):
            what = f"the loop at {nmethod.describe(header)} can exceed its poll budget of {nmethod.poll_budget}"
            way = tuple(edge.source for edge in found[0])
            return Result(Verdict.REFUTED, what + found[1], header, way, story=_story(flow, cycles[0][-1]))
        result = Result(Verdict.UNKNOWN, "no bound was found for a loop without a poll", header)
    return result


def _story(flow: Flow, back_edge: Edge) -> tuple[tuple[int, str], ...]:
    header, nmethod = back_edge.target, flow.nmethod
    body = sorted(body_of(flow, back_edge.source, header))
    calls = [pc for pc in body if flow.routine(flow.instructions[pc]) is Routine.JAVA]
    stops = calls or [pc for pc in body if pc in nmethod.polls]
    return (
        (header, "the loop begins"),
        *((pc, f"it has a {'call' if calls else 'poll'} here, but not on every path") for pc in stops[:1]),
        (back_edge.source, "it goes round with no poll on the way"),
    )


def _avoids(pc: int, exit_: Exit) -> bool:
    return exit_.edge.target != pc


def _reached(proposal: Proposal, start: int, usable: Callable[[Exit], bool]) -> set[int]:
    reached, pending = set(), [start]
    while pending:
        for exit_ in filter(usable, proposal[pending.pop()][1].exits):
            if exit_.edge.target not in reached:
                reached.add(exit_.edge.target)
                pending.append(exit_.edge.target)
    return reached


def _cycles(search: PathSearch, header: int, usable: Callable[[Exit], bool]) -> Iterator[Edges]:
    """The shortest first."""
    distance = search.distances(header, usable)
    pending: list[Edges] = [()]
    for _ in range(MAX_CYCLE_STEPS):
        if not pending:
            return
        edges = pending.pop()
        if edges and edges[-1].target == header:
            yield edges
            continue
        unvisited = distance.keys() - {edge.target for edge in edges}
        exits = search.proposal[edges[-1].target if edges else header][1].exits
        onward = [exit_.edge for exit_ in exits if usable(exit_) and exit_.edge.target in unvisited]
        pending += [(*edges, edge) for edge in sorted(onward, key=lambda edge: -distance[edge.target])]


def _exceeds_budget(
    search: PathSearch, cycles: list[Edges], unpolled: Callable[[Exit], bool], entry: State, from_entry: bool
) -> str | None:
    """Says how the loop can run too long from this state at its header, if it can."""
    budget = search.executor.nmethod.poll_budget
    for cycle in cycles:
        if how := _repeats(search, cycle, budget, entry):
            return how
    if cycles and budget <= MAX_UNROLLED and not search.executor.nmethod.by_c2:
        if find_model(entry.assumptions) is None:  # `explore` checks only the conditions that it adds
            return None
        header = cycles[0][0].segment
        trips = search.explore(header, entry, header, unpolled)
        if any(sum(edge.target == header for edge in edges) >= budget for edges, _ in islice(trips, 4 * budget)):
            return ", on a path that was followed trip by trip"
    return None


def _is_surely_javas(flow: Flow, cycle: Edges, counter_widths: set[int]) -> bool:
    """And not an intrinsic that we do not know."""
    body = body_of(flow, cycle[-1].source, cycle[-1].target)
    return not is_in_one_piece(flow, body) or (counter_widths == {32} and not intrinsic_beside(flow, body))


def _repeats(search: PathSearch, cycle: Edges, budget: int, entry: State) -> str | None:
    """Whether the cycle can be taken `budget` times running. What it loads may differ from trip to trip."""
    general, nmethod = entry.copy(), search.executor.nmethod
    fixed = None if nmethod.heap_base is None else R12
    numbers = {
        place: t.variable()
        for place, value in entry.values.items()
        if value.kind in (Kind.DATA, Kind.UNTYPED) and not isinstance(place, str) and place != fixed
    }
    general.values.update({place: Value(bits) for place, bits in numbers.items()})
    loop_start = t.now()
    after = search.follow(general, cycle)
    if after is None:
        return None
    trip = t.variable(32)
    at_trip: dict[Term, Term] = {}
    counters: dict[Term, tuple[Term, int]] = {}
    for place, before in numbers.items():
        first, bits = entry.values[place].bits, after.values.get(place, Value(t.ZERO)).bits
        if t.low(bits, 32) is t.low(before, 32):
            at_trip[before] = first
        elif counter := stride_of(before, bits):
            width, stride = counter
            gone = t.binary("bvmul", t.extend(trip, width), t.constant(stride, width))
            at_trip[before] = t.extend(t.binary("bvadd", t.low(first, width), gone))
            counters[before] = t.low(first, width), stride
    # A number that is computed from those lags one trip behind them.
    before_trip = {before: t.substitute(now, {trip: t.plus(trip, -1)}) for before, now in at_trip.items()}
    for place, before in numbers.items():
        later = after.values.get(place, UNDEFINED)
        if before not in at_trip and later.kind is Kind.DATA and later.bits.variables <= before_trip.keys():
            at_trip[before] = t.choice(t.is_zero(trip), entry.values[place].bits, t.substitute(later.bits, before_trip))
    tests = list(islice(after.assumptions, after.assumptions.depth - entry.assumptions.depth))
    tested = frozenset().union(*(test.variables for test in tests))
    if not tested.isdisjoint(set(numbers.values()) - at_trip.keys()):
        return None  # it depends on a number that changes in some other way
    counted = [counters[before] for before in counters if before in tested]
    if nmethod.by_c2 and not _is_surely_javas(search.executor.flow, cycle, {first.width for first, _ in counted}):
        return None
    pointers = ((value, after.values.get(place, value)) for place, value in entry.values.items() if value.base)
    if any(t.difference(later.bits, value.bits) for value, later in pointers):
        return None  # it steps through an object
    tests = [t.substitute(test, at_trip) for test in tests]
    if any(trip in test.variables and any(v.op == t.UNMODELLED for v in test.variables) for test in tests):
        return None
    repeated = t.all_of(*(test for test in tests if all(v is trip or v.serial < loop_start for v in test.variables)))

    def on(number: int, test: Term) -> Term:
        return t.substitute(test, {trip: t.constant(number, 32)})

    conditions = [*entry.assumptions, *(on(0, test) for test in tests), on(budget - 1, repeated)]
    if nmethod.is_osr and nmethod.by_c2:
        conditions += (
            t.less(t.plus(first, _OSR_START), t.constant(2 * _OSR_START, first.width), sign=False)
            for first, _ in counted
        )
    for _ in range(MAX_SAMPLES):
        model = find_model(conditions)
        if model is None:
            return None
        values = {v: t.constant(model.get(v, 0), v.width) for v in repeated.variables - {trip}}
        fails = t.all_of(t.less(trip, t.constant(budget, 32), sign=False), t.negation(t.substitute(repeated, values)))
        early_exit = find_model([fails])
        if early_exit is None:
            hows = (f", with its counter going from {evaluate(first, model)} in steps of {by}" for first, by in counted)
            return next(hows, ", as nothing in it counts its trips")
        conditions.append(on(early_exit[trip], repeated))
    return None
