"""Counted loops in several shapes. Each ends by construction."""

from __future__ import annotations

from collections.abc import Sequence

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, NEGATED
from ..core.blocks import nested_block
from ..core.expressions import draw_comparison, known_number
from ..core.feature import Feature
from ..core.loop_bounds import choose_bounds
from ..core.loops import (
    advance,
    assemble_loop,
    draw_tiny_body,
    draw_trips,
    insert_break,
    inside_loop,
    new_counter,
    start_and_limit,
)
from ..core.scope import LoopBody, Scope
from .arithmetic import arithmetic
from .tiny_bodies import invariant_test


def counted_loop(scope: Scope, room: int) -> ir.Block:
    """Makes a loop in one of the shapes that the mix has, if a loop fits here."""
    if draw_trips(scope) < 2:
        return arithmetic(scope, room)
    produce = scope.choices.pick(scope.tables.counted_loops)
    return produce(scope, room)


def _plain_loop(scope: Scope, room: int) -> ir.Block:
    """Makes a loop around any statements."""
    choices = scope.choices
    trips, counter, top_tested = draw_trips(scope), new_counter(scope), not choices.chance(40)
    with inside_loop(scope, trips, counter):
        ending = invariant_test(scope, counter) if choices.chance(15) else LoopBody(())
        body = LoopBody(nested_block(scope, room - 2)).then(ending)
    bounds = choose_bounds(choices, trips, top_tested, BITS[counter.type])
    return assemble_loop(scope, counter, bounds, top_tested, body)


def tiny_loop(scope: Scope, room: int, bottom_tested_rate: int = 45, empty_rate: int = 5) -> ir.Block:
    """Makes a loop with a tiny body. Its trips are cheap, so it can have enough for several unrolled strips."""
    choices = scope.choices
    trips, counter = draw_trips(scope, (3, 5, 9, 12, 20)), new_counter(scope)
    top_tested = not choices.chance(bottom_tested_rate)
    with inside_loop(scope, trips, counter):
        body = LoopBody(()) if choices.chance(empty_rate) else draw_tiny_body(scope, counter)
    bounds = choose_bounds(choices, trips, top_tested, BITS[counter.type], ordinary=choices.chance(70))
    return assemble_loop(scope, counter, bounds, top_tested, body)


def _edge_loop(scope: Scope, room: int) -> ir.Block:
    """Makes a tiny loop whose bounds are there to overflow: at the ends of their range, or already passed."""
    choices = scope.choices
    if (trips := draw_trips(scope, (3, 5, 9))) < 2:
        return arithmetic(scope, room)
    counter, top_tested = new_counter(scope), choices.chance(30)
    with inside_loop(scope, trips, counter):
        body = draw_tiny_body(scope, counter)
    bounds = choose_bounds(choices, trips, top_tested, BITS[counter.type], at_edges=True)
    return assemble_loop(scope, counter, bounds, top_tested, body)


def _nest(scope: Scope, room: int) -> ir.Block:
    """Makes a loop around a tiny loop. It may rely on the inner poll only if that loop always runs and is kept."""
    choices = scope.choices
    trips, counter, top_tested = draw_trips(scope, (10, 24, 24)) // 2, new_counter(scope), not choices.chance(40)
    with inside_loop(scope, trips, counter):
        body = LoopBody(tiny_loop(scope, room - 2, bottom_tested_rate=75, empty_rate=40))
    bounds = choose_bounds(choices, trips, top_tested, BITS[counter.type], ordinary=choices.chance(70))
    return assemble_loop(scope, counter, bounds, top_tested, body)


def _mid_exit_loop(scope: Scope, room: int) -> ir.Block:
    """Makes a loop that tests its counter within the body, and has another exit at the bottom."""
    choices = scope.choices
    trips, counter = draw_trips(scope, (3, 5, 10, 20)), new_counter(scope)
    bounds = choose_bounds(choices, trips - 1, top_tested=True, bits=BITS[counter.type])
    before, start, limit = start_and_limit(scope, counter, bounds)
    with inside_loop(scope, trips, counter):
        body = draw_tiny_body(scope, counter) if choices.chance(50) else LoopBody(nested_block(scope, min(room, 4)))
    statements = insert_break(scope, body.statements, ir.Compare(NEGATED[bounds.op], counter, limit))
    if bounds.exit_at is None:
        test = draw_comparison(scope) if choices.chance(40) else ir.Compare("!=", counter, start)
    else:
        test = ir.Compare("!=", counter, known_number(scope, counter.type, bounds.exit_at))
    site = scope.world.new_site()
    loop = ir.Loop(site, test, (*statements, advance(scope, counter, bounds.stride)), top_tested=False)
    return (*before, *body.before, scope.assign(counter, start), loop, *body.after)


def _more_trips(scope: Scope, usual: Sequence[int]) -> int:
    """Scales a loop's trips up, which a real JDK can afford."""
    choices = scope.choices
    scale = choices.pick((1, 1, 3, 10, 30, 200))
    return choices.pick([scale * trips + choices.below(scale) for trips in usual])


COUNTED_LOOP = Feature("counted-loop", statement=counted_loop)
PLAIN_LOOP = Feature("plain-loop", counted_loop=_plain_loop)
TINY_LOOP = Feature("tiny-loop", counted_loop=tiny_loop)
EDGE_LOOP = Feature("edge-loop", statement=_edge_loop)
NEST = Feature("nest", counted_loop=_nest)
MID_EXIT_LOOP = Feature("mid-exit-loop", counted_loop=_mid_exit_loop)
MORE_TRIPS = Feature("more-trips", offer_trips=_more_trips)
