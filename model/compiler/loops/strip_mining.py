"""Loop strip mining (JDK-8186027): polls once per strip of trips instead of on each.

    do { body; i += stride; poll } while (i < limit)

becomes

    do { next = strip_limit(i); do { body; i += stride } while (i < next); poll } while (i < limit)
"""

from __future__ import annotations

from ...ir import program as ir
from ...ir.arithmetic import MAX_INT, MIN_INT
from .. import instructions as ops
from ..compilation import Compilation
from ..graph import PHI, Block, Graph, Node, Op
from .counted_loops import CountedLoop, as_counted, static_range


class StripMining:
    def __init__(self, compilation: Compilation, graph: Graph) -> None:
        self.options, self.counts, self.graph = compilation.options, compilation.counts, graph
        self._block, self._site = graph.blocks[0], graph.method.site

    def run(self) -> None:
        headers = {loop.header for loop in self.graph.loops}
        for loop in self.graph.loops:
            innermost = headers.isdisjoint(loop.blocks[1:])
            # The poll carries the state at the loop's test, so nothing may lie between the two.
            if not innermost or loop.latch.nodes[-2].op is not ops.poll:
                continue
            if any(node.op is ops.call for block in loop.blocks for node in block.nodes):
                continue
            counted = as_counted(loop)
            self._block, self._site = loop.preheader, loop.entry_state.site
            if counted and self._check_limits(counted):
                self._transform(counted)

    def strip_limit(self, start: Node, limit: Node, span: Node, ascending: bool) -> Node:
        """`start` moved towards `limit` by at most `span`."""
        low, high = (start, limit) if ascending else (limit, start)
        length = self.shorter(self.trips_left(low, high), span)
        return self.emit(ops.arithmetic, [start, length], "+" if ascending else "-")

    def trips_left(self, low: Node, high: Node) -> Node:
        """A do-while loop can be entered past its limit; unclamped, that reads as far to go (JDK-8244086)."""
        difference = self.emit(ops.arithmetic, [high, low], "-")
        return self.emit(ops.select, [difference, self.graph.constant(ir.INT, 0), high, low], "l")

    def shorter(self, distance: Node, span: Node) -> Node:
        """Unsigned, as the distance may exceed MAX_INT (JDK-8241492)."""
        return self.emit(ops.select, [distance, span, distance, span], "a")

    def emit(self, op: Op, inputs: list[Node], info: str) -> Node:
        node = self.graph.node(op, ir.VOID if op is ops.guard else ir.INT, inputs, self._site, info)
        self._block.nodes.insert(-1, node)
        return node

    def _check_limits(self, counted: CountedLoop) -> bool:
        """Deoptimizes before a loop whose counter could wrap. False if that would always happen."""
        sign = 1 if counted.stride > 0 else -1
        last_safe = (MAX_INT if sign > 0 else MIN_INT) - counted.stride
        bounds = [(counted.limit, last_safe + (0 if counted.inclusive else sign))]
        if not counted.start_is_tested:
            bounds.append((counted.start, last_safe))
        checks = []
        for value, bound in bounds:
            safe = [sign * extreme <= sign * bound for extreme in static_range(value)]
            if not any(safe):
                return False
            if not all(safe):
                checks.append([value, self.graph.constant(ir.INT, bound)])
        for inputs in checks:
            self.emit(ops.guard, inputs, "g" if sign > 0 else "l").state = counted.loop.entry_state
        return True

    def _transform(self, counted: CountedLoop) -> None:
        loop, step = counted.loop, abs(counted.stride)
        low, high = (counted.start, counted.limit) if counted.stride > 0 else (counted.limit, counted.start)
        widest = static_range(high)[1] - static_range(low)[0] + counted.inclusive
        span = self.options.strip_length * step
        poll = loop.latch.nodes.pop(-2)
        if span > MAX_INT or widest <= self.options.short_loop * step:
            self.counts["short_loops"] += 1
            return
        tail = self._split_exit(loop.latch)
        tail.nodes = [poll, self.graph.node(ops.goto, ir.VOID, [], self._site)]
        if widest <= span:
            self.counts["short_loops"] += 1
        else:
            self._add_outer_loop(counted, tail, self.graph.constant(ir.INT, span))
            self.counts["strips"] += 1

    def _split_exit(self, latch: Block) -> Block:
        after = latch.successors[1]
        tail = Block(predecessors=[latch], successors=[after])
        latch.successors[1] = after.predecessors[after.predecessors.index(latch)] = tail
        self.graph.blocks.insert(self.graph.blocks.index(latch) + 1, tail)
        return tail

    def _add_outer_loop(self, counted: CountedLoop, tail: Block, span: Node) -> None:
        graph, loop, limit, ascending = self.graph, counted.loop, counted.limit, counted.stride > 0
        if counted.inclusive:
            limit = self.emit(ops.arithmetic, [limit, graph.constant(ir.INT, 1)], "+" if ascending else "-")
        outer = self._block = Block(predecessors=[loop.preheader, tail], successors=[loop.header])
        outer.nodes.append(graph.node(ops.goto, ir.VOID, [], self._site))
        loop.preheader.successors[0] = loop.header.predecessors[0] = outer
        graph.blocks.insert(graph.blocks.index(loop.header), outer)
        for phi in loop.header.phis:
            outer.phis.append(graph.node(PHI, phi.type, list(phi.inputs), self._site))
            phi.inputs[0] = outer.phis[-1]

        inner_test = loop.latch.nodes[-1]
        inner_test.info = ops.Test("<" if ascending else ">", True)
        inner_test.inputs[1] = self.strip_limit(counted.start, limit, span, ascending)
        tail.nodes[-1] = graph.node(ops.branch, ir.VOID, [inner_test.inputs[0], limit], self._site, inner_test.info)
        tail.successors.insert(0, outer)
