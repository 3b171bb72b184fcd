"""Statements for the bodies of hot loops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, COMPARISONS, wrap
from ..statements import MAX_NESTING, Callee
from .disguises import applied, converted
from .stage import Stage
from .values import Values

_BLOCKS = ("body", "then", "otherwise")
_UPDATES = ("+", "+", "+", "-", "*", "^", "|", "&")


class Bodies(Values):
    def __init__(self, stage: Stage, name: str, callees: Sequence[Callee]) -> None:
        super().__init__(stage, name, callees)
        self._last_test: ir.Compare | None = None

    def _number_type(self) -> str:
        return self.choices.pick(self.world.numeric)

    def _local(self, type_: str) -> ir.Local:
        if type_ not in self.writable or (len(self.writable[type_]) < 3 and self.choices.chance(15)):
            return self._writable(type_)
        return self.choices.pick(self.writable[type_])

    def _updated(self, target: ir.Local | ir.Slot, amount: ir.Expr) -> ir.Block:
        op = self.choices.pick(_UPDATES[:5] if target.type == ir.DOUBLE else _UPDATES)
        return (self._assign(target, ir.Binary(target.type, op, target, amount)),)

    def _reduction(self, room: int) -> ir.Block:
        type_ = self._number_type()
        return self._updated(self._local(type_), self.number(type_, self.choices.below(3)))

    def _recurrence(self, room: int) -> ir.Block:
        """No closed form replaces it, so it keeps its loop alive."""
        local = self._local(self._number_type())
        if local.type == ir.DOUBLE:
            return (self._assign(local, ir.Binary(ir.DOUBLE, "*", local, self.world.literal(ir.DOUBLE))),)
        scaled = applied(local, "*", self.choices.pick((3, 5, 31, 33)))
        return (
            self._assign(local, ir.Binary(local.type, self.choices.pick("++^"), scaled, self.variable(local.type))),
        )

    def _second_counter(self, room: int) -> ir.Block:
        local = self._local(self.choices.pick([type_ for type_ in self.world.numeric if type_ != ir.DOUBLE]))
        step = self.choices.pick((1, 1, -1, 2, 3, -7, 1 << 20, self.choices.between(1, 1 << 30)))
        return (self._advance(local, step),)

    def _fixed_update(self, room: int) -> ir.Block:
        slot = self.slot(self._number_type())
        value = self.number(slot.type, self.choices.below(2))
        return self._updated(slot, value) if self.choices.chance(50) else (self._assign(slot, value),)

    def _sweep(self, room: int) -> ir.Block:
        choices, element = self.choices, self._element(self.choices.pick((*self.world.numeric * 2, "Node")))
        if choices.chance(15):  # neighbours, which C2 may pack into one store
            indices = (applied(element.index, "+", offset) for offset in (0, choices.pick((1, -1))))
            pair = tuple(
                self._assign(ir.Element(element.type, element.base, i), self.value(element.type)) for i in indices
            )
            inside = ir.Compare("<", applied(element.index, "+", 1), ir.Literal(ir.INT, self.stage.length))
            site = self.world.new_site()
            return (
                ir.If(
                    site, inside, (ir.If(self.world.new_site(), ir.Compare(">", element.index, ir.zero(ir.INT)), pair),)
                ),
            )
        value = self._element(element.type) if choices.chance(35) else self.value(element.type)
        if element.type == "Node":
            return (self._assign(element, value),)
        value = self.binary(element.type, value, 0) if choices.chance(40) else value
        return self._updated(element, value) if choices.chance(35) else (self._assign(element, value),)

    def _gather(self, room: int) -> ir.Block:
        element = self._element(self._number_type())
        total = self._local(element.type if self.choices.chance(75) else self._number_type())
        return self._updated(total, converted(element, total.type))

    def _division(self, room: int) -> ir.Block:
        """Its divisor is zero just outside the loop's range, or behind a test: C2 must not move it there."""
        choices, guard = self.choices, None
        if self.spans and choices.chance(70):
            counter, low, high = self._span()
            divisor = applied(counter, "+", 1 - low - self.takes_risk() if choices.chance(75) else -1 - high)
        else:
            divisor = (
                self.variable(ir.INT)
                if choices.chance(50)
                else self._bound(ir.INT, choices.pick((0, 1, 7, -1)), (0, 3), 100)
            )
            guard = None if self.takes_risk() else ir.Compare("!=", divisor, ir.zero(ir.INT))
        type_ = (
            divisor.type if choices.chance(70) or ir.LONG not in self.world.numeric else choices.pick((ir.INT, ir.LONG))
        )
        quotient = ir.Binary(type_, choices.pick("/%"), self.number(type_, 0), converted(divisor, type_))
        # A result that is overwritten or unused lets the division float.
        targets = (self._local(type_), self._local(type_), self.slot(type_), self._declare(type_, "unused"))
        block = (self._assign(choices.pick(targets), quotient),)
        return (ir.If(self.world.new_site(), guard, block),) if guard else block

    def _extremum(self, room: int) -> ir.Block:
        best = self._local(self._number_type())
        value, site = self.number(best.type, 1), self.world.new_site()
        return (
            ir.If(
                site, ir.Compare(self.choices.pick(("<", ">", "<=", ">=")), value, best), (self._assign(best, value),)
            ),
        )

    def _test(self) -> ir.Compare:
        """C2 merges a test with an earlier one that is the same."""
        if self._last_test is None or not self.choices.chance(30):
            self._last_test = self._counter_test()
        return self._last_test

    def _counter_test(self) -> ir.Compare:
        """Its value changes within the loop's range or just outside, or is the same on every trip."""
        choices = self.choices
        if not self.spans or choices.chance(25):
            flag = self._bound(ir.INT, choices.below(2), (0, 1), 100)
            return ir.Compare(choices.pick(("==", "!=")), flag, ir.zero(ir.INT))
        counter, low, high = self._span()
        if choices.chance(20):
            remainder = applied(counter, *choices.pick((("&", 1), ("&", 3), ("%", 2), ("%", 3), ("%", 7))))
            return ir.Compare(choices.pick(("==", "!=")), remainder, ir.Literal(counter.type, choices.below(2)))
        scale, offset, bits = (
            choices.pick((1, 1, 1, 1, -1, 2, 3, 1 << 28)),
            choices.pick((0, 0, 0, 1, -5)),
            BITS[counter.type],
        )
        left = self._plus(applied(counter, "*", scale), offset)
        turns = [wrap(scale * at + offset, bits) for at in (low - 1, low, low + 1, (low + high) // 2, high, high + 1)]
        right = self._bound(counter.type, choices.pick(turns), turns)
        if choices.chance(15):  # an unsigned comparison
            left, right = applied(left, "+", 1 << bits - 1), applied(right, "+", 1 << bits - 1)
        return ir.Compare(choices.pick(tuple(COMPARISONS)), left, right)

    def _guarded(self, room: int) -> ir.Block:
        if self.nesting >= MAX_NESTING:
            return self._reduction(room)
        shape = self.choices.below(10)
        if shape < 6:
            return self._if(room, self._test)
        site, test, then = self.world.new_site(), self._test(), () if shape < 7 else self._nested(2)
        # C2 merges what both arms do, and must not lift it above its own checks.
        return (ir.If(site, test, (*self._fixed_update(1), *then) if shape == 9 else then, self._copied(then)),)

    def _copied(self, block: ir.Block) -> ir.Block:
        copies = []
        for statement in block:
            inner = {name: self._copied(part) for name in _BLOCKS if (part := getattr(statement, name, ()))}
            copies.append(replace(statement, site=self.world.new_site(), **inner))  # type: ignore[arg-type]
        return tuple(copies)

    def _counter_exit(self, room: int) -> ir.Block:
        return (self._leave_if(self._test()),) if self.in_loop else self._reduction(room)

    def _attempt(self, room: int) -> ir.Block:
        """What it catches may well throw, at the loop's first or last trip or on another input."""
        if self.nesting >= MAX_NESTING:
            return self._reduction(room)
        site, risk = self.world.new_site(), self.world.risk
        self.world.risk = self.choices.pick((risk, 30, 60))
        body = self.choices.pick((self._division, self._sweep, self._gather, self._nested, self._nested))(min(room, 4))
        self.world.risk = risk
        return (ir.Try(site, body),)

    def _leave_if(self, test: ir.Compare) -> ir.If:
        site = self.world.new_site()
        return ir.If(site, test, (ir.Break(self.world.new_site()) if self.choices.chance(60) else self._return(),))

    def _search(self, room: int) -> ir.Block:
        """It leaves its loop when it finds an object."""
        if not self.in_loop:
            return self._load(room)
        found = self.slot("Node", self.choices.below(2), nullable=self.choices.chance(40))
        wanted = ir.zero("Node") if self.choices.chance(15) else self.solid("Node", self.choices.below(2))
        return (self._leave_if(ir.Compare("==", found, wanted)),)

    def _fence(self, room: int) -> ir.Block:
        """No load moves across it, so a loop keeps the loads and null checks that it would otherwise lose."""
        if self.choices.chance(30):
            return self._updated(self._local(ir.INT), self.stage.flag())
        return (self._assign(self.stage.flag(), self.number(ir.INT, 0)),)

    def _second_lock(self, room: int) -> ir.Block:
        """HotSpot compiles no method that locks one local twice, so the object is loaded anew."""
        if self.nesting >= MAX_NESTING:
            return self._load(room)
        local = self._declare("Node", "m")
        return self._assign(local, self.slot("Node")), self._synchronized(local, room)

    def _idle_lock(self, room: int) -> ir.Block:
        """C2 sees control flow here at first, and nothing once escape analysis has run."""
        lock = self._declare("Node", "e")
        return self._assign(lock, ir.New("Node")), ir.Synchronized(self.world.new_site(), lock, ())
