"""Which SSA values are live where. Sets of nodes are ints."""

from __future__ import annotations

from .graph import DERIVED, Block, DeoptState, Graph, Node


class Liveness:
    def __init__(self, graph: Graph) -> None:
        self.state_uses: dict[DeoptState, int] = {}
        self.uses = {block: [self._uses(node) for node in block.nodes] for block in graph.blocks}
        self.live_in = dict.fromkeys(graph.blocks, 0)  # without the block's phis
        self.live_out = dict.fromkeys(graph.blocks, 0)
        summaries = [(block, *self._summarize(block)) for block in reversed(graph.blocks)]
        changed = True
        while changed:
            changed = False
            for block, exposed, defined, into_phis in summaries:
                live = into_phis
                for successor in block.successors:
                    live |= self.live_in[successor]
                self.live_out[block] = live
                live = live & ~defined | exposed
                changed |= live != self.live_in[block] and bool(graph.loops)  # without loops, one pass is exact
                self.live_in[block] = live

    def live_after_each(self, block: Block) -> list[int]:
        live, after = self.live_out[block], []
        for node, uses in zip(reversed(block.nodes), reversed(self.uses[block]), strict=True):
            after.append(live)
            live = live & ~node.bit | uses
        return after[::-1]

    def _uses(self, node: Node) -> int:
        uses = 0
        if state := node.state:
            if state not in self.state_uses:
                self.state_uses[state] = sum({value.bit for value in state.values})
            uses = self.state_uses[state]
        for value in node.inputs:
            # The collector needs a derived pointer's base for as long as the pointer lives.
            uses |= value.bit | value.inputs[0].bit if value.type == DERIVED else value.bit
        return uses

    def _summarize(self, block: Block) -> tuple[int, int, int]:
        exposed, defined, into_phis = 0, sum(phi.bit for phi in block.phis), 0
        for node, uses in zip(block.nodes, self.uses[block], strict=True):
            exposed |= uses & ~defined
            defined |= node.bit
        for successor in block.successors:
            position = successor.predecessors.index(block)
            for phi in successor.phis:
                into_phis |= phi.inputs[position].bit
        return exposed, defined, into_phis
