"""Shows that a loop for which no bound was found can really go past its poll budget."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from ..core.state import State
from ..core.values import UNDEFINED, Kind, Value
from ..loops.bounds import stride_of
from ..loops.intrinsics import body_of, intrinsic_beside, is_in_one_piece
from ..loops.poll_distance import UnpolledLoops
from ..runtime.executor import Edge, Executor, Exit
from ..smt import terms as t
from ..smt.solver import evaluate, find_model
from ..smt.terms import Term
from .exact import ExactExecutor
from .paths import MAX_EFFORT, Edges, PathSearch

MAX_CYCLES, MAX_SAMPLES, MAX_CYCLE_STEPS = 3, 8, 2000
_MOST_WORK = 1_200_000  # in Z3's units; its queries here multiply and need models, so each unit takes long
_OSR_START = 1 << 17  # The interpreter does not count far, so a counter that it hands over is taken to be less.
MAX_UNROLLED = 32  # the greatest budget for which trips are also followed one by one


class LongLoop(NamedTuple):
    way_in: Edges
    back_edge: Edge
    overrun: Overrun


class Overrun(NamedTuple):
    """How a loop comes to take that many trips. With no counter, nothing in it counts them."""

    counter: tuple[int, int] | None = None  # its start and its stride
    was_followed: bool = False  # trip by trip


def find_long_loop(loops: UnpolledLoops, headers: Sequence[int]) -> LongLoop | None:
    search = PathSearch(ExactExecutor(loops.executor, {}), loops.proposal, _MOST_WORK)
    for number, header in enumerate(headers, 1):
        if search.is_spent():
            break
        search.allow(MAX_EFFORT // number)  # Each loop gets a chance, but the sum grows slowly.
        usable = partial(_surely_goes_on_unpolled, loops, header)
        cycles = list(islice(_cycles(search, header, usable), MAX_CYCLES))
        if found := search.find(header, partial(_exceeds_budget, search, cycles, usable)):
            return LongLoop(found[0], cycles[0][-1], found[1])
    return None


def _surely_goes_on_unpolled(loops: UnpolledLoops, header: int, exit_: Exit) -> bool:
    return loops.goes_on_unpolled(header, exit_) and not exit_.may_have_polled


def _cycles(search: PathSearch, header: int, usable: Callable[[Exit], bool]) -> Iterator[Edges]:
    """Yields the cycles through the header, the shortest first."""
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
) -> Overrun | None:
    """Says how the loop can run too long from this state at its header, if it can."""
    budget = search.executor.nmethod.poll_budget
    for cycle in cycles:
        if search.is_spent():
            return None
        if how := _repeats(search, cycle, budget, entry):
            return how
    if cycles and budget <= MAX_UNROLLED and not search.executor.nmethod.capabilities.has_long_loops:
        if find_model(entry.assumptions) is None:  # `explore` checks only the conditions that it adds
            return None
        header = cycles[0][0].segment
        trips = search.explore(header, entry, header, unpolled)
        if any(sum(edge.target == header for edge in edges) >= budget for edges, _ in islice(trips, 4 * budget)):
            return Overrun(was_followed=True)
    return None


def _is_surely_javas(executor: Executor, cycle: Edges, counter_widths: set[int]) -> bool:
    """Says whether the loop is of the Java code, and cannot be an intrinsic that we do not know."""
    flow = executor.flow
    body = body_of(flow, cycle[-1].source, cycle[-1].target)
    return not is_in_one_piece(flow, body) or (counter_widths == {32} and not intrinsic_beside(executor, body))


def _repeats(search: PathSearch, cycle: Edges, budget: int, entry: State) -> Overrun | None:
    """Says whether the cycle can be taken `budget` times running. What it loads may differ from trip to trip."""
    general, nmethod = entry.copy(), search.executor.nmethod
    fixed = None if nmethod.heap_base is None else search.executor.cpu.heap_base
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
    widths = {first.width for first, _ in counted}
    if nmethod.capabilities.has_intrinsics and not _is_surely_javas(search.executor, cycle, widths):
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
    if nmethod.is_osr and nmethod.capabilities.has_long_loops:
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
            return Overrun(next(((evaluate(first, model), stride) for first, stride in counted), None))
        conditions.append(on(early_exit[trip], repeated))
    return None
