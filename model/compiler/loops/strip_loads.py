"""Repeats in each strip a load from before the nest, if the nest cannot write its slot.

C2's global code motion is free to place such a load inside the outer loop. It does so for a value that
the body uses, and for the start of a variable that moves in step with the counter.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...ir import program as ir
from .. import instructions as ops
from ..graph import Block, Effect, Node
from .aliases import may_alias
from .cloning import copy_node, nodes_in
from .counter_values import extremes, split_offset
from .loop_pass import LoopPass
from .strip_mining import Nest

_WRITES = (Effect.STORE, Effect.CALL)
_REACH = 3  # blocks


class StripLoads(LoopPass):
    def run(self, nest: Nest) -> None:
        counted, loop = nest.inner, nest.inner.loop
        body = [node for block in loop.blocks for node in block.nodes if not node.op.follows_input]
        self.emit_before(loop, nest.outer_header)
        for load in list(_still_current(loop.preheader, self.writes(nest))):
            users = [node for node in body if load in node.inputs]
            ratios = dict(self._in_step(nest, load))
            is_in_osr_buffer = self.graph.osr_scope and load.base in self.graph.parameters  # freed before any poll
            if is_in_osr_buffer or not (users or ratios):
                continue
            again = copy_node(self.graph, load)
            nest.outer_header.nodes.insert(-1, again)
            for node in users:
                node.inputs = [again if value is load else value for value in node.inputs]
            for phi, ratio in ratios.items():
                gone = self.arithmetic(counted.start, "-", counted.start.inputs[0])
                phi.inputs[0] = self.arithmetic(again, "+", self.arithmetic(gone, "*", ratio))
            self.counts["strip_loads"] += 1

    def writes(self, nest: Nest) -> list[Node]:
        """A sunk store has left the inner loop, but still runs before the next strip (JDK-8356708)."""
        return [node for node in nodes_in(nest.inner.loop.blocks) if node.op.effect in _WRITES] + nest.sunk_stores

    def _in_step(self, nest: Nest, load: Node) -> Iterator[tuple[Node, int]]:
        """Yields the variables that start at the load, each with its step as a multiple of the counter's."""
        counter, stride = nest.inner.phi, nest.inner.stride
        for phi, outer_phi in zip(nest.inner.loop.header.phis, nest.outer_header.phis, strict=True):
            if phi is not counter and phi.type == counter.type and outer_phi.inputs[0] is load:
                stem, step = split_offset(phi.inputs[1])
                if stem is phi and step % stride == 0 and abs(step) <= extremes(phi.type)[1]:
                    yield phi, step // stride


def _still_current(block: Block, writes: list[Node]) -> Iterator[Node]:
    """Yields recent loads of numbers that neither these writes nor any up to the block's end can change."""
    for _ in range(_REACH):
        for node in reversed(block.nodes):
            if node.op.effect in _WRITES or node.op.follows_input:
                writes.append(node)
            elif node.op is ops.load and node.type in ir.NUMERIC and not any(may_alias(node, w) for w in writes):
                yield node
        if len(block.predecessors) != 1:
            return
        block = block.predecessors[0]
