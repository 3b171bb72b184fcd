"""Dominating-access barrier elision (JDK-8230565).

An access leaves its slot good, and the slot stays good until the next safepoint. So a later
access to the same base and offset needs no barrier if no safepoint can come between the two.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container

from ..graph import SAFEPOINTS, Block, Dominators, Graph, Node, Op


class BarrierElision:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def is_safepoint(self, node: Node) -> bool:
        """Polls count, and so do allocations, whose slow path can stop for the collector."""
        return node.op.effect in SAFEPOINTS

    def run(self, barriered: Container[Op], heals: Container[Op]) -> int:
        """Marks nodes as elided, and returns how many."""
        dominators = Dominators(self.graph)
        unsafe = {block for block in self.graph.blocks if any(map(self.is_safepoint, block.nodes))}
        # (base, offset) -> accesses so far, each with its block and the safepoints before it there.
        accesses: defaultdict[tuple[Node, int], list[tuple[Block, int]]] = defaultdict(list)
        elided = 0
        for block in self.graph.blocks:
            safepoints = 0
            for node in block.nodes:
                safepoints += self.is_safepoint(node)
                if node.op not in heals or node.scale:
                    continue
                earlier = accesses[node.base, node.offset]
                nearest = next((a for a in reversed(earlier) if dominators.dominates(a[0], block)), None)
                if nearest and node.op in barriered:
                    above, passed = nearest
                    node.elided = passed == safepoints if above is block else _is_clear(above, block, unsafe)
                    elided += node.elided
                earlier.append((block, safepoints))
        return elided


def _is_clear(above: Block, below: Block, unsafe: set[Block]) -> bool:
    """As in HotSpot, both end blocks count whole, and the walk follows back edges."""
    seen, pending = {below}, [below]
    while pending:
        block = pending.pop()
        if block in unsafe:
            return False
        if block is not above:
            pending += [predecessor for predecessor in block.predecessors if predecessor not in seen]
            seen.update(block.predecessors)
    return True
