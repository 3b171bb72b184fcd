"""The inline part of Shenandoah's barriers, and its merging.

gc-state changes only at safepoints. So between two of them one load of it serves every test, and
two barriers in a row that test the same bits need only one branch.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from ...collectors.shenandoah import GC_STATE
from ...ir import program as ir
from ...isa.x86.registers import R15
from .. import instructions as ops
from ..assembler import Label, at
from ..compilation import Compilation
from ..graph import SAFEPOINTS, Block, Effect, Graph, Node
from ..macro_assembler import MacroAssembler, instruct


@instruct(Effect.RESOLVE)
def load_gc_state(e: MacroAssembler, node: Node) -> None:
    e.asm.op("movzxb", node.register, at(R15, GC_STATE), False)


@dataclass(slots=True)
class GcStateTest:
    """A barrier node's `info`. It tests for these bits, or for any if `bits` is None."""

    bits: int | None
    may_be_null: bool = True  # of what a SATB barrier logs
    shared_input: int | None = None  # which of the node's inputs is gc-state, if any
    entry: Label | None = None  # if it has no test of its own: the previous barrier's mid path jumps here
    onward: Label | None = None  # the `entry` of the next barrier

    def emit(self, e: MacroAssembler, node: Node, mid_path: Callable[[Label], None]) -> None:
        done = self.onward or Label()

        def out_of_line() -> None:
            mid_path(done)
            e.asm.jump(done)

        stub = e.stub(out_of_line, self.entry)
        if not self.entry:
            gc_state = at(R15, GC_STATE) if self.shared_input is None else node.registers[self.shared_input]
            e.asm.immediate("cmpb" if self.bits is None else "testb", gc_state, self.bits or 0, False)
            e.asm.jump(stub, "ne")
        if not self.onward:
            e.asm.bind(done)


class GcStateMerging:
    def __init__(self, compilation: Compilation, graph: Graph) -> None:
        self.counts, self.graph = compilation.counts, graph

    def may_change_gc_state(self, node: Node) -> bool:
        return node.op.effect in SAFEPOINTS

    def control_below(self, gc_state: Node, load: Node) -> tuple[Node, ...]:
        """A load that came after a barrier stays after what is now that barrier's test, and its own checks too."""
        return (*load.control, gc_state)

    def share_loads(self) -> None:
        at_end: dict[Block, Node | None] = {}
        for block in self.graph.blocks:
            shared, nodes = at_end[block.predecessors[0]] if len(block.predecessors) == 1 else None, []
            for node in block.nodes:
                if isinstance(node.info, GcStateTest):
                    self.counts["merged_gc_state_tests"] += shared is not None
                    if shared is None:
                        nodes.append(shared := self.graph.node(load_gc_state, ir.INT, [], node.site))
                    node.info.shared_input = node.base_position if node.slot_type else len(node.inputs)
                    node.inputs.insert(node.info.shared_input, shared)
                elif shared and node.op is ops.load:
                    node.control = self.control_below(shared, node)
                elif self.may_change_gc_state(node):
                    shared = None
                nodes.append(node)
            block.nodes, at_end[block] = nodes, shared

    def fuse_branches(self) -> None:
        """Lets adjacent barriers share a branch. It runs after register allocation, as no move may part them."""
        for block in self.graph.blocks:
            for first, second in pairwise(block.nodes):
                if isinstance(first.info, GcStateTest) and isinstance(second.info, GcStateTest):
                    in_place = not second.moves and second.register in (-1, second.registers[0])
                    if in_place and first.info.bits == second.info.bits:
                        first.info.onward = second.info.entry = Label()
                        self.counts["fused_gc_state_tests"] += 1
