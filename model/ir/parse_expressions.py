"""Turns syntax into typed expressions, with Java's implicit widening."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any

from lark import Token

from . import program as ir
from .arithmetic import BITS, LANEWISE, SHIFTS, convert, wrap
from .syntax import Syntax, error


@dataclass
class Names:
    """What an expression may refer to."""

    classes: dict[str, dict[str, str]] = field(default_factory=dict)
    values: dict[str, ir.Local | ir.Static | ir.Constant] = field(default_factory=dict)
    volatile: set[tuple[str, str]] = field(default_factory=set)  # (class, field)

    def type(self, syntax: Any, *, also: Container[str] = ()) -> str:
        name, brackets = syntax.children
        if name in also and not brackets:
            return str(name)
        if name.type == "REFERENCE" and not brackets:
            return self._reference_type(name)
        return self._element_type(name) + ("[]" if brackets else "")

    def _reference_type(self, token: Any) -> str:
        type_ = "".join(token.split())
        if ir.referent_type(type_) not in self.classes:
            raise error(token, f"unknown class '{ir.referent_type(type_)}'")
        return type_

    def _element_type(self, name: Any) -> str:
        if name in ir.VECTORS:
            raise error(name, "only a local can hold a vector")
        if name.type == "REFERENCE":
            raise error(name, "there are no arrays of weak or phantom references")
        if name not in ir.NUMERIC and name not in self.classes:
            raise error(name, f"unknown type '{name}'")
        return str(name)

    def declare(self, token: Token, value: ir.Local | ir.Static | ir.Constant) -> None:
        if token in self.values:
            raise error(token, f"'{token}' is already declared")
        self.values[str(token)] = value

    def lookup(self, token: Token) -> ir.Local | ir.Static | ir.Constant:
        if token not in self.values:
            raise error(token, f"unknown name '{token}'")
        return self.values[token]

    def typed(self, syntax: Syntax, wanted: str) -> ir.Expr:
        return _widen(self.expression(syntax), wanted, syntax)

    def test(self, syntax: Syntax) -> ir.Compare:
        parts: list[Any] = syntax.children
        left, op, right = self.expression(parts[0]), str(parts[1]), self.expression(parts[2])
        if left.type in ir.NUMERIC and right.type in ir.NUMERIC:
            common = max(left.type, right.type, key=ir.NUMERIC.index)
            return ir.Compare(op, _widen(left, common, syntax), _widen(right, common, syntax))
        types = {left.type, right.type} - {ir.NULL}
        if op not in ("==", "!=") or len(types) > 1 or not all(map(ir.is_reference, types)):
            raise error(syntax, f"cannot compare {left.type} {op} {right.type}")
        return ir.Compare(op, left, right)

    def expression(self, syntax: Syntax) -> ir.Expr:
        parts: list[Any] = syntax.children
        match syntax.data:
            case "number":
                return _number(parts[0], 1)
            case "null":
                return ir.Literal(ir.NULL, None)
            case "name":
                return self.lookup(parts[0])
            case "negate":
                return self._negate(parts[1])
            case "cast":
                return _cast(self._numeric(parts[1]), str(parts[0]), syntax)
            case "new_reference":
                type_ = self._reference_type(parts[0])
                return ir.NewReference(type_, self.typed(parts[1], ir.referent_type(type_)))
            case "off_heap":
                return ir.OffHeap(ir.LONG, self.typed(parts[0], ir.INT))
            case "slice":
                if f"int{parts[2]}" not in ir.VECTORS:
                    raise error(syntax, "a vector has 4, 8 or 16 lanes")
                return ir.Element(f"int{parts[2]}", self.typed(parts[0], "int[]"), self.typed(parts[1], ir.INT))
            case "invoke":
                return self._clone(self.expression(parts[0]), parts[1], parts[2].children)
            case "new":
                return ir.New(self._element_type(parts[0]))
            case "new_array":
                return ir.New(self._element_type(parts[0]) + "[]", self.typed(parts[1], ir.INT))
            case "member":
                return self._member(self.expression(parts[0]), parts[1])
            case "element":
                base = self.expression(parts[0])
                if not ir.is_array(base.type):
                    raise error(syntax, f"{base.type} is not an array")
                return ir.Element(ir.element_type(base.type), base, self.typed(parts[1], ir.INT))
            case "binary":
                return binary(str(parts[1]), self._numeric(parts[0]), self._numeric(parts[2]), syntax)
            case "call":
                raise error(syntax, f"'{parts[0]}(...)' must be a statement of its own, or be assigned to a local")
        raise AssertionError(f"nothing reads the grammar's expression '{syntax.data}'")

    def _numeric(self, syntax: Syntax) -> ir.Expr:
        expr = self.expression(syntax)
        if ir.is_reference(expr.type):
            raise error(syntax, f"expected a number, found {expr.type}")
        return expr

    def _negate(self, syntax: Syntax) -> ir.Expr:
        if syntax.data == "number":
            return _number(syntax.children[0], -1)
        operand = self._numeric(syntax)
        if operand.type in ir.VECTORS:
            return ir.Binary(operand.type, "-", ir.Convert(operand.type, ir.zero(ir.INT)), operand)
        return ir.Binary(operand.type, "*", operand, ir.Literal(operand.type, convert(-1, operand.type)))

    def _member(self, base: ir.Expr, name: Token) -> ir.Expr:
        if ir.is_array(base.type) and name == "length":
            return ir.Length(ir.INT, base)
        if name not in self.classes.get(base.type, {}):
            raise error(name, f"{base.type} has no field '{name}'")
        return ir.Field(self.classes[base.type][name], base, str(name), (base.type, name) in self.volatile)

    def _clone(self, base: ir.Expr, name: Token, arguments: list[Any]) -> ir.Clone:
        if ir.strength_of(base.type) and name in ("get", "refersTo"):
            raise error(name, f"'{name}(...)' must be a statement of its own, or be assigned to a local")
        if name != "clone" or arguments or not (ir.is_array(base.type) or base.type in self.classes):
            raise error(name, f"{base.type} has no such method '{name}'")
        return ir.Clone(base.type, base)


def _cast(operand: ir.Expr, type_: str, at: Syntax) -> ir.Expr:
    if operand.type == type_:
        return operand
    if (type_ in ir.VECTORS or operand.type in ir.VECTORS) and ir.INT not in (type_, operand.type):
        raise error(at, f"cannot cast {operand.type} to {type_}")
    return ir.Convert(type_, operand)


def binary(op: str, left: ir.Expr, right: ir.Expr, at: Syntax) -> ir.Binary:
    types = (left.type, right.type)
    if left.type == right.type and left.type in ir.VECTORS and op in LANEWISE:
        return ir.Binary(left.type, op, left, right)
    if not set(types) <= set(ir.NUMERIC) or (ir.DOUBLE in types and op not in ("+", "-", "*", "/")):
        raise error(at, f"'{op}' does not apply to {left.type} and {right.type}")
    if op in SHIFTS:
        return ir.Binary(left.type, op, left, right if right.type == ir.INT else ir.Convert(ir.INT, right))
    common = max(types, key=ir.NUMERIC.index)
    return ir.Binary(common, op, _widen(left, common, at), _widen(right, common, at))


def _widen(expr: ir.Expr, wanted: str, at: Syntax) -> ir.Expr:
    if expr.type == wanted or (expr.type == ir.NULL and ir.is_reference(wanted)):
        return expr
    if expr.type in ir.NUMERIC and wanted in ir.NUMERIC[ir.NUMERIC.index(expr.type) :]:
        if isinstance(expr, ir.Literal) and expr.value is not None:
            return ir.Literal(wanted, convert(expr.value, wanted))
        return ir.Convert(wanted, expr)
    raise error(at, f"expected {wanted}, found {expr.type}")


def _number(token: Any, sign: int) -> ir.Literal:
    text = token.lower()
    digits, is_hex = text.removesuffix("l"), text.startswith("0x")
    if not is_hex and not digits.isdigit():
        if digits != text:
            raise error(token, f"'{token}' is not a number")
        return ir.Literal(ir.DOUBLE, sign * float(text))
    if not is_hex and len(digits) > 1 and digits.startswith("0"):
        raise error(token, f"'{token}' would be octal in Java; drop the leading zero")
    type_ = ir.INT if digits == text else ir.LONG
    bits = BITS[type_]
    if len(digits) < 30:
        value = sign * int(digits, 16 if is_hex else 10)
        # As in Java, a hexadecimal literal may fill the sign bit.
        if abs(value) < 1 << bits if is_hex else value == wrap(value, bits):
            return ir.Literal(type_, wrap(value, bits))
    raise error(token, f"{token[:30]} does not fit in {'an int' if bits == 32 else 'a long'}")
