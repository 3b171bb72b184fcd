"""G1, expanded late (JEP 475): pre-barrier, access and post-barrier are one node, which no safepoint can split."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import cast

from ...collectors.g1 import CARD_QUEUE, CARD_SHIFT, DIRTY, G1, REGION_SHIFT, SATB_ACTIVE, YOUNG
from ...ir import program as ir
from ...isa.x86.registers import R15, RAX
from ...nmethod.locations import Location
from .. import instructions as ops
from ..assembler import Label, at
from ..graph import CONSTANT, DERIVED, Effect, Node, Op
from ..macro_assembler import MacroAssembler, instruct
from ..options import Optimization
from ..runtime_instructions import ALLOCATIONS
from .barrier_set import BarrierSet, is_tagged
from .slow_paths import enqueue, log


def _pre_barrier(e: MacroAssembler, node: Node, previous: Location | None, keep: Iterable[Location] = ()) -> None:
    """Logs `previous`, which is as a slot holds it, or else what the node's slot holds."""

    def mid_path(done: Label) -> None:
        if previous is None:
            e.load_oop(node.temps[1], e.address(node))
        else:
            e.decode_oop(node.temps[1], previous)
        log(e, node, node.temps[1], done, keep=keep)

    if not node.elided:
        e.asm.immediate("cmpb", at(R15, SATB_ACTIVE), 0, False)
        e.slow_path("ne", mid_path)


def _post_barrier(e: MacroAssembler, node: Node, keep: Iterable[Location] = ()) -> None:
    position, barriers = node.base_position - 1, cast("G1Barriers", e.barriers)
    if node.elided or not barriers.needs_post_barrier(node.inputs[position]):
        return
    (scratch, card), stored, done = node.temps, node.registers[position], Label()

    def dirty_the_card(done: Label) -> None:
        ops.fence.emit(e, node)  # refinement cleans a card and then scans it, so it must see the store
        e.asm.immediate("cmpb", at(card), DIRTY, False)
        e.asm.jump(done, "e")
        e.asm.immediate("movb", at(card), DIRTY, False)
        enqueue(e, node, CARD_QUEUE, "write_ref_field_post_entry", card, done, keep)

    e.asm.op("lea", card, e.address(node))
    e.decode_oop(scratch, stored)
    e.asm.op("xor", scratch, card)
    e.asm.immediate("shr", scratch, barriers.region_shift())
    e.asm.jump(done, "e")
    e.asm.op("test", stored, stored, not e.narrow_shift)
    e.asm.jump(done, "e")
    e.asm.immediate("shr", card, CARD_SHIFT)
    e.asm.movabs(scratch, G1.constants["card_table"])
    e.asm.op("add", card, scratch)
    e.asm.immediate("cmpb", at(card), YOUNG, False)
    e.slow_path("ne", dirty_the_card)
    e.asm.bind(done)


@instruct(Effect.PINNED, temps=2, calls_leaf=True, faults_first=True, accesses_slot=True)
def g1_load_referent(e: MacroAssembler, node: Node) -> None:
    ops.load.emit(e, node)
    if node.info:
        _pre_barrier(e, node, node.register, keep=(node.register,))


@instruct(Effect.STORE, temps=2, calls_leaf=True, accesses_slot=True)
def g1_store(e: MacroAssembler, node: Node) -> None:
    _pre_barrier(e, node, None)
    ops.store.emit(e, node)
    _post_barrier(e, node)


@instruct(Effect.STORE, temps=2, calls_leaf=True, accesses_slot=True)
def g1_exchange(e: MacroAssembler, node: Node) -> None:
    _pre_barrier(e, node, None)
    ops.exchange.emit(e, node)
    _post_barrier(e, node, keep=(node.register,))


@instruct(Effect.STORE, fixed=(RAX,), temps=2, calls_leaf=True, accesses_slot=True)
def g1_compare_and_swap(e: MacroAssembler, node: Node) -> None:
    """Only the expected value can be overwritten, so that is what it logs."""
    _pre_barrier(e, node, node.registers[0])
    e.move(RAX, node.registers[0])
    e.asm.op("cmpxchg", node.registers[1], e.address(node), not e.narrow_shift)
    cast("G1Barriers", e.barriers).after_compare_and_swap(
        read_flags=lambda: ops.set_if_equal(e, RAX) if node.type == ir.INT else None,
        post_barrier=lambda: _post_barrier(e, node, keep=(RAX,)),
    )


_LATE: dict[Op, Op] = {
    ops.load_referent: g1_load_referent,
    ops.store: g1_store,
    ops.exchange: g1_exchange,
    ops.compare_and_swap: g1_compare_and_swap,
}


class G1Barriers(BarrierSet):
    collector = G1

    def needs_post_barrier(self, stored: Node) -> bool:
        return stored.op is not CONSTANT or Optimization.ELIDE_BARRIERS not in self.options

    def region_shift(self) -> int:
        return REGION_SHIFT

    def after_compare_and_swap(self, read_flags: Callable[[], None], post_barrier: Callable[[], None]) -> None:
        """The barrier destroys the flags."""
        read_flags()
        post_barrier()

    def expand(self) -> None:
        for block in self.graph.blocks:
            nodes = []
            for node in block.nodes:
                if is_tagged(node):
                    node.op = _LATE.get(node.op, node.op)
                if node.op is g1_compare_and_swap and node.scale:  # it cannot spare two registers for its address
                    nodes.append(self.graph.access(ops.derived_pointer, DERIVED, [], like=node))
                    node.inputs[-2:], node.offset, node.scale = nodes[-1:], 0, 0
                nodes.append(node)
            block.nodes = nodes

    def analyze_late(self) -> None:
        """A new object is young, and is not in the snapshot. An earlier store justifies nothing."""
        self.elide(dict.fromkeys((g1_store, g1_exchange, g1_compare_and_swap), ALLOCATIONS))
