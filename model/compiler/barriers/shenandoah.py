"""What both Shenandoahs' barrier sets share: SATB barriers, as nodes of their own."""

from __future__ import annotations

from collections.abc import Callable

from ...collectors.shenandoah import GC_STATE, HAS_FORWARDED, MARKING
from ...ir import program as ir
from ...isa.x86.registers import R15
from ...nmethod.locations import Location
from .. import instructions as ops
from ..assembler import Label, at
from ..graph import Block, Effect, Node
from ..macro_assembler import MacroAssembler, instruct
from ..options import Optimization
from .barrier_set import BarrierSet
from .gc_state_tests import GcStateMerging, GcStateTest
from .slow_paths import log


def _satb(e: MacroAssembler, node: Node, load_previous: Callable[[], Location]) -> None:
    def mid_path(done: Label) -> None:
        if node.info.bits is None:
            e.asm.immediate("testb", at(R15, GC_STATE), MARKING, False)
            e.asm.jump(done, "e")
        log(e, node, load_previous(), done, node.info.may_be_null)

    node.info.emit(e, node, mid_path)


@instruct(Effect.GUARD, temps=2, calls_leaf=True)
def log_slot(e: MacroAssembler, node: Node) -> None:
    def load_previous() -> Location:
        e.load_oop(node.temps[1], e.address(node))
        return node.temps[1]

    _satb(e, node, load_previous)


@instruct(Effect.GUARD, temps=1, calls_leaf=True)
def log_value(e: MacroAssembler, node: Node) -> None:
    _satb(e, node, lambda: node.registers[0])


class ShenandoahBarriers(BarrierSet):
    def unstable_bits(self) -> int:
        """Returns the gc-state bits without which no object is forwarded."""
        return HAS_FORWARDED

    def logs_previous_value(self, access: Node) -> bool:
        """Any way of overwriting an oop can hide it from marking."""
        return True

    def previous_may_be_null(self, access: Node) -> bool:
        """The value that is stored says nothing about the one that it overwrites."""
        return True

    def place_keep_alive(self, barrier: Node, block: Block) -> None:
        """It is pinned where the expansion put it, so that no safepoint comes between it and its load."""

    def add_barriers(self) -> None:
        raise NotImplementedError

    def expand(self) -> None:
        self.keep_alives: list[tuple[Node, Block]] = []
        self.add_barriers()
        for barrier, block in self.keep_alives:
            self.place_keep_alive(barrier, block)
        if Optimization.MERGE_GC_STATE_TESTS in self.options:
            self.compilation.choose(GcStateMerging)(self.compilation, self.graph).share_loads()

    def analyze_late(self) -> None:
        if Optimization.MERGE_GC_STATE_TESTS in self.options:
            self.compilation.choose(GcStateMerging)(self.compilation, self.graph).fuse_branches()

    def test_for(self, bits: int) -> GcStateTest:
        return GcStateTest(bits if Optimization.HAS_FORWARDED_TEST in self.options else None)

    def log_before(self, access: Node, block: Block) -> None:
        if not self.logs_previous_value(access):
            return
        if access.op is ops.compare_and_swap:
            barrier = self.graph.node(log_value, ir.VOID, access.inputs[:1], access.site)
        else:
            barrier = self.graph.access(log_slot, ir.VOID, [], like=access)
        barrier.info = self.test_for(MARKING)
        barrier.info.may_be_null = self.previous_may_be_null(access)
        block.nodes.append(barrier)

    def keep_alive(self, referent: Node, block: Block) -> None:
        block.nodes.append(self.graph.node(log_value, ir.VOID, [referent], referent.site, self.test_for(MARKING)))
        self.keep_alives.append((block.nodes[-1], block))
