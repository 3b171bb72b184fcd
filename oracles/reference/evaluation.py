"""How the reference interpreter evaluates expressions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, assert_never

from ...model.heap_access import HeapAccess, JavaThrow
from ...model.ir import program as ir
from ...model.ir.arithmetic import (
    BITS,
    COMPARISONS,
    convert,
    double_op,
    integer_op,
    to_lanes,
    to_vector,
    vector_op,
    wrap,
)
from ...model.vm import MIRROR, object_size
from .interpreter_base import InterpreterBase

MAX_HEAP_BYTES = 512 << 10
OUT_OF_BOUNDS = "ArrayIndexOutOfBoundsException"

Variables = dict[str, Any]


class OverLimit(Exception):
    """The program is not valid: it runs too long, allocates too much, or breaks a rule of the IR."""

    def __init__(self, site: int, cause: str) -> None:
        super().__init__(cause)
        self.site = site


class Evaluation:
    def __init__(self, interpreter: InterpreterBase, heap: HeapAccess) -> None:
        self.interpreter, self.heap, self.slots = interpreter, heap, interpreter.slots
        self.site = 0
        self.allocated = 0

    def reserve(self, type_: str, length: int) -> None:
        # One word more, for collectors that put one before each object.
        self.allocated += object_size(self.interpreter.layout.klasses[type_], length) + 8
        if self.allocated > MAX_HEAP_BYTES:
            raise OverLimit(self.site, f"the program allocates more than {MAX_HEAP_BYTES >> 10} KiB")

    def holds(self, test: ir.Compare, variables: Variables) -> bool:
        return COMPARISONS[test.op](self.value(test.left, variables), self.value(test.right, variables))

    def value(self, expr: ir.Expr, variables: Variables) -> Any:
        # Most expressions are locals and literals, so those do without the table's call.
        if type(expr) is ir.Local:
            return variables[expr.name]
        if type(expr) is ir.Literal:
            return expr.value
        return EVALUATORS[type(expr)](self, expr, variables)

    def address(self, slot: ir.Slot | ir.Constant, variables: Variables) -> tuple[Any, int]:
        """Returns the object that holds the slot, and the slot's number in it. Neither is checked yet."""
        if isinstance(slot, ir.Field):
            return self.value(slot.base, variables), self.slots[slot.base.type, slot.name]
        if isinstance(slot, ir.Element):
            return self.value(slot.base, variables), self.value(slot.index, variables)
        if isinstance(slot, (ir.Static, ir.Constant)):
            return self.heap.mirror, self.slots[MIRROR, slot.name]
        if isinstance(slot, ir.OffHeap):
            return self.heap.off_heap, self.value(slot.index, variables) % ir.OFF_HEAP_WORDS
        assert_never(slot)

    def check(self, access: ir.Expr, base: Any, slot: int) -> None:
        not_null(base)
        if isinstance(access, ir.Element) and not 0 <= slot <= self.heap.length(base) - ir.VECTORS.get(access.type, 1):
            raise JavaThrow(OUT_OF_BOUNDS)

    def read(self, access: ir.Expr, base: Any, slot: int) -> Any:
        if access.type in ir.VECTORS:
            return to_vector(self.heap.load(base, slot + lane) for lane in range(ir.VECTORS[access.type]))
        return base[slot] if isinstance(access, ir.OffHeap) else self.heap.load(base, slot)

    def write(self, access: ir.Expr, base: Any, slot: int, value: Any) -> None:
        if access.type in ir.VECTORS:
            for index, lane in enumerate(to_lanes(value, access.type), slot):
                self.heap.store(base, index, lane)
        elif isinstance(access, ir.OffHeap):
            base[slot] = value
        else:
            self.heap.store(base, slot, value)

    def _load(self, expr: ir.Slot | ir.Constant, variables: Variables) -> Any:
        base, slot = self.address(expr, variables)
        self.check(expr, base, slot)
        return self.read(expr, base, slot)

    def _length(self, expr: ir.Length, variables: Variables) -> int:
        return self.heap.length(not_null(self.value(expr.base, variables)))

    def _binary(self, expr: ir.Binary, variables: Variables) -> Any:
        left, right = self.value(expr.left, variables), self.value(expr.right, variables)
        if expr.type == ir.DOUBLE:
            return double_op(expr.op, left, right)
        if expr.type in ir.VECTORS:
            return vector_op(expr.op, left, right, expr.type)
        try:
            return integer_op(expr.op, left, right, BITS[expr.type])
        except ZeroDivisionError:
            raise JavaThrow("ArithmeticException") from None

    def _convert(self, expr: ir.Convert, variables: Variables) -> Any:
        value, source = self.value(expr.operand, variables), expr.operand.type
        if expr.type in ir.VECTORS:
            return to_vector([value] * ir.VECTORS[expr.type])
        return wrap(sum(to_lanes(value, source))) if source in ir.VECTORS else convert(value, expr.type)

    def _new(self, expr: ir.New, variables: Variables) -> Any:
        length = 0 if expr.length is None else self.value(expr.length, variables)
        if length < 0:
            raise JavaThrow("NegativeArraySizeException")
        self.reserve(expr.type, length)
        return self.heap.allocate(expr.type, length)

    def _new_reference(self, expr: ir.NewReference, variables: Variables) -> Any:
        referent = self.value(expr.operand, variables)
        reference = self._new(ir.New(expr.type), variables)
        self.heap.store(reference, 0, referent)
        return reference

    def _clone(self, expr: ir.Clone, variables: Variables) -> Any:
        original = not_null(self.value(expr.base, variables))
        self.reserve(expr.type, self.heap.length(original))
        return self.heap.clone(original)


def not_null(reference: Any) -> Any:
    if reference is None:
        raise JavaThrow("NullPointerException")
    return reference


# Every expression but a local and a literal. A table is faster than `match`, and a test proves it complete.
EVALUATORS: dict[type, Callable[[Evaluation, Any, Variables], Any]] = {
    **dict.fromkeys((ir.Static, ir.Constant, ir.Field, ir.Element, ir.OffHeap), Evaluation._load),
    ir.Length: Evaluation._length,
    ir.Binary: Evaluation._binary,
    ir.Convert: Evaluation._convert,
    ir.New: Evaluation._new,
    ir.NewReference: Evaluation._new_reference,
    ir.Clone: Evaluation._clone,
}
