"""Shenandoah in 2018: read, write, acmp, CAS and SATB barriers on Brooks pointers, expanded early."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from ...collectors.shenandoah_brooks import (
    BROOKS_OFFSET,
    EVACUATION,
    GC_STATE,
    HAS_FORWARDED,
    MARKING,
    SATB_BUFFER,
    SATB_INDEX,
    TRAVERSAL,
    ShenandoahBrooks,
)
from ...ir import program as ir
from ...nmethod import Routine
from ...nmethod.locations import R15, RAX, RDI, RSI, Location
from .. import instructions as ops
from ..assembler import Label, at
from ..compilation import Compilation
from ..graph import CONSTANT, SAFEPOINTS, Block, Dominators, Effect, Graph, Node, Op, instruct
from ..graph_kit import NEVER_NULL
from ..options import Optimization
from .barrier_set import BarrierSet

if TYPE_CHECKING:
    from ..emitter import Emitter

_ACCESSES = (ops.load, ops.store, ops.exchange, ops.compare_and_swap)


class _Filter(NamedTuple):
    """A barrier's inline test of gc-state: for these bits, or for any if `bits` is None."""

    bits: int | None

    def emit(self, e: Emitter, mid_path: Callable[[Label], None]) -> None:
        e.asm.immediate("cmpb" if self.bits is None else "testb", at(R15, GC_STATE), self.bits or 0, False)
        e.slow_path("ne", mid_path)


@instruct(Effect.RESOLVE)
def read_barrier(e: Emitter, node: Node) -> None:
    e.asm.op("mov", node.register, at(node.registers[0], BROOKS_OFFSET))


@instruct(Effect.RESOLVE, reuses_input=True)
def nullable_read_barrier(e: Emitter, node: Node) -> None:
    oop, done = e.take_input(node), Label()
    e.asm.op("test", oop, oop)
    e.asm.jump(done, "e")
    e.asm.op("mov", oop, at(oop, BROOKS_OFFSET))
    e.asm.bind(done)


@instruct(Effect.PINNED, reuses_input=True, calls_leaf=True)
def write_barrier(e: Emitter, node: Node) -> None:
    oop = e.take_input(node)

    def mid_path(done: Label) -> None:
        evacuate = Label()
        e.asm.immediate("testb", at(R15, GC_STATE), EVACUATION | TRAVERSAL, False)
        e.asm.jump(evacuate, "ne")
        e.asm.op("mov", oop, at(oop, BROOKS_OFFSET))
        e.asm.jump(done)
        e.asm.bind(evacuate)
        e.stub_calls.call(node, Routine.WRITE_BARRIER, lambda: e.move(RDI, oop))

    node.info.emit(e, mid_path)


def _satb(e: Emitter, node: Node, load_previous: Callable[[], Location]) -> None:
    def mid_path(done: Label) -> None:
        if node.info.bits is None:
            e.asm.immediate("testb", at(R15, GC_STATE), MARKING, False)
            e.asm.jump(done, "e")
        previous, index, full = load_previous(), node.temps[0], Label()
        e.asm.op("test", previous, previous)
        e.asm.jump(done, "e")
        e.asm.op("mov", index, at(R15, SATB_INDEX))
        e.asm.op("test", index, index)
        e.asm.jump(full, "e")
        e.asm.immediate("sub", index, 8)
        e.asm.op("store", index, at(R15, SATB_INDEX))
        e.asm.op("add", index, at(R15, SATB_BUFFER))
        e.asm.op("store", previous, at(index))
        e.asm.jump(done)
        e.asm.bind(full)

        def pass_arguments() -> None:
            e.move(RDI, previous)
            e.move(RSI, R15)

        e.stub_calls.call(node, Routine.SATB_ENQUEUE, pass_arguments)

    node.info.emit(e, mid_path)


@instruct(Effect.GUARD, temps=2, calls_leaf=True)
def log_slot(e: Emitter, node: Node) -> None:
    def load_previous() -> Location:
        e.asm.op("mov", node.temps[1], e.address(node))
        return node.temps[1]

    _satb(e, node, load_previous)


@instruct(Effect.GUARD, temps=1, calls_leaf=True)
def log_value(e: Emitter, node: Node) -> None:
    _satb(e, node, lambda: node.registers[0])


def _compare_resolved(e: Emitter, left: Location, right: Location, temp: Location, unequal: Label) -> None:
    """Follows a comparison that found the oops unequal: they may still be two copies of one object."""
    for oop in (left, right):
        e.asm.op("test", oop, oop)
        e.asm.jump(unequal, "e")
    e.asm.op("mov", temp, at(left, BROOKS_OFFSET))
    e.asm.op("cmp", temp, at(right, BROOKS_OFFSET))


@instruct(Effect.BRANCH, temps=1)
def acmp(e: Emitter, node: Node) -> None:
    """The plain comparison must come first: else the object could be copied between the two loads."""
    (left, right), untaken = node.registers, Label()
    jump_if_equal = (node.info.op == "==") == node.info.jump_if
    equal, unequal = (e.taken, untaken) if jump_if_equal else (untaken, e.taken)
    e.asm.op("cmp", left, right)
    e.asm.jump(equal, "e")
    _compare_resolved(e, left, right, node.temps[0], unequal)
    e.asm.jump(e.taken, "e" if jump_if_equal else "ne")
    e.asm.bind(untaken)


