"""Loops with many trips, for C2's loop optimizations. Their bodies know the range of their counter."""

from __future__ import annotations

from dataclasses import dataclass

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, MAX_INT, wrap
from ..core.blocks import deeper_block, leave_if
from ..core.expressions import applied, converted, draw_variable, is_still_safe
from ..core.feature import Feature
from ..core.loops import draw_tiny_body, inside_loop, new_counter
from ..core.scope import LoopBody, Scope, Span
from .fences import fence
from .hand_unrolling import HAND_UNROLLED, unrolled
from .long_arrays import initial_long_array, long_array_length
from .loop_forms import LoopControl, loop_in_some_form
from .opaque_bounds import draw_bound
from .updates import fixed_update, recurrence, reduction


@dataclass
class HotLoopSettings:
    """Whoever draws the program may change these, through `world.state`."""

    fence_rate: int = 0  # percent of hot loops that get a fence


def hot_loop(scope: Scope, room: int) -> ir.Block:
    choices, most_trips = scope.choices, scope.world.max_repeats // scope.repeats
    if most_trips < 2 or not scope.can_nest:
        return reduction(scope, room)
    counter, step = new_hot_counter(scope), choices.pick((1, 1, 1, 1, 1, 1, 2, 3, 4, 7))
    copies = choices.pick((2, 2, 3, 4)) if HAND_UNROLLED.is_in(scope) and choices.chance(70) else 1
    step = copies if copies > 1 and choices.chance(85) else step
    control, span = _draw_control(scope, counter, step, most_trips)
    copies = 1 if span.high >= MAX_INT - copies else copies
    with inside_loop(scope, ((span.high - span.low) // step + 1) * copies, counter):
        scope.spans.append(span._replace(high=span.high + copies - 1))
        scope.may_continue = True
        body = _draw_body(scope, counter, room - 1 if copies == 1 else 1)
        if copies > 1 and all(isinstance(statement, ir.Assign) for statement in body.statements):
            body = body._replace(statements=unrolled(scope, body.statements, counter, copies))
        extra_exit = _untaken_exit(scope, control, span) if choices.chance(20) else None
        scope.spans.pop()
    load_limit: ir.Block = ()
    if isinstance(control.limit, (ir.Static, ir.Length, ir.Intrinsic)) and choices.chance(70):
        end = scope.declare(counter.type, "end")
        load_limit = (scope.assign(end, control.limit),)
        control = control._replace(limit=end)
    loop = loop_in_some_form(scope, control, body.statements, extra_exit)
    store_before, store_after = _stores_around(scope, body.statements)
    return (*load_limit, *store_before, *body.before, *loop, *body.after, *store_after)


def _stores_around(scope: Scope, body: ir.Block) -> tuple[ir.Block, ir.Block]:
    """Draws stores for before and after a loop. If they are alike, only the loop's own store makes both necessary."""
    choices = scope.choices
    targets = (statement.target for statement in body if isinstance(statement, ir.Assign))
    slots = [each for each in targets if isinstance(each, (ir.Static, ir.Field, ir.Element))]
    slots = [slot for slot in slots if slot.type in scope.world.numeric and is_still_safe(scope, slot)]
    if slots and choices.chance(45):
        slot = choices.pick(slots)
        value = scope.world.literal(slot.type) if choices.chance(60) else draw_variable(scope, slot.type)
        return (scope.assign(slot, value),), (scope.assign(slot, value),) if choices.chance(70) else ()
    return fixed_update(scope, 1) if choices.chance(12) else (), fixed_update(scope, 1) if choices.chance(12) else ()


def new_hot_counter(scope: Scope) -> ir.Local:
    return new_counter(scope, ir.LONG if ir.LONG in scope.world.numeric and scope.choices.chance(35) else ir.INT)


def _draw_range(scope: Scope, type_: str, step: int, most_trips: int) -> tuple[int, int]:
    """Draws the counter's least and greatest value. Most ranges start near zero; some lie at an end of the type."""
    choices, length, edge = scope.choices, long_array_length(scope.world), 1 << (BITS[type_] - 1)
    if scope.spans:
        width = choices.pick((1, 2, 3, 5, 9, 17, 40, length // 2, length))
    else:
        width = choices.weighted((5, 1), (9, 1), (17, 1), (40, 1), (length - 2, 5), (most_trips, 4))
    trips = max(1, min(most_trips, width // step))
    if choices.chance(50):
        trips -= choices.below(trips // 4 + 1)
    extent = (trips - 1) * step
    lowest, highest = -edge + 2 * step + 1, edge - 2 - extent - 2 * step
    far = (lowest, highest, -extent // 2, choices.below(edge // 2), (1 << 31) - 9 - extent)
    low = choices.pick(far) if choices.chance(12) else choices.pick((0, 0, 1, 1, 1, 2, choices.below(9)))
    return low, low + extent


def _draw_control(scope: Scope, counter: ir.Local, step: int, most_trips: int) -> tuple[LoopControl, Span]:
    """Draws how the counter runs, and returns that with the span that the body may rely on."""
    choices, world, type_ = scope.choices, scope.world, counter.type
    low, high = _draw_range(scope, type_, step, most_trips)
    is_inclusive, counts_up = choices.chance(25), not choices.chance(35)
    first, last, sign = (low, high, 1) if counts_up else (high, low, -1)
    near = [first - sign, first, first + sign, (low + high) // 2, last - sign, last + sign, last + 9 * sign]
    start = draw_bound(scope, type_, first, near)
    limit = draw_bound(scope, type_, last if is_inclusive else last + sign, near)
    must_test_first = False
    outer = choices.pick(scope.spans) if scope.spans and choices.chance(45) else None
    stops_at_array_end = counts_up and not is_inclusive and type_ == ir.INT and high + 1 == long_array_length(world)
    if outer and max(high, outer.high) - min(low, outer.low) < most_trips * step and abs(outer.low) < 1 << 30:
        # This is a triangular nest. On some trips of the outer loop, the inner one starts past its limit.
        ties_start = choices.chance(60)
        if ties_start:
            start = converted(outer.counter, type_)
        else:
            limit = converted(outer.counter, type_)
        must_test_first = choices.chance(50)  # If so, its accesses fit only the trips that it really makes.
        if not must_test_first:
            low, high = min(low, outer.low), max(high, outer.high)
        elif ties_start == counts_up:
            low = min(outer.low, high)
        else:
            high = max(low, outer.high)
    elif choices.chance(50 if stops_at_array_end else 8):
        length = converted(ir.Length(ir.INT, initial_long_array(world, choices.pick(world.numeric))), type_)
        limit = applied(length, "+", (last if is_inclusive else last + sign) - long_array_length(world))
    elif isinstance(limit, ir.Static) and 0 < low <= high < 1 << 30 and choices.chance(20):
        limit = applied(limit, "&", (2 << high.bit_length()) - 1)  # The mask gives the limit a static range.
    elif world.dialect.release and outer is None and choices.chance(10):  # So does a minimum or a maximum.
        cap = ir.Literal(type_, wrap(last + sign * choices.pick((1, 2, 9)), BITS[type_]))
        limit = ir.Intrinsic(type_, "Math.min" if counts_up else "Math.max", (limit, cap))
    op = "<" if counts_up else ">"
    if is_inclusive:
        op += "="
    elif step == 1 and outer is None and choices.chance(5):
        op = "!="
    span = Span(counter, low, high)
    return LoopControl(counter, start, op, limit, sign * step, must_test_first, (low - step, high + step)), span


def _draw_body(scope: Scope, counter: ir.Local, room: int) -> LoopBody:
    choices = scope.choices
    if choices.chance(4):
        return LoopBody(())
    if TINY_HOT_BODIES.is_in(scope) and choices.chance(60):
        tiny = draw_tiny_body(scope, counter)
        size, recurrence_rate = choices.pick((0, 0, 0, 1, 2)), 50
    else:
        tiny = LoopBody(())
        size, recurrence_rate = max(1, choices.pick((1, 1, 1, min(room, 3), min(room, 4), room))), 15
    parts = [deeper_block(scope, size), tiny.statements]
    # Without these, C2 would hoist most barriers out of a small loop, or remove the loop.
    for produce, rate in ((fence, scope.world.state(HotLoopSettings).fence_rate), (recurrence, recurrence_rate)):
        if choices.chance(rate):
            parts.insert(choices.below(3), produce(scope, 1))
    return LoopBody(tuple(statement for part in parts for statement in part), tiny.before, tiny.after)


def _untaken_exit(scope: Scope, control: LoopControl, span: Span) -> ir.If:
    """Makes a second exit on the counter, which the plain input never takes."""
    counter, counts_up = control.counter, control.stride > 0
    divisor = scope.choices.pick((1, 1, 2, 4))
    beyond = (span.high + 8) // divisor + 1 if counts_up else (span.low - 8) // divisor - 1
    within = [(span.low + span.high) // 2 // divisor, span.low // divisor + 1]
    return leave_at_cap(scope, counter, divisor, draw_bound(scope, counter.type, beyond, within), counts_up)


def leave_at_cap(scope: Scope, counter: ir.Local, divisor: int, cap: ir.Expr, counts_up: bool) -> ir.If:
    """Makes a statement that leaves the loop once `counter / divisor` has reached the cap."""
    measure = applied(counter, "/", divisor) if divisor > 1 else counter
    return leave_if(scope, ir.Compare(">=" if counts_up else "<=", measure, cap))


def _counter_as_variable(scope: Scope, type_: str) -> ir.Expr | None:
    return converted(scope.pick_span().counter, type_) if scope.spans and scope.choices.chance(35) else None


HOT_LOOP = Feature("hot-loop", statement=hot_loop)
COUNTER_VALUES = Feature("counter-values", offer_variable=_counter_as_variable)
# With it in the mix, most hot loops get a tiny body. Where it is picked as a statement, it updates a slot.
TINY_HOT_BODIES = Feature("tiny-hot-bodies", statement=fixed_update)
