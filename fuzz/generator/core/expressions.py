"""Draws well-typed expressions. `depth` says how many more levels of operands an expression may have."""

from __future__ import annotations

from ....model.ir import program as ir
from ....model.ir.arithmetic import BITS, COMPARISONS, SHIFTS, convert, wrap
from ....model.ir.walk import operands
from .scope import Scope

_INTEGER_OPS = ("+", "+", "-", "*", "&", "|", "^", "^", *SHIFTS, "/", "%")
_DOUBLE_OPS = ("+", "-", "*", "/")
_ORDERINGS = tuple(COMPARISONS)


def draw_value(scope: Scope, type_: str, *, nullable: bool = False) -> ir.Expr:
    """Draws a number or a reference."""
    if type_ in ir.NUMERIC:
        return draw_number(scope, type_, 1)
    if nullable and scope.choices.chance(40):
        return _maybe_null(scope)
    return draw_reference(scope, type_, 1)


def draw_reference(scope: Scope, type_: str, depth: int = 0) -> ir.Expr:
    """Draws a reference that is never null."""
    for offer in scope.tables.reference_offers:
        if offered := offer(scope, type_, depth):
            return offered
    choices, world = scope.choices, scope.world
    if type_ == "Node" and scope.tested and choices.chance(40):
        return choices.pick(scope.tested)
    if choices.chance(world.constant_rate):
        return choices.pick(world.constants[type_])
    if type_ in scope.writable and not (depth > 0 and choices.chance(35)):
        return choices.pick(scope.writable[type_])
    return draw_slot(scope, type_, depth - 1) if depth > 0 else world.statics[type_]


def _maybe_null(scope: Scope) -> ir.Expr:
    if scope.choices.chance(20):
        return ir.zero("Node")
    return _nullable_node(scope, local_rate=50)


def _nullable_node(scope: Scope, local_rate: int) -> ir.Expr:
    if scope.nullable and scope.choices.chance(local_rate):
        return scope.choices.pick(scope.nullable)
    return draw_slot(scope, "Node", nullable=True)


def draw_slot(scope: Scope, type_: str, depth: int = 0, *, nullable: bool = False) -> ir.Slot:
    """Draws an array element, a field or a static."""
    for offer in scope.tables.slot_offers:
        if offered := offer(scope, type_, nullable):
            return offered
    choices, world = scope.choices, scope.world
    fields = world.fields.get((type_, nullable))
    slot: ir.Slot
    if not nullable and f"{type_}[]" in world.constants and choices.chance(30):
        slot = ir.Element(type_, draw_reference(scope, f"{type_}[]", depth), draw_index(scope))
    elif fields and not choices.chance(15):
        owner, name = choices.pick(fields)
        may_be_null = owner == "Node" and world.takes_risk()
        base = _nullable_node(scope, local_rate=30) if may_be_null else draw_reference(scope, owner, depth)
        slot = world.field_of(base, name, type_)
    else:
        slot = world.nullable_statics[type_] if nullable else world.statics[type_]
    if type_ in ir.NUMERIC:
        scope.last_number_slot[type_] = slot
    else:
        scope.reference_slots.append(slot)
    return slot


def draw_index(scope: Scope) -> ir.Expr:
    """Draws an index that fits every solid array, unless it takes a risk."""
    for offer in scope.tables.index_offers:
        if offered := offer(scope):
            return offered
    choices, length = scope.choices, scope.world.array_length
    if scope.world.takes_risk():
        return choices.pick((ir.Literal(ir.INT, length), ir.Literal(ir.INT, -1), draw_number(scope, ir.INT, 0)))
    if choices.chance(30):
        return ir.Literal(ir.INT, choices.below(length))
    return masked_below(draw_variable(scope, ir.INT), length)


def draw_variable(scope: Scope, type_: str) -> ir.Expr:
    """Draws a numeric local, or a static if the method has no local of that type."""
    for offer in scope.tables.variable_offers:
        if offered := offer(scope, type_):
            return offered
    if type_ == ir.INT and scope.counters and scope.choices.chance(50):
        return scope.choices.pick(scope.counters)
    if type_ in scope.writable:
        return scope.choices.pick(scope.writable[type_])
    return scope.world.statics[type_]


