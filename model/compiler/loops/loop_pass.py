"""What the loop passes share: a place to emit nodes, and arithmetic on the limits of a counter."""

from __future__ import annotations

from typing import Any

from ...ir import program as ir
from ...ir.arithmetic import BITS, COMPARISONS, MAX_INT, MIN_INT, integer_op
from .. import instructions as ops
from ..compilation import Compilation
from ..graph import CONSTANT, Block, Graph, Loop, Node, Op
from ..options import Optimization
from .counter_values import value_of

_CONDITIONS = {"<": "l", ">": "g", "==": "e"}
MAX_COPIED = 40  # nodes; no larger loop is copied, so a method grows by a bounded factor


class LoopPass:
    def __init__(self, compilation: Compilation, graph: Graph) -> None:
        self.options, self.counts, self.graph = compilation.options, compilation.counts, graph
        self._block, self._site = graph.blocks[0], graph.method.site

    def emit_before(self, loop: Loop, block: Block | None = None) -> None:
        """New nodes go to the end of this block, or else of the loop's preheader."""
        self._block, self._site = block or loop.preheader, loop.entry_state.site

    def emit(self, op: Op, type_: str, inputs: list[Node], info: Any = None) -> Node:
        node = self.graph.node(op, type_, inputs, self._site, info)
        self._block.nodes.insert(-1, node)
        return node

    def constant(self, type_: str, value: int) -> Node:
        if MIN_INT <= value <= MAX_INT:
            return self.graph.constant(type_, value)
        return self.emit(ops.long_constant, type_, [], value)

    def arithmetic(self, left: Node, op: str, right: Node | int) -> Node:
        right = right if isinstance(right, Node) else self.constant(left.type, right)
        if left.op is right.op is CONSTANT:
            return self.constant(left.type, integer_op(op, left.info, right.info, BITS[left.type]))
        if op in ("+", "-") and value_of(right) == 0:
            return left
        return self.emit(ops.multiply if op == "*" else ops.arithmetic, left.type, [left, right], op)

    def select(self, left: Node, op: str, right: Node, then: Node, otherwise: Node) -> Node:
        if left.op is right.op is CONSTANT:
            return then if COMPARISONS[op](left.info, right.info) else otherwise
        return self.emit(ops.select, then.type, [otherwise, then, left, right], _CONDITIONS[op])

    def earlier(self, one: Node, other: Node, ascending: bool) -> Node:
        """Returns the value that a counter reaches first."""
        return self.select(one, ">" if ascending else "<", other, other, one)

    def distance(self, start: Node, limit: Node, ascending: bool) -> Node:
        """The result is unsigned. It is zero for a do-while loop that is entered past its limit (JDK-8244086)."""
        low, high = (start, limit) if ascending else (limit, start)
        return self.select(high, "<", low, self.constant(start.type, 0), self.arithmetic(high, "-", low))

    def predicate(self, loop: Loop, value: Node, condition: str, bound: int) -> None:
        """Deoptimizes before the loop if the x86 condition holds."""
        self.emit(ops.guard, ir.VOID, [value, self.constant(value.type, bound)], condition).state = loop.entry_state

    def drop_poll_of_copy(self, latch: Block) -> None:
        """With strip mining only the main loop polls. Without it, every copy keeps its poll."""
        if Optimization.STRIP_MINING in self.options:
            del latch.nodes[-2]


def size(loop: Loop) -> int:
    return sum(len(block.nodes) for block in loop.blocks)


def polls_at_test(loop: Loop) -> bool:
    """The poll carries the state at the loop's test. It can move or stand in for it only if nothing lies between."""
    nodes = loop.latch.nodes
    return len(nodes) > 1 and nodes[-2].op is ops.poll


def on_every_trip(loop: Loop) -> list[Block]:
    """Returns the blocks that dominate the latch."""
    above = {loop.header: {loop.header}}
    for block in loop.blocks[1:]:
        above[block] = set.intersection(*(above[predecessor] for predecessor in block.predecessors)) | {block}
    return [block for block in loop.blocks if block in above[loop.latch]]


def staying(loop: Loop) -> set[Block]:
    """Returns the blocks from which the latch can be reached. The others end in a break or a return."""
    blocks = {loop.latch}
    for block in reversed(loop.blocks):
        if not blocks.isdisjoint(block.successors):
            blocks.add(block)
    return blocks
