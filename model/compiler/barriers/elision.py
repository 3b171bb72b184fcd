"""Dominating-access barrier elision (JDK-8230565).

An access leaves its slot good, and the slot stays good until the next safepoint. So a later
access to the same base and offset needs no barrier if no safepoint can come between the two.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping
from typing import NamedTuple

from ..graph import DERIVED, SAFEPOINTS, Block, Dominators, Graph, Node, Op
from ..runtime_instructions import ALLOCATIONS


class _Access(NamedTuple):
    op: Op
    block: Block
    safepoints: int  # up to it in its block


class BarrierElision:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def is_safepoint(self, node: Node) -> bool:
        """Polls count, and so do allocations, whose slow path can stop for the collector."""
        return node.op.effect in SAFEPOINTS

    def run(self, justifiers: Mapping[Op, Container[Op]]) -> int:
        """
        Marks nodes as elided, and returns how many. Each op that has a barrier maps to the ops that
        make it needless. An allocation among them stands for every slot of its object.
        """
        dominators = Dominators(self.graph)
        totals = {block: sum(map(self.is_safepoint, block.nodes)) for block in self.graph.blocks}
        # (base, offset) -> accesses so far. An allocation is under (itself, None).
        accesses: defaultdict[tuple[Node, int | None], list[_Access]] = defaultdict(list)
        elided = 0
        for block in self.graph.blocks:
            safepoints = 0
            for node in block.nodes:
                safepoints += self.is_safepoint(node)
                if node.op in ALLOCATIONS:
                    accesses[node, None].append(_Access(node.op, block, safepoints))
                if not node.slot_type or node.raw:
                    continue
                earlier = [] if node.scale else accesses[node.base, node.offset]
                if allowed := justifiers.get(node.op):
                    owner = node.base.inputs[0] if node.base.type == DERIVED else node.base
                    candidates = (a for a in (*reversed(earlier), *accesses[owner, None]) if a.op in allowed)
                    if nearest := next((a for a in candidates if dominators.dominates(a.block, block)), None):
                        in_block = nearest.block is block
                        node.elided = (
                            nearest.safepoints == safepoints if in_block else _is_clear(nearest, block, totals)
                        )
                        elided += node.elided
                earlier.append(_Access(node.op, block, safepoints))
        return elided


def _is_clear(above: _Access, below: Block, safepoints: Mapping[Block, int]) -> bool:
    """As in HotSpot, the walk follows back edges, and both end blocks count whole. An allocation starts a block."""
    if safepoints[above.block] != (above.safepoints if above.op in ALLOCATIONS else 0):
        return False
    seen, pending = {below, above.block}, [below]
    while pending:
        block = pending.pop()
        if safepoints[block]:
            return False
        pending += [predecessor for predecessor in block.predecessors if predecessor not in seen]
        seen.update(block.predecessors)
    return True
