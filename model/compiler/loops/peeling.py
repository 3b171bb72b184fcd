"""Peeling: the first trip is copied in front of the loop, which then needs none of its invariant checks."""

from __future__ import annotations

from ..graph import Effect, Loop
from .cloning import copy_in_front, nodes_in, rewrite
from .invariants import Invariants
from .loop_pass import MAX_COPIED, LoopPass, on_every_trip, polls_at_test, size


class Peeling(LoopPass):
    def run(self, loop: Loop) -> None:
        if size(loop) > MAX_COPIED or not polls_at_test(loop):
            return
        invariants, blocks = Invariants(loop), on_every_trip(loop)
        repeated = [node for block in blocks for node in block.nodes if node in invariants]
        if not any(node.op.effect is Effect.GUARD for node in repeated):
            return
        first_trip = copy_in_front(self.graph, loop, one_trip=True)
        self.drop_poll_of_copy(first_trip.loop.latch)
        known = {node: first_trip.of(node) for node in repeated}
        for block in blocks:
            block.nodes = [node for node in block.nodes if node not in known]
        rewrite([*nodes_in(loop.blocks), *loop.latch.successors[1].phis], known)
        self.counts["peeled_loops"] += 1
