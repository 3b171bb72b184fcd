"""Loop strip mining (JDK-8186027): polls once per strip of trips instead of on each.

    do { body; i += stride; sunk stores; poll } while (i < limit)

becomes

    do { next = strip_limit(i); do { body; i += stride } while (i < next); sunk stores; poll } while (i < limit)

It comes after unrolling, so a strip is LoopStripMiningIter trips of the unrolled loop.
"""

from __future__ import annotations

from typing import NamedTuple

from .. import instructions as ops
from ..graph import PHI, Block, Loop, Node
from .cloning import copy_node, goto, place_before, split_exit
from .counted_loops import CountedExit, CountedLoop, has_call, mid_body_exit
from .counter_values import extremes, static_range, widest_distance
from .loop_pass import LoopPass


class Nest(NamedTuple):
    inner: CountedLoop
    outer_header: Block
    sunk_stores: list[Node]


class StripMining(LoopPass):
    def run(self, counted: CountedLoop) -> Nest | None:
        latch, step, widest = counted.loop.latch, abs(counted.stride), counted.widest
        *stores, poll = latch.nodes[-2 - counted.sunk_stores : -1]
        del latch.nodes[-2 - counted.sunk_stores : -1]
        span, tail = self.options.strip_length * step, split_exit(self.graph, latch)
        fits = span <= extremes(counted.phi.type)[1]
        tail.nodes[:0] = self.end_of_strip(stores, poll) if fits and widest > self.options.short_loop * step else stores
        if not fits or widest <= span:
            self.counts["short_loops"] += 1
            return None
        self.counts["strips"] += 1
        return Nest(counted, self._add_outer_loop(counted, tail, span), stores)

    def decline(self, loop: Loop) -> None:
        """A loop that is counted in mid-body has no poll above its exit test for an outer loop to take."""
        found = mid_body_exit(loop) if len(loop.blocks) > 2 else None
        if found and not has_call(loop) and not self.keeps_poll(found):
            loop.latch.nodes.remove(next(node for node in reversed(loop.latch.nodes) if node.op is ops.poll))
            self.counts["short_loops"] += 1

    def keeps_poll(self, found: CountedExit) -> bool:
        """Where strip mining has declined, only a short loop can do without its poll (JDK-8282045)."""
        start, step, (least, greatest) = found.phi.inputs[0], abs(found.stride), extremes(found.phi.type)
        values = (*static_range(start), *static_range(found.limit))
        may_wrap = min(values) - 2 * step < least or max(values) + 2 * step > greatest
        most_trips = max(0, widest_distance(start, found.limit, found.stride > 0)) // step + 2
        return may_wrap or most_trips > self.options.short_loop

    def end_of_strip(self, sunk_stores: list[Node], poll: Node) -> list[Node]:
        """The poll may deoptimize, and the interpreter must find the stores done."""
        return [*sunk_stores, poll]

    def strip_limit(self, start: Node, limit: Node, span: Node, ascending: bool) -> Node:
        """Returns `start` moved towards `limit` by at most `span`."""
        length = self.shorter(self.distance(start, limit, ascending), span)
        return self.arithmetic(start, "+" if ascending else "-", length)

    def shorter(self, distance: Node, span: Node) -> Node:
        """The comparison is unsigned, as the distance may exceed the counter's greatest value (JDK-8241492)."""
        return self.emit(ops.select, span.type, [distance, span, distance, span], "a")

    def limit_inner_loop(self, test: Node, strip_limit: Node) -> None:
        """The outer loop takes over the original limit (JDK-8220374)."""
        test.inputs[1] = strip_limit

    def _add_outer_loop(self, counted: CountedLoop, tail: Block, span: int) -> Block:
        graph, loop, test = self.graph, counted.loop, counted.loop.latch.nodes[-1]
        outer = Block([goto(graph, test.site)], predecessors=[loop.preheader, tail], successors=[loop.header])
        loop.preheader.successors[0] = loop.header.predecessors[0] = outer
        place_before(graph, loop.header, [outer])
        for phi in loop.header.phis:
            outer.phis.append(graph.node(PHI, phi.type, list(phi.inputs), test.site))
            phi.inputs[0] = outer.phis[-1]
        tail.nodes[-1] = copy_node(graph, test)
        tail.successors.insert(0, outer)
        self.emit_before(loop, outer)
        length = self.constant(counted.phi.type, span)
        self.limit_inner_loop(test, self.strip_limit(counted.start, counted.limit, length, counted.ascending))
        return outer
