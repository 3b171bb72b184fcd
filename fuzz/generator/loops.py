"""Loops. Each ends by construction."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ...model.ir import program as ir
from ...model.ir.arithmetic import BITS, MAX_INT, NEGATED
from .loop_bodies import Kernel, LoopBodies
from .loop_bounds import Bounds, array_bounds, choose_bounds
from .statements import MAX_NESTING


class Loops(LoopBodies):
    def _trips(self, usual: tuple[int, ...] = (2, 3, 4, 5, 7, 10)) -> int:
        most = self.max_repeats // self.repeats if self.nesting < MAX_NESTING else 0
        return min(most, self.choices.pick(usual))

    @contextmanager
    def _inside(self, trips: int, counter: ir.Local) -> Iterator[None]:
        outer = self.repeats, self.in_loop, self.counters
        self.repeats, self.in_loop = self.repeats * trips, True
        self.most_repeats = max(self.most_repeats, self.repeats)
        self.counters = [*self.counters, counter] if counter.type == ir.INT else self.counters
        yield
        self.repeats, self.in_loop, self.counters = outer

    def _with_break(self, body: ir.Block, test: ir.Compare) -> ir.Block:
        position = self.choices.below(len(body) + 1)
        leave = ir.If(self.world.new_site(), test, (ir.Break(self.world.new_site()),))
        return (*body[:position], leave, *body[position:])

    def _counted_loop(self, room: int) -> ir.Block:
        if self._trips() < 2:
            return self._arithmetic(room)
        makers = (self._plain_loop, self._kernel_loop, self._nest, self._array_loop, self._mid_exit_loop)
        return makers[self.choices.pick((0, 0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 4))](room)

    def _plain_loop(self, room: int) -> ir.Block:
        trips, counter, top_tested = self._trips(), self._counter(), not self.choices.chance(40)
        with self._inside(trips, counter):
            kernel = self._invariant_test(counter) if self.choices.chance(15) else Kernel(())
            kernel = kernel._replace(body=self._nested(room - 2) + kernel.body)
        bounds = choose_bounds(self.choices, trips, top_tested, BITS[counter.type])
        return self._loop(counter, bounds, top_tested, kernel)

    def _kernel_loop(self, room: int, bottom_rate: int = 45, empty_rate: int = 5) -> ir.Block:
        """Its trips are cheap, so it can have enough for several unrolled strips."""
        trips, counter = self._trips((3, 5, 9, 12, 20)), self._counter()
        top_tested = not self.choices.chance(bottom_rate)
        with self._inside(trips, counter):
            kernel = Kernel(()) if self.choices.chance(empty_rate) else self._kernel(counter)
        bounds = choose_bounds(self.choices, trips, top_tested, BITS[counter.type], tame=self.choices.chance(70))
        return self._loop(counter, bounds, top_tested, kernel)

    def _nest(self, room: int) -> ir.Block:
        """The outer loop may lean on the inner one's poll: if the inner one always runs, and is not optimized away."""
        trips, counter, top_tested = self._trips((10, 24, 24)) // 2, self._counter(), not self.choices.chance(40)
        with self._inside(trips, counter):
            kernel = Kernel(self._kernel_loop(room - 2, bottom_rate=75, empty_rate=40))
        bounds = choose_bounds(self.choices, trips, top_tested, BITS[counter.type], tame=self.choices.chance(70))
        return self._loop(counter, bounds, top_tested, kernel)

    def _array_loop(self, room: int) -> ir.Block:
        choices, length, margin = self.choices, self.world.array_length, self.choices.pick((0, 0, 0, 1))
        types, trips = [type_ for type_ in self.world.references if ir.is_array(type_)], length + 2 * margin
        if not types or self._trips((trips,)) < trips:
            return self._kernel_loop(room)
        array, counter = self._declare(choices.pick(types), "a"), self._counter(ir.INT)
        before, bounds = self._assign(array, self.solid(array.type, 1)), array_bounds(choices, length, margin)
        with self._inside(trips, counter):
            outer, self.indices = self.indices, self.indices if margin else [*self.indices, counter]
            body = self._neighbour(array, counter, (-margin, length - 1 + margin))
            if choices.chance(30):
                body += self._neighbour(array, counter, (-margin, length - 1 + margin))
            body += self._nested(min(room, 4)) if choices.chance(35) else ()
            self.indices = outer
        limit = ir.Length(ir.INT, array) if bounds.limit == length and choices.chance(60) else None
        return self._loop(counter, bounds, not choices.chance(25), Kernel(body, (before,)), limit)

    def _mid_exit_loop(self, room: int) -> ir.Block:
        """The test of its counter is within the body, and another exit follows."""
        choices, trips, counter = self.choices, self._trips((3, 5, 10, 20)), self._counter()
        bounds = choose_bounds(choices, trips - 1, True, BITS[counter.type])
        before, start, limit = self._ends(counter, bounds)
        with self._inside(trips, counter):
            kernel = self._kernel(counter) if choices.chance(50) else Kernel(self._nested(min(room, 4)))
        body = self._with_break(kernel.body, ir.Compare(NEGATED[bounds.op], counter, limit))
        if bounds.exit_at is None:
            test = self.comparison() if choices.chance(40) else ir.Compare("!=", counter, start)
        else:
            test = ir.Compare("!=", counter, self._known(counter.type, bounds.exit_at))
        loop = ir.Loop(self.world.new_site(), test, (*body, self._advance(counter, bounds.stride)), top_tested=False)
        return (*before, *kernel.before, self._assign(counter, start), loop, *kernel.after)

    def _counter(self, type_: str | None = None) -> ir.Local:
        type_ = type_ or (ir.LONG if ir.LONG in self.writable and self.choices.chance(45) else ir.INT)
        self.loop_counters.append(self._declare(type_, "i"))
        return self.loop_counters[-1]

    def _advance(self, counter: ir.Local, stride: int) -> ir.Assign:
        return self._assign(counter, ir.Binary(counter.type, "+", counter, ir.Literal(counter.type, stride)))

    def _known(self, type_: str, value: int, opaque_rate: int = 50) -> ir.Expr:
        """A literal, or a static that nothing writes."""
        return self.world.opaque(value, type_) if self.choices.chance(opaque_rate) else ir.Literal(type_, value)

    def _ends(self, counter: ir.Local, bounds: Bounds) -> tuple[ir.Block, ir.Expr, ir.Expr]:
        """What must come before the loop, then its start and its limit."""
        type_ = counter.type
        start, limit = self._known(type_, bounds.start), self._known(type_, bounds.limit, 60)
        if isinstance(limit, ir.Literal):
            return (), start, limit
        if 0 <= bounds.limit <= MAX_INT and self.choices.chance(30):  # gives the limit a static range
            limit = ir.Binary(type_, "&", limit, ir.Literal(type_, (1 << bounds.limit.bit_length()) - 1))
        end = self._declare(type_, "end")
        return (self._assign(end, limit),), start, end

    def _loop(
        self, counter: ir.Local, bounds: Bounds, top_tested: bool, kernel: Kernel, limit: ir.Expr | None = None
    ) -> ir.Block:
        body, (before, start, end) = kernel.body, self._ends(counter, bounds)
        if bounds.exit_at is not None:
            body = self._with_break(body, ir.Compare("==", counter, self._known(counter.type, bounds.exit_at)))
        site, test = self.world.new_site(), ir.Compare(bounds.op, counter, limit or end)
        before = (*before, *kernel.before)
        if top_tested:
            return (
                *before,
                ir.Loop(site, test, body, counter=ir.Counter(counter, start, bounds.stride)),
                *kernel.after,
            )
        loop = ir.Loop(site, test, (*body, self._advance(counter, bounds.stride)), top_tested=False)
        return (*before, self._assign(counter, start), loop, *kernel.after)

    def _general_loop(self, room: int) -> ir.Block:
        """Its test is anything at all, so it also counts its trips and gives up."""
        choices, trips = self.choices, self._trips()
        if trips < 2:
            return self._load(room)
        fuel, site = self._declare(ir.INT, "i"), self.world.new_site()
        test = self.reference_comparison() if choices.chance(50) else self.comparison()
        with self._inside(trips, fuel):
            body = self._with_break(self._nested(room - 4), ir.Compare(">=", fuel, ir.Literal(ir.INT, trips)))
        loop = ir.Loop(site, test, (self._advance(fuel, 1), *body), not choices.chance(30))
        return self._assign(fuel, ir.zero(ir.INT)), loop
