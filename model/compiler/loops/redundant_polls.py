"""An enclosing loop needs no poll of its own if each of its trips passes another."""

from __future__ import annotations

from ...ir.arithmetic import COMPARISONS
from .. import instructions as ops
from ..graph import CONSTANT, Block, Loop, Node
from .counted_loops import CountedLoop
from .loop_pass import LoopPass


class RedundantPolls(LoopPass):
    def run(self, loop: Loop, empty_loops: list[CountedLoop]) -> None:
        own = next(node for node in reversed(loop.latch.nodes) if node.op is ops.poll)
        ignored = {own, *self.polls_that_go(empty_loops)}
        unpolled = {loop.header}  # blocks that a trip can reach without polling
        for block in loop.blocks:
            if block in unpolled and not any(_polls(node) and node not in ignored for node in block.nodes):
                if block is loop.latch:
                    return
                unpolled.update(_feasible_successors(block))
        loop.latch.nodes.remove(own)
        self.counts["redundant_polls"] += 1

    def polls_that_go(self, empty_loops: list[CountedLoop]) -> list[Node]:
        """A loop that is removed takes its poll with it (JDK-8307131)."""
        return [counted.loop.latch.nodes[-2] for counted in empty_loops]


def _polls(node: Node) -> bool:
    """A Java method polls before it returns."""
    return node.op is ops.poll or node.op is ops.call


def _feasible_successors(block: Block) -> list[Block]:
    test = block.nodes[-1]
    if test.op is ops.branch and all(value.op is CONSTANT for value in test.inputs):
        holds = COMPARISONS[test.info.op](*(value.info for value in test.inputs))
        return [block.successors[0 if holds == test.info.jump_if else 1]]
    return block.successors
