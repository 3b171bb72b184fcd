"""Removes a counted loop that carries nothing but its counter: only the last trip is run, with no poll."""

from __future__ import annotations

from ..graph import Effect
from .cloning import disconnect, goto
from .counted_loops import CountedLoop
from .loop_pass import LoopPass


class EmptyLoops(LoopPass):
    def is_empty(self, counted: CountedLoop) -> bool:
        block, step = counted.loop.header, abs(counted.stride)
        if block is not counted.loop.latch or step & step - 1:  # other strides would take a division
            return False
        body, carried = block.nodes[:-2], set(block.phis) - {counted.phi}
        is_pure = all(node.op.effect is Effect.PURE and not node.state for node in body)
        return is_pure and all(carried.isdisjoint(node.inputs) for node in (*block.phis, *body))

    def remove(self, counted: CountedLoop) -> None:
        loop, block, zero = counted.loop, counted.loop.header, self.constant(counted.phi.type, 0)
        self.emit_before(loop)
        distance = self.distance(counted.start, counted.limit, counted.ascending)
        whole_strides = self.arithmetic(self.arithmetic(distance, "-", 1), "&", -abs(counted.stride))
        skipped = self.select(distance, "==", zero, zero, whole_strides)
        counted.phi.inputs[0] = self.arithmetic(counted.start, "+" if counted.ascending else "-", skipped)
        block.nodes[-2:] = [goto(self.graph, block.nodes[-1].site)]
        disconnect(block, block)
        self.graph.loops = [other for other in self.graph.loops if other is not loop]
        self.counts["empty_loops"] += 1
