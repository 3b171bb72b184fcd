"""Unrolling: several trips of a main loop become one. Only the last keeps the sunk stores, poll and test."""

from __future__ import annotations

from ..graph import Block
from .cloning import copy_loop, disconnect, place_before
from .counted_loops import MAX_STRIDE, CountedLoop
from .loop_pass import LoopPass, size

LOOP_UNROLL_LIMIT = 60  # nodes in the unrolled loop


class Unrolling(LoopPass):
    def factor(self, counted: CountedLoop) -> int:
        """The loop stays whole if this is 1."""
        if self.options.unroll_limit == 1:
            return 1
        step = abs(counted.stride)
        most = min(LOOP_UNROLL_LIMIT // size(counted.loop), MAX_STRIDE // step, counted.widest // step)
        return max(1, min(self.options.unroll_limit, most))

    def run(self, main: CountedLoop, factor: int) -> CountedLoop:
        graph, loop, header = self.graph, main.loop, main.loop.header
        exit_, blocks = loop.latch.successors[1], list(loop.blocks)
        carried, trips = {phi: phi.inputs[1] for phi in header.phis}, []
        for _ in range(factor - 1):
            trips.append(copy_loop(graph, loop, carried))
            carried = {phi: trips[-1].of(phi.inputs[1]) for phi in header.phis}
        latch = loop.latch
        for trip in trips:
            disconnect(latch, exit_)
            del latch.nodes[-2 - main.sunk_stores :]
            _fuse(latch, trip.loop.header)
            blocks += trip.loop.blocks[1:]
            latch = blocks[-1]
        place_before(graph, exit_, blocks[len(loop.blocks) :])
        latch.successors[0], header.predecessors[1] = header, latch
        for phi, value in carried.items():
            phi.inputs[1] = value
        loop.blocks, loop.latch = blocks, latch
        self.counts["unrolled_loops"] += 1
        return main._replace(stride=factor * main.stride)


def _fuse(block: Block, following: Block) -> None:
    block.nodes += following.nodes
    block.successors = following.successors
    for successor in block.successors:
        successor.predecessors = [block if other is following else other for other in successor.predecessors]
