"""Shares and hoists the addresses of array elements, which makes derived pointers live at safepoints."""

from __future__ import annotations

from ..ir import program as ir
from . import instructions as ops
from .graph import DERIVED, Block, Dominators, Node
from .graph_pass import GraphPass
from .options import Optimization


class SharedAddresses(GraphPass):
    switch = Optimization.DERIVED_POINTERS

    def run(self) -> None:
        graph = self.graph
        dominators = Dominators(graph)
        defined_in = {node: block for block in graph.blocks for node in (*block.phis, *block.nodes)}
        innermost = {block: loop for loop in reversed(graph.loops) for block in loop.blocks}
        shared: dict[tuple[Node, ...], tuple[Block, Node]] = {}

        def available(value: Node, block: Block) -> bool:
            return value not in defined_in or dominators.dominates(defined_in[value], block)

        for block in graph.blocks:
            nodes = []
            for node in block.nodes:
                if node.scale and node.type != DERIVED and ir.is_reference(node.base.type):
                    address = tuple(node.inputs[-2:])
                    if address not in shared or not dominators.dominates(shared[address][0], block):
                        pointer = graph.access(ops.derived_pointer, DERIVED, [], like=node)
                        pointer.offset = 0
                        loop = innermost.get(block)
                        if loop and all(available(value, loop.preheader) for value in address):
                            loop.preheader.nodes.insert(-1, pointer)
                            shared[address] = loop.preheader, pointer
                        else:
                            nodes.append(pointer)
                            shared[address] = block, pointer
                    node.inputs[-2:], node.scale = [shared[address][1]], 0
                nodes.append(node)
            block.nodes = nodes
