"""Loops with many trips, in each of the forms that C2 turns into a counted loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, NEGATED, wrap
from ..loop_bodies import Kernel
from ..statements import MAX_NESTING
from .bodies import Bodies
from .disguises import applied, converted
from .values import Span

_ALWAYS = ir.Compare("==", ir.zero(ir.INT), ir.zero(ir.INT))


class Course(NamedTuple):
    """How a counter runs."""

    counter: ir.Local
    start: ir.Expr
    op: str
    limit: ir.Expr
    stride: int
    may_be_skipped: bool = False  # its body is safe only if the test comes first
    fits_short: bool = False


class HotLoops(Bodies):
    def _make(self, feature: str, room: int) -> ir.Block:
        return _MAKERS[feature](self, room) if feature in _MAKERS else super()._make(feature, room)

    def _trips(self, usual: tuple[int, ...] = (2, 3, 4, 5, 7, 10)) -> int:
        scale = self.choices.pick((1, 1, 3, 10, 30, 200))
        return super()._trips(tuple(scale * trips + self.choices.below(scale) for trips in usual))

    def _hot_loop(self, room: int) -> ir.Block:
        choices, most = self.choices, self.max_repeats // self.repeats
        if most < 2 or self.nesting >= MAX_NESTING:
            return self._reduction(room)
        counter, step = self._counter(self._counter_type()), choices.pick((1, 1, 1, 1, 1, 1, 2, 3, 4, 7))
        course, span = self._course(counter, step, most)
        with self._inside((span.high - span.low) // step + 1, counter):
            self.spans.append(span)
            kernel = self._body(counter, room - 1)
            exits = [self._second_exit(course, span)] if choices.chance(20) else []
            self.spans.pop()
        before: ir.Block = ()
        if isinstance(course.limit, ir.Static | ir.Length) and choices.chance(70):
            end = self._declare(counter.type, "end")
            before, course = (self._assign(end, course.limit),), course._replace(limit=end)
        loop = self._in_some_form(course, kernel.body, exits)
        # Often to the very slot that the loop writes.
        stores = [self._fixed_update(1) if choices.chance(12) else () for _ in range(2)]
        return (*before, *stores[0], *kernel.before, *loop, *kernel.after, *stores[1])

    def _counter_type(self) -> str:
        return ir.LONG if ir.LONG in self.world.numeric and self.choices.chance(35) else ir.INT

    def _range(self, type_: str, step: int, most: int) -> tuple[int, int]:
        """Its least and greatest value. Most ranges start near zero; some lie against an end of the type."""
        choices, length, edge = self.choices, self.stage.length, 1 << BITS[type_] - 1
        inner = (1, 2, 3, 5, 9, 17, 40, length // 2, length)
        outermost = (5, 9, 17, 40, *[length - 2] * 5, *[most] * 4)
        trips = max(1, min(most, choices.pick(inner if self.spans else outermost) // step))
        trips -= choices.below(trips // 4 + 1) if choices.chance(50) else 0
        extent = (trips - 1) * step
        lowest, highest = -edge + 2 * step + 1, edge - 2 - extent - 2 * step
        far = (lowest, highest, -extent // 2, choices.below(edge // 2), (1 << 31) - 9 - extent)
        low = choices.pick(far) if choices.chance(12) else choices.pick((0, 0, 1, 1, 1, 2, choices.below(9)))
        return low, low + extent

    def _course(self, counter: ir.Local, step: int, most: int) -> tuple[Course, Span]:
        choices, type_ = self.choices, counter.type
        low, high = self._range(type_, step, most)
        is_inclusive, sign = choices.chance(25), -1 if choices.chance(35) else 1
        first, last = (low, high)[::sign]
        near = [first - sign, first, first + sign, (low + high) // 2, last - sign, last + sign, last + 9 * sign]
        start, limit = self._bound(type_, first, near), self._bound(type_, last + sign * (not is_inclusive), near)
        may_be_skipped = False
        outer = choices.pick(self.spans) if self.spans and choices.chance(45) else None
        if outer and max(high, outer.high) - min(low, outer.low) < most * step and abs(outer.low) < 1 << 30:
            # A triangular nest. On some trips of the outer loop the inner one starts past its limit.
            tied, ties_start = converted(outer.counter, type_), choices.chance(60)
            start, limit = (tied, limit) if ties_start else (start, tied)
            if may_be_skipped := choices.chance(50):  # its accesses fit only the few trips that it really makes
                low, high = (min(outer.low, high), high) if ties_start == (sign > 0) else (low, max(low, outer.high))
            else:
                low, high = min(low, outer.low), max(high, outer.high)
        elif (sign, high + 1, is_inclusive, type_) == (1, self.stage.length, False, ir.INT) and choices.chance(50):
            limit = ir.Length(ir.INT, self.stage.array(choices.pick(self.world.numeric)))
        elif isinstance(limit, ir.Static) and 0 < low <= high < 1 << 30 and choices.chance(20):
            limit = applied(limit, "&", (2 << high.bit_length()) - 1)  # gives it a static range
        op = "<>"[sign < 0] + "=" * is_inclusive
        if step == 1 and not (outer or is_inclusive) and choices.chance(5):
            op = "!="
        course = Course(counter, start, op, limit, sign * step, may_be_skipped, -30_000 < low <= high < 30_000)
        return course, Span(counter, low, high)

    def _body(self, counter: ir.Local, room: int) -> Kernel:
        choices = self.choices
        if choices.chance(4):
            return Kernel(())
        kernel = self._kernel(counter) if "kernel" in self.world.features and choices.chance(60) else Kernel(())
        size = (
            choices.pick((0, 0, 0, 1, 2)) if kernel.body else choices.pick((1, 1, 1, min(room, 3), min(room, 4), room))
        )
        self.nesting += 1
        parts = [self._block(max(size, not kernel.body)), kernel.body]
        self.nesting -= 1
        # Without these, C2 would hoist most barriers out of a small loop, or remove the loop.
        for maker, rate in ((self._fence, self.stage.fence_rate), (self._recurrence, 50 if kernel.body else 15)):
            if choices.chance(rate):
                parts.insert(choices.below(3), maker(1))
        return kernel._replace(body=tuple(statement for part in parts for statement in part))

    def _second_exit(self, course: Course, span: Span) -> ir.If:
        """The plain input never takes it."""
        counter, sign = course.counter, 1 if course.stride > 0 else -1
        shrink = self.choices.pick((1, 1, 2, 4))
        measure = applied(counter, "/", shrink) if shrink > 1 else counter
        beyond = wrap(((span.low, span.high)[sign > 0] + sign * 8) // shrink + sign, BITS[counter.type])
        cap = self._bound(counter.type, beyond, [(span.low + span.high) // 2 // shrink, span.low // shrink + 1])
        return self._leave_if(ir.Compare(">=" if sign > 0 else "<=", measure, cap))

    def _in_some_form(self, course: Course, body: ir.Block, exits: list[ir.If]) -> ir.Block:
        """In each form the body sees the counter's values from its start, up to its limit."""
        choices, (counter, start, op, limit, stride, *_) = self.choices, course
        site, test, form = self.world.new_site(), ir.Compare(op, counter, limit), choices.below(20)
        for leave in exits:
            place = choices.pick((0, len(body), len(body), choices.below(len(body) + 1)))
            body = (*body[:place], leave, *body[place:])
        if form < 10 or (course.may_be_skipped and 11 <= form < 15):
            return (ir.Loop(site, test, body, counter=ir.Counter(counter, start, stride)),)
        step = self._advance(counter, stride)
        if form < 11:  # C2 cannot see the stride
            step = self._assign(counter, ir.Binary(counter.type, "+", counter, self._known(counter.type, stride, 100)))
        elif course.fits_short and choices.chance(12):  # a counter of type short
            bits = BITS[counter.type] - 16
            step = self._assign(counter, applied(applied(step.value, "<<", bits), ">>", bits))
        if form < 15:
            return self._assign(counter, start), ir.Loop(site, test, (*body, step), top_tested=form < 11)
        # The test is within the loop, after whatever does not depend on the counter.
        leave = ir.If(
            self.world.new_site(), ir.Compare(NEGATED[op], counter, limit), (ir.Break(self.world.new_site()),)
        )
        head = choices.pick((self._idle_lock, self._idle_lock, self._fence))(1) if choices.chance(60) else ()
        if form < 18:
            before_start = self._assign(counter, applied(start, "+", -stride))
            return before_start, ir.Loop(site, _ALWAYS, (*head, step, leave, *body))
        return self._assign(counter, start), ir.Loop(site, _ALWAYS, (*head, leave, *body, step))


_MAKERS: dict[str, Callable[[HotLoops, int], ir.Block]] = {
    "hot-loop": HotLoops._hot_loop,
    "kernel": HotLoops._fixed_update,  # outside a loop of its own
    "reduction": HotLoops._reduction,
    "second-counter": HotLoops._second_counter,
    "fixed-update": HotLoops._fixed_update,
    "sweep": HotLoops._sweep,
    "gather": HotLoops._gather,
    "division": HotLoops._division,
    "extremum": HotLoops._extremum,
    "guarded": HotLoops._guarded,
    "counter-exit": HotLoops._counter_exit,
    "try": HotLoops._attempt,
    "search": HotLoops._search,
    "fence": HotLoops._fence,
    "idle-lock": HotLoops._idle_lock,
    "lock": HotLoops._second_lock,
}