@instruct(Effect.STORE, fixed=(RAX,), temps=1)
def retrying_compare_and_swap(e: Emitter, node: Node) -> None:
    """Retries for as long as it fails on another copy of the expected object."""
    expected, retry, failed, succeeded, done = node.temps[0], Label(), Label(), Label(), Label()
    e.move(RAX, node.registers[0])
    e.asm.bind(retry)
    e.move(expected, RAX)
    e.asm.op("cmpxchg", node.registers[1], e.address(node))
    e.asm.jump(succeeded, "e")
    _compare_resolved(e, expected, RAX, expected, failed)
    e.asm.jump(retry, "e")
    e.asm.bind(failed)
    if node.type == ir.INT:
        e.asm.op("xor", RAX, RAX, False)
        e.asm.jump(done)
    e.asm.bind(succeeded)
    if node.type == ir.INT:
        e.asm.immediate("mov", RAX, 1, False)
    e.asm.bind(done)


class ShenandoahBrooksBarriers(BarrierSet):
    collector, thread = ShenandoahBrooks.name, ShenandoahBrooks.thread_layout
    object_prefix = ShenandoahBrooks.object_prefix

    def __init__(self, compilation: Compilation, graph: Graph) -> None:
        super().__init__(compilation, graph)
        self._merges = Optimization.ELIDE_BARRIERS in self.options
        self._filters = Optimization.HAS_FORWARDED_TEST in self.options
        self._dominators = Dominators(graph)
        self._block = graph.blocks[0]
        # Pauses fix the roots, so a write barrier's result stays in to-space for good.
        self._written: dict[Node, tuple[Block, Node]] = {}
        # A read barrier's result holds until this thread writes, or stops at a safepoint.
        self._read: dict[Node, Node] = {}

    def unstable_bits(self) -> int:
        """The gc-state bits without which every object forwards to itself."""
        return HAS_FORWARDED

    def needs_acmp_barrier(self, left: Node, right: Node) -> bool:
        return left.op is not CONSTANT and right.op is not CONSTANT

    def logs_previous_value(self, access: Node) -> bool:
        """Any way of overwriting an oop can hide it from marking."""
        return ir.is_reference(access.slot_type)

    def compare_and_swap(self) -> Op:
        return retrying_compare_and_swap

    def initialize_prefix(self, e: Emitter, cell: Location) -> None:
        e.asm.immediate("add", cell, self.object_prefix)
        e.asm.op("store", cell, at(cell, BROOKS_OFFSET))

    def expand(self) -> None:
        for block in self.graph.blocks:
            self._block, nodes, block.nodes = block, block.nodes, []
            self._read.clear()
            for node in nodes:
                if node.op is ops.load:
                    node.inputs[node.base_position] = self._resolve(read_barrier, node.base, node)
                elif node.op in _ACCESSES:
                    self._expand_write(node)
                elif node.op is ops.branch and ir.is_reference(node.inputs[0].type):
                    node.op = acmp if self.needs_acmp_barrier(*node.inputs) else node.op
                self._block.nodes.append(node)
                if node.op.effect is Effect.STORE or node.op.effect in SAFEPOINTS:
                    self._read.clear()

    def _expand_write(self, access: Node) -> None:
        graph, is_cas = self.graph, access.op is ops.compare_and_swap
        access.inputs[access.base_position] = self._resolve(write_barrier, access.base, access)
        if self.logs_previous_value(access):
            if is_cas:
                log = graph.node(log_value, ir.VOID, access.inputs[:1], access.site)
            else:
                log = graph.access(log_slot, ir.VOID, [], like=access)
            log.info = _Filter(MARKING if self._filters else None)
            self._block.nodes.append(log)
        stored = access.base_position - 1
        if ir.is_reference(access.slot_type) and access.inputs[stored].op is not CONSTANT:
            access.inputs[stored] = self._resolve(nullable_read_barrier, access.inputs[stored], access)
        if is_cas:
            access.op = self.compare_and_swap()

    def _resolve(self, op: Op, oop: Node, access: Node) -> Node:
        if self._merges and (known := self._already_resolved(oop, for_write=op is write_barrier)):
            self.compilation.counts["elisions"] += 1
            return known
        barrier = self.graph.node(op, oop.type, [oop], access.site)
        barrier.control = access.control
        self._block.nodes.append(barrier)
        if op is write_barrier:
            barrier.info = _Filter(self.unstable_bits() if self._filters else None)
            self._written[oop] = self._block, barrier
        else:
            self._read[oop] = barrier
        return barrier

    def _already_resolved(self, oop: Node, for_write: bool) -> Node | None:
        if oop.op in NEVER_NULL:  # constants and fresh objects are in to-space
            return oop
        if oop in self._written and self._dominators.dominates(self._written[oop][0], self._block):
            return self._written[oop][1]
        return None if for_write else self._read.get(oop)
