"""Well-typed expressions over one method's locals."""

from __future__ import annotations

from ...model.ir import program as ir
from ...model.ir.arithmetic import COMPARISONS, SHIFTS
from .world import World

_INTEGER_OPS = ("+", "+", "-", "*", "&", "|", "^", "^", *SHIFTS, "/", "%")
_DOUBLE_OPS = ("+", "-", "*", "/")
_ORDERINGS = tuple(COMPARISONS)


class Expressions:
    def __init__(self, world: World) -> None:
        self.world, self.choices = world, world.choices
        self.writable: dict[str, list[ir.Local]] = {}  # by type; the references among them are solid
        self.nullable: list[ir.Local] = []  # all of type Node
        self.tested: list[ir.Local] = []  # nullable ones that a test has shown not to be null
        self.counters: list[ir.Local] = []  # of the enclosing loops
        self.recent: list[ir.Slot] = []  # slots of references that were accessed lately

    def takes_risk(self) -> bool:
        return self.world.risk > 0 and self.choices.chance(self.world.risk)

    def value(self, type_: str, *, nullable: bool = False, depth: int = 1) -> ir.Expr:
        if type_ in ir.NUMERIC:
            return self.number(type_, depth)
        return self.maybe_null() if nullable and self.choices.chance(40) else self.solid(type_, depth)

    def solid(self, type_: str, depth: int = 0) -> ir.Expr:
        choices = self.choices
        if type_ == "Node" and self.tested and choices.chance(40):
            return choices.pick(self.tested)
        if choices.chance(self.world.constant_rate):
            return choices.pick(self.world.constants[type_])
        if type_ in self.writable and not (depth > 0 and choices.chance(35)):
            return choices.pick(self.writable[type_])
        return self.slot(type_, depth - 1) if depth > 0 else self.world.statics[type_][0]

    def maybe_null(self) -> ir.Expr:
        if self.choices.chance(20):
            return ir.zero("Node")
        if self.nullable and self.choices.chance(50):
            return self.choices.pick(self.nullable)
        return self.slot("Node", nullable=True)

    def slot(self, type_: str, depth: int = 0, *, nullable: bool = False) -> ir.Slot:
        choices, world = self.choices, self.world
        fields = [pair for pair in world.fields.get(type_, ()) if (pair[1] in world.nullable) == nullable]
        slot: ir.Slot
        if not nullable and f"{type_}[]" in world.constants and choices.chance(30):
            slot = ir.Element(type_, self.solid(f"{type_}[]", depth), self._index())
        elif fields and not choices.chance(15):
            owner, name = choices.pick(fields)
            risky = owner == "Node" and self.takes_risk()
            slot = world.field_of(self._risky_base() if risky else self.solid(owner, depth), name, type_)
        else:
            slot = world.statics[type_][nullable]
        if type_ not in ir.NUMERIC:
            self.recent.append(slot)
        return slot

    def _risky_base(self) -> ir.Expr:
        return (
            self.choices.pick(self.nullable)
            if self.nullable and self.choices.chance(30)
            else self.slot("Node", nullable=True)
        )

    def is_nullable(self, slot: ir.Slot) -> bool:
        return isinstance(slot, (ir.Static, ir.Field)) and slot.name in self.world.nullable

    def _index(self) -> ir.Expr:
        length = self.world.array_length
        if self.takes_risk():
            return self.choices.pick((ir.Literal(ir.INT, length), ir.Literal(ir.INT, -1), self.number(ir.INT, 0)))
        if self.choices.chance(30):
            return ir.Literal(ir.INT, self.choices.below(length))
        return ir.Binary(ir.INT, "&", self.variable(ir.INT), ir.Literal(ir.INT, self.world.index_mask))

    def variable(self, type_: str) -> ir.Expr:
        if type_ == ir.INT and self.counters and self.choices.chance(50):
            return self.choices.pick(self.counters)
        return self.choices.pick(self.writable[type_]) if type_ in self.writable else self.world.statics[type_][0]

    def number(self, type_: str, depth: int) -> ir.Expr:
        choices, world = self.choices, self.world
        shape = choices.below(20 if depth > 0 else 11)
        if shape < 6:
            return self.variable(type_)
        if shape < 8:
            return world.literal(type_)
        if shape < 11:
            return self.slot(type_)
        if shape < 17:
            return self.binary(type_, self.number(type_, depth - 1), depth - 1)
        source = choices.pick(world.numeric)
        if source != type_:
            return ir.Convert(type_, self.number(source, depth - 1))
        if type_ == ir.INT and ir.is_array(world.references[-1]):
            return ir.Length(ir.INT, self.solid(world.references[-1]))
        return self.slot(type_, depth)

    def binary(self, type_: str, left: ir.Expr, depth: int) -> ir.Binary:
        op = self.choices.pick(_DOUBLE_OPS if type_ == ir.DOUBLE else _INTEGER_OPS)
        right = self.number(ir.INT if op in SHIFTS else type_, depth)
        if type_ != ir.DOUBLE and op in ("/", "%") and not self.takes_risk():
            right = ir.Binary(type_, "|", right, ir.Literal(type_, 1))
        return ir.Binary(type_, op, left, right)

    def comparison(self) -> ir.Compare:
        type_ = self.choices.pick(self.world.numeric)
        return ir.Compare(self.choices.pick(_ORDERINGS), self.variable(type_), self.number(type_, 1))

    def reference_comparison(self) -> ir.Compare:
        type_ = self.choices.pick(self.world.references)
        left = self.value(type_, nullable=type_ == "Node")
        return ir.Compare(self.choices.pick(("==", "!=")), left, self.solid(type_, 1))
