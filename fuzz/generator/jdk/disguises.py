"""Numbers that the generator knows, and that C2 knows in part, or only after some rounds of optimization."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, wrap
from ..methods import MethodGenerator
from ..statements import Callee
from .stage import Stage


def converted(expr: ir.Expr, type_: str) -> ir.Expr:
    return expr if expr.type == type_ else ir.Convert(type_, expr)


def applied(expr: ir.Expr, op: str, number: int) -> ir.Expr:
    if (op, number) in (("+", 0), ("*", 1)):
        return expr
    type_ = ir.INT if op in ("<<", ">>", ">>>") else expr.type
    return ir.Binary(expr.type, op, expr, ir.Literal(type_, wrap(number, BITS[type_])))


class Disguises(MethodGenerator):
    def __init__(self, stage: Stage, name: str, callees: Sequence[Callee]) -> None:
        super().__init__(stage.world, name, callees)
        self.stage, self.max_repeats = stage, stage.max_repeats
        self.prelude: list[ir.Statement] = []  # comes first in the method, so what it assigns can be used anywhere
        self._folded: list[tuple[ir.Local, int]] = []

    def generate(self, size: int) -> Callee:
        method, repeats = self._generate(size)
        return Callee(replace(method, body=(*self.prelude, *method.body)), repeats)

    def _generate(self, size: int) -> Callee:
        return super().generate(size)

    def _known(self, type_: str, value: int, opaque_rate: int = 50) -> ir.Expr:
        value = wrap(value, BITS[type_])
        if not self.choices.chance(self.stage.disguise_rate):
            return super()._known(type_, value, opaque_rate)
        if self.choices.chance(35):
            return self._one_of_two(type_, value)
        local, folded = (
            self.choices.pick(self._folded) if self._folded and self.choices.chance(60) else self._fold_late()
        )
        return applied(converted(local, type_), "+", value - folded)

    def _bound(self, type_: str, value: int, alternatives: Sequence[int], opaque_rate: int | None = None) -> ir.Expr:
        """Other inputs may give it one of the alternatives."""
        bound = self._known(type_, value, self.stage.opaque_rate if opaque_rate is None else opaque_rate)
        if isinstance(bound, ir.Static):
            self.stage.alternatives[bound] = [wrap(other, BITS[type_]) for other in alternatives]
        return bound

    def _one_of_two(self, type_: str, value: int) -> ir.Local:
        """Its type is a range, which often ends at the edge of all numbers."""
        local, flag, edge = self._declare(type_, "either"), self.world.opaque(0), 1 << BITS[type_] - 1
        self.stage.alternatives[flag] = [1]
        other = self.choices.pick((edge - 1, edge - 2, -edge, -edge + 1, 0, value + 1, value - 2, value // 2))
        arms = [(self._assign(local, ir.Literal(type_, wrap(number, BITS[type_]))),) for number in (value, other)]
        self.prelude.append(ir.If(self.world.new_site(), ir.Compare("==", flag, ir.zero(ir.INT)), *arms))
        return local

    def _fold_late(self) -> tuple[ir.Local, int]:
        """What a tiny loop leaves behind. If it starts from another such value, it folds one round later."""
        local, trips = self._declare(ir.INT, "folded"), self.choices.between(1, 4)
        earlier = self._folded[-1] if self._folded and self.choices.chance(60) else None
        start, first = earlier or (ir.Literal(ir.INT, 2), 2)
        op, amount, last = self.choices.pick((("+", 1, first + trips), ("*", 2, 2 * first)))
        test, step = ir.Compare("<", local, ir.Literal(ir.INT, last)), self._assign(local, applied(local, op, amount))
        self.prelude += self._assign(local, start), ir.Loop(self.world.new_site(), test, (step,))
        self._folded.append((local, last))
        return local, last
