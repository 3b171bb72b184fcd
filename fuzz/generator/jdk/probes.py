"""A poll probe is a loop that takes a few trips on the plain input, and billions on its probe input."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS
from ..choices import Choices
from ..core.blocks import draw_block, leave_if
from ..core.expressions import applied
from ..core.loops import inside_loop
from ..core.scope import Callee, Scope, Span
from ..core.world import World
from ..features.hot_loops import leave_at_cap, new_hot_counter
from ..features.loop_forms import LoopControl, loop_in_some_form
from ..features.opaque_bounds import alternatives_in
from ..features.updates import recurrence
from .inputs import input_of
from .kernels import kernel_around

_BILLIONS = 2 * 10**9


@dataclass
class _LongRun:
    values: dict[ir.Static, int] = field(default_factory=dict)  # what the probe input stores


def probe_method(scope: Scope, size: int) -> Callee:
    return kernel_around(scope, size, _loop_or_nest)


def probe_input(world: World) -> ir.Input:
    """Returns the input that makes the loops of `probe_method` run long."""
    changes = [(static, ir.Literal(static.type, value)) for static, value in world.state(_LongRun).values.items()]
    return input_of(world, ir.InputKind.PROBE, changes)


def _loop_or_nest(scope: Scope, size: int) -> ir.Block:
    trips, inner_trips = scope.choices.weighted(((_BILLIONS, 0), 8), ((2, _BILLIONS), 1), ((50_000, 50_000), 1))
    return _long_loop(scope, trips, inner_trips)


def _long_loop(scope: Scope, trips: int, inner_trips: int = 0) -> ir.Block:
    """Makes a loop of about `trips` trips on the probe input. With `inner_trips`, its body is another such loop."""
    choices, world, counter = scope.choices, scope.world, new_hot_counter(scope)
    step = choices.pick((1, 1, 1, 1, 1, 2, 3))
    sign = -1 if choices.chance(30) else 1
    plain_trips = choices.pick((3, 10, 100, 100, 1000, 3000)) if trips == _BILLIONS else 9
    plain_limit = plain_trips * step * sign
    first, last = _wide_range(choices, trips * step, BITS[counter.type], sign)
    start = _widened(world, counter.type, 0, first) if first != 0 or choices.chance(40) else ir.zero(counter.type)
    limit = _widened(world, counter.type, plain_limit, last)
    op = "<" if sign > 0 else ">"
    if step == 1 and choices.chance(5):
        op = "!="
    elif choices.chance(20):
        op += "="
    span = Span(counter, min(0, plain_limit), max(0, plain_limit))
    with inside_loop(scope, plain_trips + 1, counter):
        scope.spans.append(span)
        scope.nesting += 1
        body = _long_loop(scope, inner_trips) if inner_trips else _innermost_body(scope)
        scope.nesting -= 1
        scope.spans.pop()
        extra_exit = _far_exit(scope, span, sign, last) if choices.chance(45) else None
    end = scope.declare(counter.type, "end")
    control = LoopControl(counter, start, op, end, step * sign)
    return scope.assign(end, limit), *loop_in_some_form(scope, control, body, extra_exit)


def _innermost_body(scope: Scope) -> ir.Block:
    body = draw_block(scope, scope.choices.pick((0, 0, 0, 1, 1, 2, 3)))
    if not body or scope.choices.chance(70):
        body += recurrence(scope, 1)
    return body


def _wide_range(choices: Choices, extent: int, bits: int, sign: int) -> tuple[int, int]:
    """Draws a first and a last value. The range starts at zero, straddles it, or lies at an end of the type."""
    edge = (1 << (bits - 1)) - 1 - choices.pick((4, 100, 1 << 20, 1 << 27))
    extent = min(2 * edge, extent * choices.pick((1, 2)))
    first = choices.pick((0, 0, -extent // 2, -edge, edge - extent))
    return sign * first, sign * min(edge, first + extent)


def _widened(world: World, type_: str, plain: int, wide: int) -> ir.Static:
    """Adds a static that is `plain` on the plain input, and `wide` on the probe input."""
    static = world.opaque(plain, type_)
    world.state(_LongRun).values[static] = wide
    return static


def _far_exit(scope: Scope, span: Span, sign: int, last: int) -> ir.If:
    """Makes a second exit on the counter, which only a warm input takes."""
    choices, world, counter = scope.choices, scope.world, span.counter
    divisor, beyond = choices.pick((1, 2, 2, 4)), sign * (span.high - span.low + 9)
    if choices.chance(15):  # C2 splits the range for a linear test. On the long run this one overflows.
        scale, edge = choices.pick((2, 3, 1000)), 1 << (BITS[counter.type] - 1)
        bound = _widened(world, counter.type, scale * beyond, edge - 1 if sign > 0 else -edge)
        alternatives_in(world)[bound] = [scale * (span.low + span.high) // 2]
        return leave_if(scope, ir.Compare(">" if sign > 0 else "<", applied(counter, "*", scale), bound))
    cap = _widened(world, counter.type, beyond, last if last * sign > 0 else 0)
    alternatives_in(world)[cap] = [(span.low + span.high) // 2 // divisor]
    return leave_at_cap(scope, counter, divisor, cap, counts_up=sign > 0)
