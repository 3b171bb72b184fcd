"""Today's Shenandoah: a load-reference barrier on every oop that comes out of the heap, expanded early.

An atomic first has its slot healed, as in JDK 27, and is then a plain one.
"""

from __future__ import annotations

from ...collectors.shenandoah_lrb import WEAK_ROOTS, ShenandoahLrb
from ...ir import program as ir
from ...nmethod.locations import Location
from .. import instructions as ops
from ..assembler import Label, at
from ..dead_code import remove_dead_code
from ..graph import CONSTANT, Block, Effect, Node
from ..macro_assembler import MacroAssembler, instruct
from ..options import Optimization
from .barrier_set import is_tagged
from .shenandoah import ShenandoahBarriers
from .slow_paths import heal

_PASSABLE = (Effect.PURE, Effect.LOAD, Effect.GUARD)


def _heal_if_in_cset(e: MacroAssembler, node: Node, oop: Location, done: Label) -> None:
    region = node.temps[0]
    e.move(region, oop)
    e.asm.immediate("shr", region, ShenandoahLrb.constants["region_shift"])
    e.asm.immediate("cmpb", at(region, ShenandoahLrb.constants["cset_map"]), 0, False)
    e.asm.jump(done, "e")
    heal(e, node, "load_reference_barrier_strong", oop, e.address(node))


@instruct(Effect.PINNED, reuses_input=True, temps=1, calls_leaf=True)
def load_reference_barrier(e: MacroAssembler, node: Node) -> None:
    """Its inputs are the loaded oop and the address that it came from."""
    oop = e.take_input(node)
    node.info.emit(e, node, lambda done: _heal_if_in_cset(e, node, oop, done))


@instruct(Effect.PINNED, reuses_input=True, calls_leaf=True)
def weak_barrier(e: MacroAssembler, node: Node) -> None:
    """A dead referent is in no collection set, so there is no test for that."""
    oop = e.take_input(node)
    node.info.emit(e, node, lambda done: heal(e, node, "load_reference_barrier_weak", oop, e.address(node)))


@instruct(Effect.GUARD, temps=2, calls_leaf=True)
def heal_slot(e: MacroAssembler, node: Node) -> None:
    def mid_path(done: Label) -> None:
        e.load_oop(node.temps[1], e.address(node))
        _heal_if_in_cset(e, node, node.temps[1], done)

    node.info.emit(e, node, mid_path)


class ShenandoahLrbBarriers(ShenandoahBarriers):
    collector = ShenandoahLrb

    def weak_bits(self) -> int:
        """Referents may be dead in a cycle that forwards nothing."""
        return self.unstable_bits() | WEAK_ROOTS

    def keeps_nullness(self, barrier: Node) -> bool:
        """Says whether the barrier yields null only for null, so that a comparison with null can do without it."""
        return barrier.op is load_reference_barrier

    def add_barriers(self) -> None:
        barriers: dict[Node, Node] = {}  # by load
        for block in self.graph.blocks:
            self._expand_block(block, barriers)
        self.graph.replace_inputs(barriers)
        elides = Optimization.ELIDE_BARRIERS in self.options
        # Deoptimization has a barrier of its own, so its state can do with what was loaded, unless that may be dead.
        keeps_loaded = elides or Optimization.MERGE_GC_STATE_TESTS in self.options
        self.graph.replace_in_states(
            {load: b for load, b in barriers.items() if b.op is weak_barrier or not keeps_loaded}
        )
        if elides:
            self._skip_in_null_tests(set(barriers.values()))
            remove_dead_code(self.graph)

    def _expand_block(self, block: Block, barriers: dict[Node, Node]) -> None:
        """For merging, a strong barrier waits until its value is needed, and so comes next to others."""
        delays = Optimization.MERGE_GC_STATE_TESTS in self.options
        nodes, block.nodes, waiting = block.nodes, [], dict[Node, Node]()
        for node in nodes:
            if waiting and not (delays and node.op.effect in _PASSABLE and waiting.keys().isdisjoint(node.inputs)):
                block.nodes += waiting.values()
                waiting.clear()
            op = node.op if is_tagged(node) else None
            if op in (ops.exchange, ops.compare_and_swap):
                block.nodes.append(self.graph.access(heal_slot, ir.VOID, [], like=node))
                block.nodes[-1].info = self.test_for(self.unstable_bits())
            if op in (ops.store, ops.exchange, ops.compare_and_swap):
                self.log_before(node, block)
            block.nodes.append(node)
            if op is ops.load:
                waiting[node] = barriers[node] = self.graph.access(load_reference_barrier, node.type, [node], like=node)
                barriers[node].info = self.test_for(self.unstable_bits())
            elif op is ops.load_referent:
                barriers[node] = self.graph.access(weak_barrier, node.type, [node], like=node)
                barriers[node].info = self.test_for(self.weak_bits())
                block.nodes.append(barriers[node])
                if node.info:
                    self.keep_alive(node, block)

    def _skip_in_null_tests(self, barriers: set[Node]) -> None:
        for block in self.graph.blocks:
            test = block.nodes[-1]
            is_null_test = test.op is ops.branch and test.inputs[0] in barriers and test.inputs[1].op is CONSTANT
            if is_null_test and self.keeps_nullness(test.inputs[0]):
                test.inputs[0] = test.inputs[0].inputs[0]
                self.compilation.counts["elisions"] += 1
