"""Counted loops over the indices of an array, whose range checks a compiler may remove."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....model.ir import program as ir
from ..core.blocks import nested_block
from ..core.expressions import applied, draw_reference
from ..core.feature import Feature
from ..core.loop_bounds import array_bounds
from ..core.loops import assemble_loop, draw_trips, inside_loop, new_counter
from ..core.scope import LoopBody, Scope, Span
from .accesses import load, store
from .counted_loops import tiny_loop


@dataclass
class _Indices:
    counters: list[ir.Local] = field(default_factory=list)  # of enclosing loops that stay within every solid array


def _array_loop(scope: Scope, room: int) -> ir.Block:
    choices, length, types = scope.choices, scope.world.array_length, scope.world.array_types
    margin = choices.pick((0, 0, 0, 1))
    trips = length + 2 * margin
    if not types or draw_trips(scope, (trips,)) < trips:
        return tiny_loop(scope, room)
    array, counter = scope.declare(choices.pick(types), "a"), new_counter(scope, ir.INT)
    before = (scope.assign(array, draw_reference(scope, array.type, 1)),)
    bounds, span = array_bounds(choices, length, margin), Span(counter, -margin, length - 1 + margin)
    indices = scope.state(_Indices)
    with inside_loop(scope, trips, counter):
        outer = indices.counters
        if margin == 0:
            indices.counters = [*outer, counter]
        body = _access_near_counter(scope, array, span)
        if choices.chance(30):
            body += _access_near_counter(scope, array, span)
        if choices.chance(35):
            body += nested_block(scope, min(room, 4))
        indices.counters = outer
    limit = ir.Length(ir.INT, array) if bounds.limit == length and choices.chance(60) else None
    top_tested = not choices.chance(25)
    return assemble_loop(scope, counter, bounds, top_tested, LoopBody(body, before), limit)


def _access_near_counter(scope: Scope, array: ir.Local, span: Span) -> ir.Block:
    """Makes an access to `a[i + c]`, behind a test for each end of the array that the index can pass."""
    choices, world, type_ = scope.choices, scope.world, ir.element_type(array.type)
    offset = choices.pick((0, 0, 1, -1, -2))
    index = applied(span.counter, "+", offset)
    slot = ir.Element(type_, array, index)
    if type_ in ir.NUMERIC and type_ in scope.writable and choices.chance(50):
        total = scope.pick_writable(type_)
        block: ir.Block = (scope.assign(total, ir.Binary(type_, "+", total, slot)),)
    else:
        block = choices.pick((load, store))(scope, 1, slot)
    tests = []
    if span.low + offset < 0:
        tests.append(ir.Compare(">=", index, ir.zero(ir.INT)))
    if span.high + offset >= world.array_length:
        tests.append(ir.Compare("<", index, ir.Length(ir.INT, array)))
    for test in tests:
        is_left_out = world.risk > 0 and choices.chance(40)
        if not is_left_out:
            block = (ir.If(world.new_site(), test, block),)
    return block


def _counter_as_index(scope: Scope) -> ir.Expr | None:
    counters = scope.state(_Indices).counters
    return scope.choices.pick(counters) if counters and scope.choices.chance(70) else None


def _is_out_of_its_loop(scope: Scope, expr: ir.Expr) -> bool:
    """After its loop, a counter is past the end of the array."""
    return (
        isinstance(expr, ir.Element)
        and expr.index in scope.loop_locals
        and expr.index not in scope.state(_Indices).counters
    )


ARRAY_LOOP = Feature(
    "array-loop", counted_loop=_array_loop, offer_index=_counter_as_index, is_stale=_is_out_of_its_loop
)
