"""Poll probes: a loop that takes a few trips on the plain input, and billions on its probe input."""

from __future__ import annotations

from collections.abc import Sequence

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS
from ..statements import Callee
from .disguises import applied
from .hot_loops import Course
from .kernels import Kernels
from .stage import Stage
from .values import Span

# No calls, and no allocations that escape: on every trip they would poll, whatever C2 made of the loop.
FEATURES = (
    *("reduction", "second-counter", "fixed-update", "sweep", "gather", "division", "extremum", "guarded"),
    *("fence", "idle-lock", "load", "store", "branch", "acmp", "hot-loop"),
)
_BILLION = 10**9


class Probes(Kernels):
    indexes_by_counter = False

    def __init__(self, stage: Stage, name: str, callees: Sequence[Callee]) -> None:
        super().__init__(stage, name, callees)
        self.long_run: dict[ir.Static, int] = {}  # the probe input

    def _loops(self, size: int) -> ir.Block:
        shape = self.choices.below(10)
        if shape < 8:
            return self._long_loop(size, 2 * _BILLION)
        outer, inner = (2, 2 * _BILLION) if shape < 9 else (50_000, 50_000)
        return self._long_loop(size, outer, inner)

    def _long_loop(self, room: int, trips: int, inner_trips: int = 0) -> ir.Block:
        choices, counter = self.choices, self._counter(self._counter_type())
        stride = choices.pick((1, 1, 1, 1, 1, 2, 3)) * (-1 if choices.chance(30) else 1)
        sign = 1 if stride > 0 else -1
        usual = choices.pick((3, 10, 100, 100, 1000, 3000)) if trips == 2 * _BILLION else 9
        first, last = self._wide_range(trips * abs(stride), BITS[counter.type], sign)
        start = self._widening(counter.type, 0, first) if first or choices.chance(40) else ir.zero(counter.type)
        limit = self._widening(counter.type, usual * stride, last)
        op = "!=" if abs(stride) == 1 and choices.chance(5) else "<>"[sign < 0] + "=" * choices.chance(20)
        span = Span(counter, *sorted((0, usual * stride)))
        with self._inside(usual + 1, counter):
            self.spans.append(span)
            self.nesting += 1
            body = (
                self._long_loop(room, inner_trips) if inner_trips else self._block(choices.pick((0, 0, 0, 1, 1, 2, 3)))
            )
            body += self._recurrence(1) if not inner_trips and (not body or choices.chance(70)) else ()
            self.nesting -= 1
            self.spans.pop()
            exits = [self._far_exit(span, sign, last)] if choices.chance(45) else []
        end = self._declare(counter.type, "end")
        return self._assign(end, limit), *self._in_some_form(Course(counter, start, op, end, stride), body, exits)

    def _wide_range(self, extent: int, bits: int, sign: int) -> tuple[int, int]:
        """It starts at zero, straddles it, or lies against an end of the counter's range."""
        choices, edge = self.choices, (1 << bits - 1) - 1 - self.choices.pick((4, 100, 1 << 20, 1 << 27))
        extent = min(2 * edge, extent * choices.pick((1, 2)))
        first = choices.pick((0, 0, -extent // 2, -edge, edge - extent))
        return sign * first, sign * min(edge, first + extent)

    def _widening(self, type_: str, usual: int, wide: int) -> ir.Static:
        static = self.world.opaque(usual, type_)
        self.long_run[static] = wide
        return static

    def _far_exit(self, span: Span, sign: int, last: int) -> ir.If:
        """Only a warm input takes it."""
        shrink, counter = self.choices.pick((1, 2, 2, 4)), span.counter
        if self.choices.chance(15):  # a linear test, for which C2 splits the range; on the long run it overflows
            scale, edge = self.choices.pick((2, 3, 1000)), (1 << BITS[counter.type] - 1) - (sign > 0)
            bound = self._widening(counter.type, sign * scale * (span.high - span.low + 9), sign * edge)
            self.stage.alternatives[bound] = [scale * (span.low + span.high) // 2]
            return self._leave_if(ir.Compare("<>"[sign > 0], applied(counter, "*", scale), bound))
        cap = self._widening(counter.type, sign * (span.high - span.low + 9), last if last * sign > 0 else 0)
        self.stage.alternatives[cap] = [(span.low + span.high) // 2 // shrink]
        measure = applied(counter, "/", shrink) if shrink > 1 else counter
        return self._leave_if(ir.Compare(">=" if sign > 0 else "<=", measure, cap))
