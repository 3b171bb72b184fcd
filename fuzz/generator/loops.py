"""Loops. Each ends by construction."""

from __future__ import annotations

from ...model.ir import program as ir
from .loop_bounds import choose_bounds
from .statements import MAX_NESTING, MAX_REPEATS, Statements


class Loops(Statements):
    def _trips(self) -> int:
        most = MAX_REPEATS // self.repeats if self.nesting < MAX_NESTING else 0
        return min(most, self.choices.pick((2, 3, 4, 5, 7, 10)))

    def _loop_body(self, room: int, trips: int, counter: ir.Local, leave_if: ir.Compare | None) -> ir.Block:
        outer = self.repeats, self.in_loop
        self.repeats, self.in_loop = self.repeats * trips, True
        self.most_repeats = max(self.most_repeats, self.repeats)
        self.counters.append(counter)
        body = self._nested(room)
        self.counters.pop()
        self.repeats, self.in_loop = outer
        if leave_if is None:
            return body
        position = self.choices.below(len(body) + 1)
        leave = ir.If(self.world.new_site(), leave_if, (ir.Break(self.world.new_site()),))
        return (*body[:position], leave, *body[position:])

    def _counted_loop(self, room: int) -> ir.Block:
        choices, trips = self.choices, self._trips()
        if trips < 2:
            return self._arithmetic(room)
        top_tested = not choices.chance(40)
        bounds = choose_bounds(choices, trips, top_tested)
        counter, before = self._declare(ir.INT, "i"), []
        self.loop_counters.append(counter)
        start = self.world.opaque(bounds.start) if choices.chance(50) else ir.Literal(ir.INT, bounds.start)
        limit: ir.Expr = ir.Literal(ir.INT, bounds.limit)
        if choices.chance(60):
            limit = self.world.opaque(bounds.limit)
            if bounds.limit >= 0 and choices.chance(30):  # gives the limit a static range
                limit = ir.Binary(ir.INT, "&", limit, ir.Literal(ir.INT, (1 << bounds.limit.bit_length()) - 1))
            before.append(self._assign(end := self._declare(ir.INT, "end"), limit))
            limit = end
        leave_if = None if bounds.exit_at is None else ir.Compare("==", counter, ir.Literal(ir.INT, bounds.exit_at))
        site, test = self.world.new_site(), ir.Compare(bounds.op, counter, limit)
        body = self._loop_body(room - 2, trips, counter, leave_if)
        if top_tested:
            return (*before, ir.Loop(site, test, body, counter=ir.Counter(counter, start, bounds.stride)))
        step = self._assign(counter, ir.Binary(ir.INT, "+", counter, ir.Literal(ir.INT, bounds.stride)))
        return (*before, self._assign(counter, start), ir.Loop(site, test, (*body, step), top_tested=False))

    def _general_loop(self, room: int) -> ir.Block:
        """Its test is anything at all, so it also counts its trips and gives up."""
        choices, trips = self.choices, self._trips()
        if trips < 2:
            return self._load(room)
        fuel, site = self._declare(ir.INT, "i"), self.world.new_site()
        test = self.reference_comparison() if choices.chance(50) else self.comparison()
        body = self._loop_body(room - 4, trips, fuel, ir.Compare(">=", fuel, ir.Literal(ir.INT, trips)))
        burn = self._assign(fuel, ir.Binary(ir.INT, "+", fuel, ir.Literal(ir.INT, 1)))
        return self._assign(fuel, ir.zero(ir.INT)), ir.Loop(site, test, (burn, *body), not choices.chance(30))