def draw_number(scope: Scope, type_: str, depth: int) -> ir.Expr:
    tables = scope.tables
    for offer in tables.number_offers:
        if offered := offer(scope, type_, depth):
            return offered
    produce = scope.choices.pick(tables.numbers if depth > 0 else tables.leaf_numbers)
    return produce(scope, type_, depth)


def draw_binary(scope: Scope, type_: str, left: ir.Expr, depth: int) -> ir.Binary:
    """Draws an operator and a right operand. An integer divisor is made odd, unless it takes a risk."""
    op = scope.choices.pick(_DOUBLE_OPS if type_ in ir.FLOATING else _INTEGER_OPS)
    right = draw_number(scope, ir.INT if op in SHIFTS else type_, depth)
    if type_ not in ir.FLOATING and op in ("/", "%") and not scope.world.takes_risk():
        right = ir.Binary(type_, "|", right, ir.Literal(type_, 1))
    return ir.Binary(type_, op, left, right)


def draw_comparison(scope: Scope) -> ir.Compare:
    type_ = scope.choices.pick(scope.world.numeric)
    return ir.Compare(scope.choices.pick(_ORDERINGS), draw_variable(scope, type_), draw_number(scope, type_, 1))


def draw_reference_comparison(scope: Scope) -> ir.Compare:
    type_ = scope.choices.pick(scope.world.references)
    left = draw_value(scope, type_, nullable=type_ == "Node")
    choices = scope.choices
    right = choices.pick(scope.world.constants[type_]) if choices.chance(20) else draw_reference(scope, type_, 1)
    return ir.Compare(choices.pick(("==", "!=")), left, right)


def known_number(scope: Scope, type_: str, value: int, opaque_rate: int = 50) -> ir.Expr:
    """Draws an expression with the given integer value. `opaque_rate` is the percent that are opaque statics."""
    value = wrap(value, BITS[type_])
    for offer in scope.tables.known_offers:
        if offered := offer(scope, type_, value):
            return offered
    return scope.world.opaque(value, type_) if scope.choices.chance(opaque_rate) else ir.Literal(type_, value)


def is_still_safe(scope: Scope, expr: ir.Expr) -> bool:
    """Tells whether an expression that was made earlier in the method is as safe here as it was there."""
    if isinstance(expr, ir.Local) and expr in scope.nullable and expr not in scope.tested:
        return False
    for is_stale in scope.tables.stale_tests:
        if is_stale(scope, expr):
            return False
    return all(is_still_safe(scope, operand) for operand in operands(expr))


def varied_test(scope: Scope, test: ir.Expr) -> ir.Expr:
    """Lets the features build on a test that the program does not rely on."""
    for offer in scope.tables.test_offers:
        test = offer(scope, test) or test
    return test


def draw_any_number(scope: Scope, type_: str, depth: int) -> ir.Expr:
    """Draws a number of any type, even of one that the world has no slots for."""
    numeric = scope.world.numeric
    if type_ in numeric:
        return draw_number(scope, type_, depth)
    if scope.choices.chance(20):
        return scope.world.literal(type_)
    return converted(draw_number(scope, ir.INT if type_ in ir.SUBWORD else scope.choices.pick(numeric), depth), type_)


def seen_as(expr: ir.Expr, type_: str) -> ir.Expr:
    return expr if expr.type == type_ else ir.Cast(type_, expr)


def converted(expr: ir.Expr, type_: str) -> ir.Expr:
    if isinstance(expr, ir.Literal) and type_ in (*ir.SUBWORD, ir.FLOAT):  # as the text form has it
        return ir.Literal(type_, convert(expr.value or 0, type_))
    return expr if expr.type == type_ else ir.Convert(type_, expr)


def applied(expr: ir.Expr, op: str, number: int) -> ir.Expr:
    """Returns `expr op number` for an integer expression, leaving out `+ 0` and `* 1`."""
    if (op, number) in (("+", 0), ("*", 1)):
        return expr
    type_ = ir.INT if op in SHIFTS else expr.type
    return ir.Binary(expr.type, op, expr, ir.Literal(type_, wrap(number, BITS[type_])))


def masked_below(expr: ir.Expr, length: int) -> ir.Expr:
    """Keeps so few low bits of an int that it is an index into an array of that length."""
    return ir.Binary(ir.INT, "&", expr, ir.Literal(ir.INT, (1 << (length.bit_length() - 1)) - 1))
