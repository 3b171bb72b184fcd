"""Builds the nodes of expressions, with their checks. Heap accesses are only tagged, not barriered."""

from __future__ import annotations

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from ..ir import program as ir
from ..ir.arithmetic import MAX_INT, MIN_INT, integer_op
from ..ir.liveness import MethodLiveness
from ..nmethod import ELEMENTS_OFFSET, LENGTH_OFFSET, Resume
from ..vm import MIRROR, OFF_HEAP_ADDRESS, REFERENT
from . import instructions as ops
from . import runtime_instructions as runtime
from . import vector_instructions as vector_ops
from .compilation import Compilation
from .copies import Copies
from .graph import CONSTANT, Block, DeoptState, Graph, Node, Op
from .options import Optimization

NEVER_NULL = (ops.oop_constant, runtime.clone, *runtime.ALLOCATIONS)
_MAX_FOLDED_INDEX = 1 << 16


class GraphKit:
    def __init__(self, compilation: Compilation, method: ir.Method, replaced: Mapping[str, Sequence[ir.Local]]) -> None:
        """`replaced` gives the locals that stand for each object whose allocation is eliminated."""
        self.compilation, self.layout, self.replaced = compilation, compilation.layout, replaced
        self.graph = Graph(method)
        self.block = Block()
        self.graph.blocks.append(self.block)
        self.values: dict[str, Node] = {}  # local -> its current SSA value
        # Pure nodes and guards that dominate the current point. None: a branch implies the guard.
        self.known: dict[tuple[Any, ...], Node | None] = {}
        self._numbers_values = Optimization.VALUE_NUMBERING in compilation.options
        self._prunes = Optimization.PRUNE_DEOPT_STATE in compilation.options
        self._live = MethodLiveness(method).live if self._prunes or replaced else None
        self._variables = [local for local in method.variables if local.name not in replaced]
        self.site, self._resume = method.site, Resume.BEFORE
        self._state: DeoptState | None = None

    @property
    def copies(self) -> Copies:
        return self.compilation.choose(Copies)(self)

    def move_to(self, site: int, resume: Resume) -> None:
        """Sets where the interpreter would take over from the nodes that follow."""
        self.site, self._resume, self._state = site, resume, None

    def state(self) -> DeoptState:
        if self._state is None:
            variables = self._variables
            if self._live is not None:
                live = self._live[self.site, self._resume]
                variables = [local for local in variables if local.name in live or not self._prunes]
                variables += [field for name, fields in self.replaced.items() if name in live for field in fields]
            values = [self.values[local.name] for local in variables]
            self._state = DeoptState(self.site, self._resume, variables, values)
        return self._state

    def scalar_name(self, expr: ir.Expr) -> str | None:
        """The local that holds this field of an eliminated object."""
        if self.replaced and isinstance(expr, ir.Field) and isinstance(expr.base, ir.Local):
            return f"{expr.base.name}.{expr.name}" if expr.base.name in self.replaced else None
        return None

    def append(self, op: Op, type_: str, inputs: list[Node], info: Any = None) -> Node:
        node = self.graph.node(op, type_, inputs, self.site, info)
        self.block.nodes.append(node)
        return node

    def with_state(self, op: Op, type_: str, inputs: list[Node], info: Any = None) -> Node:
        node = self.append(op, type_, inputs, info)
        node.state = self.state()
        return node

    def pure(self, op: Op, type_: str, inputs: list[Node], info: Any = None) -> Node:
        if inputs and not self._numbers_values:  # constants are always shared
            return self.append(op, type_, inputs, info)
        key = (op, type_, info, *inputs)
        node = self.known[key] = self.known.get(key) or self.append(op, type_, inputs, info)
        return node

    def check(self, op: Op, inputs: list[Node], condition: str | None = None) -> tuple[Node, ...]:
        key = (op, condition, *inputs)
        if not self._numbers_values or key not in self.known:
            self.known[key] = self.with_state(op, ir.VOID, inputs, condition)
        guard = self.known[key]
        return (guard,) if guard else ()

    def assume_not_null(self, value: Node) -> None:
        self.known[ops.null_check, None, value] = None

    def null_check(self, base: Node) -> tuple[Node, ...]:
        return () if base.op in NEVER_NULL else self.check(ops.null_check, [base])

    def not_negative(self, number: Node) -> tuple[Node, ...]:
        if number.op is CONSTANT and number.info >= 0:
            return ()
        return self.check(ops.guard, [number, self.graph.constant(ir.INT, 0)], "l")

    def int_op(self, left: Node, op: str, right: Node | int) -> Node:
        right = self.graph.constant(ir.INT, right) if isinstance(right, int) else right
        if left.op is right.op is CONSTANT:
            return self.graph.constant(ir.INT, integer_op(op, left.info, right.info, 32))
        return self.pure(ops.arithmetic, ir.INT, [left, right], op)

    def value(self, expr: ir.Expr) -> Node:
        if isinstance(expr, ir.Local):
            return self.values[expr.name]
        if isinstance(expr, ir.Literal):
            return self._literal(expr)
        if isinstance(expr, ir.Binary):
            return self._binary(expr, self.value(expr.left), self.value(expr.right))
        if isinstance(expr, ir.Constant):
            return self.pure(ops.oop_constant, expr.type, [], expr.name)
        if isinstance(expr, ir.Length):
            return self.length(self.value(expr.base))
        if isinstance(expr, ir.Convert):
            return self.pure(_conversion(expr.operand.type, expr.type), expr.type, [self.value(expr.operand)])
        if isinstance(expr, ir.New):
            length = self.value(expr.length or ir.zero(ir.INT))
            self.not_negative(length)
            return self.with_state(runtime.allocate, expr.type, [length], self.layout.klasses[expr.type])
        if isinstance(expr, ir.NewReference):
            referent, reference = self.value(expr.operand), self.value(ir.New(expr.type))
            self.at_referent(ops.store, ir.VOID, [referent], reference, expr.type)
            return reference
        if isinstance(expr, ir.Clone):
            return self.copies.clone(self.value(expr.base), expr.type)
        name = self.scalar_name(expr)
        return self.values[name] if name else self.access(ops.load, expr.type, expr, ())

    def access(self, op: Op, type_: str, slot: ir.Slot, operands: tuple[ir.Expr, ...]) -> Node:
        """Evaluates the address, then the operands, and only then checks the address, as Java does."""
        if isinstance(slot, ir.OffHeap):
            base = self.value(ir.Static(ir.LONG, OFF_HEAP_ADDRESS))
            index = self.int_op(self.value(slot.index), "&", ir.OFF_HEAP_WORDS - 1)
            node = self.at_index(op, type_, [*map(self.value, operands)], base, index, slot.type, ())
            node.offset, node.raw = node.offset - ELEMENTS_OFFSET, True
            return node
        if isinstance(slot, ir.Element):
            base, index, *values = map(self.value, (slot.base, slot.index, *operands))
            length = self.length(base)
            control = self.check(ops.guard, [length, index], "be")
            if slot.type in ir.VECTORS:
                lanes = self.graph.constant(ir.INT, ir.VECTORS[slot.type])
                control += self.check(ops.guard, [self.int_op(length, "-", index), lanes], "l")
            return self.at_index(op, type_, values, base, index, slot.type, control)
        owner = slot.base if isinstance(slot, ir.Field) else ir.Constant(MIRROR, MIRROR)
        base, *values = map(self.value, (owner, *operands))
        offset = self.layout.offsets[owner.type, slot.name]
        node = self.at_offset(op, type_, values, base, offset, slot.type, self.null_check(base))
        if slot.volatile:
            self.append(ops.fence if op is ops.store else ops.acquire, ir.VOID, [])
        return node

    def at_offset(
        self,
        op: Op,
        type_: str,
        operands: list[Node],
        base: Node,
        offset: int,
        slot_type: str,
        control: tuple[Node, ...],
    ) -> Node:
        node = self.append(op, type_, [*operands, base])
        node.offset, node.slot_type, node.control = offset, slot_type, control
        return node

    def at_index(
        self,
        op: Op,
        type_: str,
        operands: list[Node],
        base: Node,
        index: Node,
        slot_type: str,
        control: tuple[Node, ...],
    ) -> Node:
        node = self.at_offset(op, type_, operands, base, ELEMENTS_OFFSET, slot_type, control)
        size = self.layout.size_of(ir.INT if slot_type in ir.VECTORS else slot_type)
        if index.op is CONSTANT and 0 <= index.info < _MAX_FOLDED_INDEX:
            node.offset += index.info * size
        else:
            node.inputs.append(index)
            node.scale = size
        return node

    def at_referent(self, op: Op, type_: str, operands: list[Node], reference: Node, reference_type: str) -> Node:
        offset, referent = self.layout.offsets[reference_type, REFERENT], ir.referent_type(reference_type)
        return self.at_offset(op, type_, operands, reference, offset, referent, self.null_check(reference))

    def length(self, array: Node) -> Node:
        control = self.null_check(array)
        node = self.pure(ops.array_length, ir.INT, [array])
        node.offset, node.control = LENGTH_OFFSET, node.control or control
        return node

    def _literal(self, literal: ir.Literal) -> Node:
        if isinstance(literal.value, float):
            bits = int.from_bytes(struct.pack("<d", literal.value), "little")
            return self.pure(ops.double_constant, ir.DOUBLE, [], bits)
        value = literal.value or 0
        if literal.type in ir.VECTORS:  # only zero has a literal
            return self.pure(vector_ops.replicate, literal.type, [self.graph.constant(ir.INT, 0)])
        if MIN_INT <= value <= MAX_INT:
            return self.graph.constant(literal.type, value)
        return self.pure(ops.long_constant, ir.LONG, [], value)

    def _binary(self, expr: ir.Binary, left: Node, right: Node) -> Node:
        if expr.type == ir.DOUBLE:
            return self.pure(ops.double_arithmetic, ir.DOUBLE, [left, right], expr.op)
        if expr.type in ir.VECTORS:
            return self.pure(vector_ops.lanewise, expr.type, [left, right], expr.op)
        if expr.op not in ("/", "%"):
            return self.pure(ops.multiply if expr.op == "*" else ops.arithmetic, expr.type, [left, right], expr.op)
        control: tuple[Node, ...] = ()
        if right.op is not CONSTANT or right.info == 0:
            control = self.check(ops.guard, [right, self.graph.constant(expr.type, 0)], "e")
        node = self.pure(ops.quotient if expr.op == "/" else ops.remainder, expr.type, [left, right])
        node.control = node.control or control
        return node


def _conversion(source: str, target: str) -> Op:
    if source in ir.VECTORS or target in ir.VECTORS:
        return vector_ops.add_lanes if source in ir.VECTORS else vector_ops.replicate
    return ops.truncate if source == ir.DOUBLE else ops.convert
