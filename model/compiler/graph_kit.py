"""Builds the nodes of expressions, with their checks. Heap accesses are only tagged, not barriered."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any

from ..ir import program as ir
from ..ir.arithmetic import MAX_INT, MIN_INT
from ..nmethod import ELEMENTS_OFFSET, LENGTH_OFFSET, Resume
from ..vm import MIRROR, size_of
from . import instructions as ops
from .compilation import Compilation
from .graph import CONSTANT, Block, DeoptState, Graph, Node, Op
from .method_liveness import MethodLiveness
from .options import Optimization

NEVER_NULL = (ops.oop_constant, ops.allocate)
_MAX_FOLDED_INDEX = 1 << 16


class GraphKit:
    def __init__(self, compilation: Compilation, method: ir.Method) -> None:
        self.layout = compilation.layout
        self.graph = Graph(method)
        self.block = Block()
        self.graph.blocks.append(self.block)
        self.values: dict[str, Node] = {}  # local -> its current SSA value
        # Pure nodes and guards that dominate the current point. None: a branch implies the guard.
        self.known: dict[tuple[Any, ...], Node | None] = {}
        self._numbers_values = Optimization.VALUE_NUMBERING in compilation.options
        prunes = Optimization.PRUNE_DEOPT_STATE in compilation.options
        self._live = MethodLiveness(method).live if prunes else None
        self._variables = method.variables
        self.site, self._resume = method.site, Resume.BEFORE
        self._state: DeoptState | None = None

    def move_to(self, site: int, resume: Resume) -> None:
        """Sets where the interpreter would take over from the nodes that follow."""
        self.site, self._resume, self._state = site, resume, None

    def state(self) -> DeoptState:
        if self._state is None:
            variables: Sequence[ir.Local] = self._variables
            if self._live is not None:
                live = self._live[self.site, self._resume]
                variables = [local for local in variables if local.name in live]
            values = [self.values[local.name] for local in variables]
            self._state = DeoptState(self.site, self._resume, variables, values)
        return self._state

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

    def _check(self, op: Op, inputs: list[Node], condition: str | None = None) -> tuple[Node, ...]:
        key = (op, condition, *inputs)
        if not self._numbers_values or key not in self.known:
            self.known[key] = self.with_state(op, ir.VOID, inputs, condition)
        guard = self.known[key]
        return (guard,) if guard else ()

    def assume_not_null(self, value: Node) -> None:
        self.known[ops.null_check, None, value] = None

    def _null_check(self, base: Node) -> tuple[Node, ...]:
        return () if base.op in NEVER_NULL else self._check(ops.null_check, [base])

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
            return self._length(self.value(expr.base))
        if isinstance(expr, ir.Convert):
            op = ops.truncate if expr.operand.type == ir.DOUBLE else ops.convert
            return self.pure(op, expr.type, [self.value(expr.operand)])
        if isinstance(expr, ir.New):
            length = self.value(expr.length or ir.zero(ir.INT))
            if length.op is not CONSTANT or length.info < 0:
                self._check(ops.guard, [length, self.graph.constant(ir.INT, 0)], "l")
            return self.with_state(ops.allocate, expr.type, [length], self.layout.klasses[expr.type])
        return self.access(ops.load, expr.type, expr, ())

    def access(self, op: Op, type_: str, slot: ir.Slot, operands: tuple[ir.Expr, ...]) -> Node:
        """Evaluates the address, then the operands, and only then checks the address, as Java does."""
        if isinstance(slot, ir.Static):
            owner, base = MIRROR, self.pure(ops.oop_constant, MIRROR, [], MIRROR)
        else:
            owner, base = slot.base.type, self.value(slot.base)
        address = [base, self.value(slot.index)] if isinstance(slot, ir.Element) else [base]
        values = [self.value(operand) for operand in operands]
        scale = 0
        if isinstance(slot, ir.Element):
            index, offset = address[1], ELEMENTS_OFFSET
            control = self._check(ops.guard, [self._length(base), index], "be")
            if index.op is CONSTANT and 0 <= index.info < _MAX_FOLDED_INDEX:
                offset += address.pop().info * size_of(slot.type)
            else:
                scale = size_of(slot.type)
        else:
            offset, control = self.layout.offsets[owner, slot.name], self._null_check(base)
        node = self.append(op, type_, values + address)
        node.offset, node.scale, node.slot_type, node.control = offset, scale, slot.type, control
        return node

    def _length(self, array: Node) -> Node:
        control = self._null_check(array)
        node = self.pure(ops.array_length, ir.INT, [array])
        node.offset, node.control = LENGTH_OFFSET, node.control or control
        return node

    def _literal(self, literal: ir.Literal) -> Node:
        if isinstance(literal.value, float):
            bits = int.from_bytes(struct.pack("<d", literal.value), "little")
            return self.pure(ops.double_constant, ir.DOUBLE, [], bits)
        value = literal.value or 0
        if MIN_INT <= value <= MAX_INT:
            return self.graph.constant(literal.type, value)
        return self.pure(ops.long_constant, ir.LONG, [], value)

    def _binary(self, expr: ir.Binary, left: Node, right: Node) -> Node:
        if expr.type == ir.DOUBLE:
            return self.pure(ops.double_arithmetic, ir.DOUBLE, [left, right], expr.op)
        if expr.op not in ("/", "%"):
            return self.pure(ops.multiply if expr.op == "*" else ops.arithmetic, expr.type, [left, right], expr.op)
        control: tuple[Node, ...] = ()
        if right.op is not CONSTANT or right.info == 0:
            control = self._check(ops.guard, [right, self.graph.constant(expr.type, 0)], "e")
        node = self.pure(ops.quotient if expr.op == "/" else ops.remainder, expr.type, [left, right])
        node.control = node.control or control
        return node
