"""Java's arithmetic on Python numbers. Ints and longs are held signed."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

from .program import DOUBLE, INT, LONG, VECTORS

MIN_INT, MAX_INT = -(1 << 31), (1 << 31) - 1
MIN_LONG, MAX_LONG = -(1 << 63), (1 << 63) - 1
BITS = {INT: 32, LONG: 64}

NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
SHIFTS = ("<<", ">>", ">>>")
LANEWISE = ("+", "-", "*", "&", "|", "^")
_WRAPPING: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def wrap(value: int, bits: int = 32) -> int:
    half = 1 << (bits - 1)
    return (value + half) % (half << 1) - half


def integer_op(op: str, left: int, right: int, bits: int) -> int:
    """Raises ZeroDivisionError where Java throws ArithmeticException."""
    if op in _WRAPPING:
        result = _WRAPPING[op](left, right)
    elif op == "<<":
        result = left << right % bits
    elif op == ">>":
        result = left >> right % bits
    elif op == ">>>":
        result = left % (1 << bits) >> right % bits
    else:
        quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        result = quotient if op == "/" else left - quotient * right
    return wrap(result, bits)


def double_op(op: str, left: float, right: float) -> float:
    if op != "/":
        return float(_WRAPPING[op](left, right))
    return left / right if right else left * math.copysign(math.inf, right)


def convert(value: int | float, target: str) -> int | float:
    if target == DOUBLE:
        return float(value)
    bits = BITS[target]
    if isinstance(value, int):
        return wrap(value, bits)
    if math.isnan(value):
        return 0
    half = 1 << (bits - 1)
    return int(max(-half, min(half - 1, value)))


def to_vector(lanes: Iterable[int]) -> int:
    return sum((lane & 0xFFFF_FFFF) << 32 * number for number, lane in enumerate(lanes))


def to_lanes(vector: int, type_: str) -> list[int]:
    return [wrap(vector >> 32 * number) for number in range(VECTORS[type_])]


def vector_op(op: str, left: int, right: int, type_: str) -> int:
    return to_vector(map(_WRAPPING[op], to_lanes(left, type_), to_lanes(right, type_)))
