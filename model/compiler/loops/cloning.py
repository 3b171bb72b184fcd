"""Copies loops and rewires their edges.

A loop is *closed* when its values reach later code only through the phis of the blocks that its exits
lead to. A copy then just adds inputs to those phis.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import fields, replace
from operator import attrgetter
from typing import NamedTuple

from ...ir import program as ir
from .. import instructions as ops
from ..graph import PHI, Block, DeoptState, Graph, Loop, Node

_NODE_FIELDS = attrgetter(*(field.name for field in fields(Node) if field.init))
_STATE_FIELDS = attrgetter(*(field.name for field in fields(DeoptState) if field.init))


class Copy(NamedTuple):
    loop: Loop
    values: dict[Node, Node]

    def of(self, node: Node) -> Node:
        return self.values.get(node, node)


def copy_node(graph: Graph, node: Node) -> Node:
    copy = Node(*_NODE_FIELDS(node))
    copy.inputs, copy.bit = list(node.inputs), graph.next_bit
    graph.next_bit <<= 1
    return copy


def rewrite(nodes: Iterable[Node], values: Mapping[Node, Node]) -> None:
    """Replaces uses. States are copied, as other nodes may share them."""
    states: dict[DeoptState, DeoptState] = {}
    for node in nodes:
        node.inputs = [values.get(value, value) for value in node.inputs]
        if node.control:
            node.control = tuple([values.get(guard, guard) for guard in node.control])
        if state := node.state:
            if state not in states:
                states[state] = _restated(state, values)
            node.state = states[state]


def _restated(state: DeoptState, values: Mapping[Node, Node]) -> DeoptState:
    copy = DeoptState(*_STATE_FIELDS(state))
    copy.values = [values.get(value, value) for value in state.values]
    return copy


def nodes_in(blocks: Iterable[Block]) -> list[Node]:
    return [node for block in blocks for nodes in (block.phis, block.nodes) for node in nodes]


def close(graph: Graph, loop: Loop) -> None:
    """Closes a loop whose exits all lead to one block, as the parser's do."""
    after, body = loop.latch.successors[1], set(loop.blocks)
    if not body.issuperset(after.predecessors):
        return  # there is a way round the loop, so it dominates no later use
    inside, exit_phis = set(nodes_in(loop.blocks)), set(after.phis)
    outside = [node for node in graph.nodes() if node not in inside and node not in exit_phis]
    users = [node for node in outside if not inside.isdisjoint(node.inputs)]
    states = {node.state: None for node in outside if node.state} | {other.entry_state: None for other in graph.loops}
    _route_through(graph, after, inside, [*(node.inputs for node in users), *(state.values for state in states)])


def _route_through(graph: Graph, exit_: Block, inside: Container[Node], uses: list[list[Node]]) -> None:
    phis: dict[Node, Node] = {}
    for values in uses:
        for position, value in enumerate(values):
            if value in inside:
                if value not in phis:
                    phis[value] = graph.node(PHI, value.type, [value] * len(exit_.predecessors), value.site)
                values[position] = phis[value]
    exit_.phis += phis.values()


def copy_loop(graph: Graph, loop: Loop, entering: Mapping[Node, Node] | None = None) -> Copy:
    """
    Copies a closed loop, with its exits. The caller places the blocks, and leads an edge to the header.
    Given values for the header's phis, it copies one trip: there are no such phis, and no back edge.
    """
    values, blocks = dict(entering or {}), {block: Block() for block in loop.blocks}
    for block, copy in blocks.items():
        for source, target in ((block.phis, copy.phis), (block.nodes, copy.nodes)):
            for node in source:
                if node not in values:
                    values[node] = copy_node(graph, node)
                    target.append(values[node])
        copy.predecessors = [blocks.get(other, other) for other in block.predecessors]
        copy.successors = [blocks.get(other, other) for other in block.successors]
    rewrite(nodes_in(blocks.values()), values)
    for block, copy in blocks.items():
        for after in (onward for onward in block.successors if onward not in blocks):
            position = after.predecessors.index(block)
            after.predecessors.append(copy)
            for phi in after.phis:
                phi.inputs.append(values.get(phi.inputs[position], phi.inputs[position]))
    header, latch = blocks[loop.header], blocks[loop.latch]
    if entering is not None:
        header.predecessors.pop()
    return Copy(replace(loop, header=header, latch=latch, blocks=list(blocks.values())), values)


def copy_in_front(graph: Graph, loop: Loop, *, one_trip: bool) -> Copy:
    """The copy runs first. Where it ends, the loop's test decides whether the loop takes over."""
    close(graph, loop)
    header, after = loop.header, loop.latch.successors[1]
    copy = copy_loop(graph, loop, {phi: phi.inputs[0] for phi in header.phis} if one_trip else None)
    place_before(graph, header, copy.loop.blocks)
    loop.preheader.successors[0] = copy.loop.header
    last = copy.loop.latch
    test, state, carried = last.nodes[-1], last.nodes[-2].state, [copy.of(phi.inputs[1]) for phi in header.phis]
    assert state
    if not one_trip:
        graph.loops.insert(0, copy.loop)
        last, test, state = split_exit(graph, last), copy_node(graph, test), _restated(state, {})
        position = after.predecessors.index(last)
        leaving = [phi.inputs[position] for phi in after.phis]
        _route_through(graph, last, set(copy.values.values()), [test.inputs, state.values, carried, leaving])
        for phi, value in zip(after.phis, leaving, strict=True):
            phi.inputs[position] = value
    test.info = ops.Test(test.info.op, not test.info.jump_if)
    last.nodes[-1] = test
    last.successors = [after, new_preheader(graph, loop, last)]
    for phi, value in zip(header.phis, carried, strict=True):
        phi.inputs[0] = value
    loop.entry_test, loop.entry_state = test, state
    return copy


def place_before(graph: Graph, block: Block, blocks: list[Block]) -> None:
    position = graph.blocks.index(block)
    graph.blocks[position:position] = blocks


def goto(graph: Graph, site: int) -> Node:
    return graph.node(ops.goto, ir.VOID, [], site)


def new_preheader(graph: Graph, loop: Loop, predecessor: Block) -> Block:
    block = Block([goto(graph, loop.entry_state.site)], predecessors=[predecessor], successors=[loop.header])
    loop.preheader = loop.header.predecessors[0] = block
    place_before(graph, loop.header, [block])
    return block


def split_exit(graph: Graph, latch: Block) -> Block:
    after = latch.successors[1]
    tail = Block([goto(graph, latch.nodes[-1].site)], predecessors=[latch], successors=[after])
    latch.successors[1] = after.predecessors[after.predecessors.index(latch)] = tail
    graph.blocks.insert(graph.blocks.index(latch) + 1, tail)
    return tail


def disconnect(block: Block, successor: Block) -> None:
    position = successor.predecessors.index(block)
    block.successors.remove(successor)
    del successor.predecessors[position]
    for phi in successor.phis:
        del phi.inputs[position]
