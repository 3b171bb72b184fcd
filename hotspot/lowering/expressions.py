"""Writes a program's names, types and expressions in Java."""

from __future__ import annotations

import math
import re
from typing import Any, assert_never

from ...model.ir import program as ir
from ...model.ir.arithmetic import BITS, COMPARISONS, convert, double_op, integer_op
from ...model.ir.printer import needs_parentheses

_KEYWORDS = """abstract assert boolean byte case catch char const continue default enum extends false final finally
float goto implements import instanceof interface native package permits private protected public record sealed short
strictfp super switch this throw throws transient true try var void volatile yield _"""
_OBJECT_METHODS = "clone equals finalize getClass hashCode notify notifyAll toString wait"
_OUR_NAMES = """CheckedProgram CloneNotSupportedException Cloneable Collector Double Elements Exception Handles Lanes
OffHeap Outcome PhantomReference Probe RuntimeException String System UnderTest VarHandle WeakReference WrongResult
input offHeap outcome"""
_RESERVED = frozenset(f"{_KEYWORDS} {_OBJECT_METHODS} {_OUR_NAMES}".split())


def java_name(name: str) -> str:
    """No name of a program has a `$`, so one that Java or the harness needs is told apart by it."""
    return f"{name}$" if name in _RESERVED or re.match("Program|Test", name) else name


def constant_test(test: ir.Compare) -> bool | None:
    """Returns the test's value if javac takes it for a constant, and so refuses the code that it cuts off."""
    left, right = _constant(test.left), _constant(test.right)
    return None if left is None or right is None else COMPARISONS[test.op](left, right)


def _constant(expr: ir.Expr) -> Any:
    """Returns the value of what Java calls a constant expression, and None for any other."""
    if expr.type not in ir.NUMERIC:
        return None
    match expr:
        case ir.Literal():
            return expr.value
        case ir.Convert():
            value = _constant(expr.operand)
            return None if value is None else convert(value, expr.type)
        case ir.Binary():
            left, right = _constant(expr.left), _constant(expr.right)
            if left is None or right is None:
                return None
            if expr.type == ir.DOUBLE:
                return double_op(expr.op, left, right)
            divides_by_zero = expr.op in ("/", "%") and right == 0
            return None if divides_by_zero else integer_op(expr.op, left, right, BITS[expr.type])
        case (
            ir.Local()
            | ir.Constant()
            | ir.Static()
            | ir.Field()
            | ir.Element()
            | ir.OffHeap()
            | ir.Length()
            | ir.New()
            | ir.NewReference()
            | ir.Clone()
        ):
            return None
        case _:
            assert_never(expr)


def literal(expr: ir.Literal) -> str:
    value = expr.value
    if isinstance(value, float) and not math.isfinite(value):
        return "Double.NaN" if math.isnan(value) else f"Double.{'POSITIVE' if value > 0 else 'NEGATIVE'}_INFINITY"
    if value is None:
        return "null"
    return f"{value}L" if expr.type == ir.LONG else repr(value)


class JavaExpressions:
    def __init__(self, has_refers_to: bool) -> None:
        # Without refersTo a PhantomReference cannot be read. With no finalizers, a weak one means the same.
        self.has_refers_to = has_refers_to

    def type(self, type_: str) -> str:
        if type_ in ir.VECTORS:
            return "int[]"
        if ir.is_array(type_):
            return f"{self.type(ir.element_type(type_))}[]"
        if strength := ir.strength_of(type_):
            return f"{strength if self.has_refers_to else ir.WEAK}<{java_name(ir.referent_type(type_))}>"
        return type_ if type_ in (*ir.NUMERIC, ir.VOID) else java_name(type_)

    def zero(self, type_: str) -> str:
        return f"new int[{ir.VECTORS[type_]}]" if type_ in ir.VECTORS else literal(ir.zero(type_))

    def test(self, test: ir.Compare) -> str:
        return f"{self.operand(test.left)} {test.op} {self.operand(test.right)}"

    def operand(self, expr: ir.Expr) -> str:
        text = self.value(expr)
        return f"({text})" if needs_parentheses(expr) else text

    def listed(self, exprs: tuple[ir.Expr, ...]) -> str:
        return ", ".join(map(self.value, exprs))

    def address(self, word: ir.OffHeap) -> str:
        return f"offHeap + 8L * ({self.operand(word.index)} & {ir.OFF_HEAP_WORDS - 1})"

    def new_reference(self, type_: str, referent: str) -> str:
        name = self.type(type_)
        if name.startswith(ir.PHANTOM):
            return f"new {name}({referent}, null)"  # its constructor also takes a queue
        return f"new {name}({referent})"

    def value(self, expr: ir.Expr) -> str:
        lanes = ir.VECTORS.get(expr.type)
        match expr:
            case ir.Local(_, name) | ir.Static(_, name) | ir.Constant(_, name):
                return java_name(name)
            case ir.Literal():
                return literal(expr)
            case ir.Field(_, base, name):
                return f"{self.operand(base)}.{java_name(name)}"
            case ir.Element(_, base, index) if lanes:
                return f"Lanes.load({self.listed((base, index))}, {lanes})"
            case ir.Element(_, base, index):
                return f"{self.operand(base)}[{self.value(index)}]"
            case ir.Binary(_, op, left, right) if lanes:
                return f"Lanes.combine({self.value(left)}, '{op}', {self.value(right)})"
            case ir.Binary(_, op, left, right):
                return f"{self.operand(left)} {op} {self.operand(right)}"
            case ir.Convert(_, operand) if lanes:
                return f"Lanes.fill({self.value(operand)}, {lanes})"
            case ir.Convert(_, operand) if operand.type in ir.VECTORS:
                return f"Lanes.sum({self.value(operand)})"
            case ir.Convert(type_, operand):
                return f"({type_}) {self.operand(operand)}"
            case ir.OffHeap():
                return f"OffHeap.UNSAFE.getLong({self.address(expr)})"
            case ir.Length(_, base):
                return f"{self.operand(base)}.length"
            case ir.Clone(_, base):
                return f"{self.operand(base)}.clone()"
            case ir.NewReference(type_, operand):
                return self.new_reference(type_, self.value(operand))
            case ir.New(type_, length):
                if length is None:
                    return f"new {self.type(type_)}()"
                return f"new {self.type(ir.element_type(type_))}[{self.value(length)}]"
            case _:
                assert_never(expr)
