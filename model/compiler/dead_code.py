"""Drops the nodes that nothing needs. Deoptimization state is a need like any other."""

from __future__ import annotations

from .graph import REMOVABLE, DeoptState, Graph


def remove_dead_code(graph: Graph) -> None:
    pending = [node for block in graph.blocks for node in block.nodes if node.op.effect not in REMOVABLE]
    needed = set(pending)
    states: set[DeoptState] = set()
    while pending:
        node = pending.pop()
        uses = node.inputs
        if node.state and node.state not in states:
            states.add(node.state)
            uses = uses + node.state.values
        for value in uses:
            if value not in needed:
                needed.add(value)
                pending.append(value)
    for block in graph.blocks:
        for phi in block.phis:
            if phi not in needed:
                phi.inputs.clear()  # see Graph.dissolve
        block.phis = [phi for phi in block.phis if phi in needed]
        block.nodes = [node for node in block.nodes if node in needed]
