"""Expressions over loop counters, long arrays and statics, and the idioms that C2 rewrites."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, MAX_INT
from ..statements import Callee
from .disguises import Disguises, applied, converted
from .stage import Stage


class Span(NamedTuple):
    """The values that a counter takes within its loop, on the plain input."""

    counter: ir.Local
    low: int
    high: int


class Values(Disguises):
    indexes_by_counter = True

    def __init__(self, stage: Stage, name: str, callees: Sequence[Callee]) -> None:
        super().__init__(stage, name, callees)
        self.spans: list[Span] = []  # of those enclosing loops whose bounds are tame
        self._fresh_arrays: dict[str, ir.Local] = {}
        self._last_number: dict[str, ir.Slot] = {}

    def solid(self, type_: str, depth: int = 0) -> ir.Expr:
        if self.choices.chance(self.stage.static_rate // (1 + 2 * (depth > 0))):
            return self.stage.scalar(type_)
        return super().solid(type_, depth)

    def slot(self, type_: str, depth: int = 0, *, nullable: bool = False) -> ir.Slot:
        if type_ in ir.NUMERIC and self.choices.chance(self.stage.static_rate):
            return self.stage.scalar(type_)
        if self.spans and not nullable and type_ in (*ir.NUMERIC, "Node") and self.choices.chance(30):
            return self._element(type_)
        last = self._last_number.get(type_)
        if last and self.choices.chance(40) and self._is_still_safe(last):
            return last
        slot = super().slot(type_, depth, nullable=nullable)
        if type_ in ir.NUMERIC:
            self._last_number[type_] = slot
        return slot

    def variable(self, type_: str) -> ir.Expr:
        if self.spans and self.choices.chance(35):
            return converted(self._span().counter, type_)
        return super().variable(type_)

    def number(self, type_: str, depth: int) -> ir.Expr:
        if type_ != ir.DOUBLE and depth > 0 and self.choices.chance(self.stage.idiom_rate):
            return self._idiom(self.number(type_, depth - 1))
        return super().number(type_, depth)

    def _span(self) -> Span:
        return self.spans[-1] if self.choices.chance(70) else self.choices.pick(self.spans)

    def _plus(self, expr: ir.Expr, offset: int) -> ir.Expr:
        addend = self._bound(expr.type, offset, (offset + 1, offset - 1), self.stage.opaque_rate // 3)
        return expr if addend == ir.zero(expr.type) else ir.Binary(expr.type, "+", expr, addend)

    def _element(self, type_: str) -> ir.Element:
        return ir.Element(type_, self._array(type_), self._linear_index())

    def _array(self, element: str) -> ir.Expr:
        """C2 knows the length of one that the method allocates, and that it starts as zeros."""
        choices, length = self.choices, self.stage.length
        if element not in ir.NUMERIC or not choices.chance(self.stage.fresh_rate):
            return self.stage.array(element)
        if element not in self._fresh_arrays:
            fresh = self._fresh_arrays[element] = self._declare(f"{element}[]", "fresh")
            self.prelude.append(self._assign(fresh, ir.New(fresh.type, self._known(ir.INT, length, 25))))
            if choices.chance(30):
                zero, count = ir.zero(ir.INT), ir.Literal(ir.INT, choices.pick((length, length // 2, 3)))
                self.prelude.append(
                    ir.ArrayCopy(self.world.new_site(), (self.stage.array(element), zero, fresh, zero, count))
                )
            if choices.chance(70):
                self.prelude.append(self._assign(self.world.add_static(fresh.type, "kept", ir.zero(fresh.type)), fresh))
        return self._fresh_arrays[element]

    def _linear_index(self) -> ir.Expr:
        """`scale * i + offset`, the form whose range check C2 moves out of the loop, if that can stay in bounds."""
        choices, length = self.choices, self.stage.length
        if self.spans and self.indexes_by_counter and not choices.chance(15):
            (counter, low, high), scale = self._span(), choices.pick((1, 1, 1, 1, 1, 1, -1, -1, 2, -2, 3, 4))
            scale = scale if abs(scale) * (high - low) < length else 1
            index, (low, high) = applied(counter, "*", scale), sorted((scale * low, scale * high))
            other = choices.pick(self.spans)
            if other.counter != counter and high - low + other.high - other.low < length and choices.chance(40):
                index = ir.Binary(index.type, "+", index, converted(other.counter, index.type))
                low, high = low + other.low, high + other.high
            if high - low < length:
                offset = choices.pick((0, 0, 0, 1, -1, 2, choices.between(-low, length - 1 - high)))
                offset = min(max(offset, -low), length - 1 - high) + self.takes_risk() * choices.pick((1, -1))
                return converted(self._plus(index, offset), ir.INT)
        if choices.chance(45):
            return self._bound(ir.INT, choices.below(length), (-1, 0, length - 1, length, MAX_INT), 70)
        source = self._element(ir.INT) if choices.chance(20) else self.variable(ir.INT)
        if choices.chance(50):
            return applied(applied(source, ">>>", 1), "%", length)
        return applied(source, "&", (1 << length.bit_length() - 1) - 1)

    def _is_still_safe(self, expr: ir.Expr) -> bool:
        is_gone = expr in self.loop_counters and all(span.counter != expr for span in self.spans)
        return not is_gone and super()._is_still_safe(expr)

    def _idiom(self, x: ir.Expr) -> ir.Expr:
        choices, type_, bits = self.choices, x.type, BITS[x.type]
        count, other = choices.pick((1, 2, 3, 8, 16, bits - 16, bits - 8, bits - 1)), self.variable(type_)
        match choices.below(9):
            case 0:  # a cast to byte or short
                return applied(applied(x, "<<", count), choices.pick((">>", ">>>")), count)
            case 1:  # a rotation
                return ir.Binary(type_, "|", applied(x, "<<", count), applied(x, ">>>", bits - count))
            case 2:
                return applied(x, "&", choices.pick(((1 << count) - 1, -1 << count, 0xFF, 0xFFFF, 0xFFFF_FFFF)))
            case 3:
                return applied(x, choices.pick(("/", "%")), choices.pick((2, 3, 7, 8, 10, -1, -4, 1 << count)))
            case 4:
                return applied(x, "*", choices.pick((3, 5, 7, 31, -1, 1 << count, (1 << count) + 1)))
            case 5:
                return converted(converted(x, choices.pick((ir.INT, ir.LONG, ir.DOUBLE))), type_)
            case 6:
                shifted = applied(applied(x, "+", choices.between(-9, 9)), "<<", count)
                return applied(ir.Binary(type_, "+", shifted, other), "&", choices.pick(((1 << count) - 1, 3, -4)))
            case 7:
                return ir.Binary(
                    type_, choices.pick(("-", "+", "^")), ir.Binary(type_, choices.pick(("+", "-")), x, other), other
                )
        return ir.Binary(type_, choices.pick(("&", "|", "+")), applied(x, "^", -1), applied(other, ">>", count))
