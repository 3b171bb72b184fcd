"""Unswitching: a test that no trip can change is made once, and chooses between two copies of the loop.

It comes before strip mining, so each copy gets a whole nest of its own.
"""

from __future__ import annotations

from ..graph import Block, Loop
from .cloning import close, copy_loop, disconnect, goto, new_preheader, place_before
from .invariants import Invariants
from .loop_pass import MAX_COPIED, LoopPass, size, staying


class Unswitching(LoopPass):
    def run(self, loop: Loop) -> Loop | None:
        """Returns the new copy, in which the branch is never taken."""
        if len(loop.blocks) < 3 or size(loop) > MAX_COPIED:
            return None
        graph, invariants, stays = self.graph, Invariants(loop), staying(loop)
        for position, block in enumerate(loop.blocks[:-1]):
            test = block.nodes[-1]
            is_fork = len(block.successors) == 2 and stays.issuperset(block.successors)
            if is_fork and not test.state and all(value in invariants for value in test.inputs):
                for value in test.inputs:
                    invariants.hoist(value)
                close(graph, loop)
                twin, fork = copy_loop(graph, loop).loop, loop.preheader
                place_before(graph, loop.header, twin.blocks)
                graph.loops.insert(0, twin)
                fork.nodes[-1] = test
                fork.successors = [new_preheader(graph, version, fork) for version in (loop, twin)]
                self._fold(loop, block, kept=0)
                self._fold(twin, twin.blocks[position], kept=1)
                self.counts["unswitched_loops"] += 1
                return twin
        return None

    def _fold(self, loop: Loop, fork: Block, kept: int) -> None:
        fork.nodes[-1] = goto(self.graph, fork.nodes[-1].site)
        disconnect(fork, fork.successors[1 - kept])
        for block in list(loop.blocks):
            if not block.predecessors:
                for successor in list(block.successors):
                    disconnect(block, successor)
                loop.blocks.remove(block)
                self.graph.blocks.remove(block)
