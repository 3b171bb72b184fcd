"""Splits a counted loop so that its main loop can be unrolled, and needs no range check for `a[i + c]`.

    do { body } while (i < min(limit, first safe i))                      the pre-loop, if a check is to go
    if (i < main limit) do { body without checks } while (i < main limit)
    do { body } while (i < limit)                                         the post-loop

Between two of them, the original test ends the whole. With strip mining, the pre-loop and the post-loop
have no poll, so the method deoptimizes rather than let either outlast a strip.
"""

from __future__ import annotations

from ...ir import program as ir
from ...ir.arithmetic import MAX_INT
from .. import instructions as ops
from ..graph import PHI, Loop, Node
from ..options import Optimization
from .cloning import Copy, copy_in_front, new_preheader
from .counted_loops import CountedLoop
from .counter_values import extremes, split_offset, static_range
from .invariants import Invariants
from .loop_pass import MAX_COPIED, LoopPass, size

_MAX_OFFSET = 1 << 16


class PrePostLoops(LoopPass):
    def split(self, counted: CountedLoop, unroll_factor: int) -> CountedLoop:
        """Returns the main loop. Each time that it is entered or goes on, it has `unroll_factor` trips to run."""
        checks = self._range_checks(counted) if Optimization.PRE_POST_LOOPS in self.options else {}
        if not checks and unroll_factor == 1:
            return counted
        self.emit_before(counted.loop)
        limit = self._add_pre_loop(counted, checks) if checks else counted.limit
        self.emit_before(counted.loop)
        if unroll_factor > 1:
            limit = self.unrolled_limit(limit, (unroll_factor - 1) * counted.stride)
        main = self._add_main_loop(counted, limit)
        if gone := {main.of(check) for check in checks}:
            for block in main.loop.blocks:
                block.nodes = [node for node in block.nodes if node not in gone]
        self.counts.update(post_loops=1, eliminated_range_checks=len(checks))
        return CountedLoop(main.loop, main.of(counted.phi), counted.stride, limit)

    def unrolled_limit(self, limit: Node, reach: int) -> Node:
        """Returns the value `reach` short of the limit. Where that would wrap, no counter is short of the result."""
        least, greatest = extremes(limit.type)
        floor = (greatest if reach < 0 else least) + reach
        if any((floor - extreme) * reach > 0 for extreme in static_range(limit)):
            limit = self.earlier(limit, self.constant(limit.type, floor), ascending=reach < 0)
        return self.arithmetic(limit, "-", reach)

    def post_loop_test(self, test: ops.Test) -> ops.Test:
        """The post-loop is guarded by the loop's own test, since the main loop may have left no trip over."""
        return test

    def _range_checks(self, counted: CountedLoop) -> dict[Node, int]:
        """Maps each check of `i + c` against an invariant length to its `c`. The lengths are hoisted."""
        loop, checks = counted.loop, {}
        for node in (node for block in loop.blocks for node in block.nodes):
            if node.op is ops.guard and node.info == "be" and node.inputs[0].op is ops.array_length:
                stem, offset = split_offset(node.inputs[1])
                if stem is counted.phi and abs(offset) < _MAX_OFFSET:
                    checks[node] = offset
        if not checks or size(loop) > MAX_COPIED or self.options.poll_budget * abs(counted.stride) > MAX_INT:
            return {}
        invariants = Invariants(loop)
        checks = {check: offset for check, offset in checks.items() if check.inputs[0] in invariants}
        for check in checks:
            invariants.hoist(check.inputs[0])
        return checks

    def _add_pre_loop(self, counted: CountedLoop, checks: dict[Node, int]) -> Node:
        """Returns the limit short of which every check passes, once the pre-loop has run."""
        loop, limit, ascending = counted.loop, counted.limit, counted.ascending
        # The checks pass for low <= i < high, or descending, low < i <= high. If a sum wraps, that only shrinks.
        low = self.constant(ir.INT, -min(checks.values()) - (not ascending))
        high, *others = (self.arithmetic(check.inputs[0], "-", c + (not ascending)) for check, c in checks.items())
        for other in others:
            high = self.earlier(high, other, ascending=True)
        first, end = (low, high) if ascending else (high, low)
        pre_limit, main_limit = self.earlier(limit, first, ascending), self.earlier(limit, end, ascending)
        if Optimization.STRIP_MINING in self.options:
            span = self.options.strip_length * self.options.unroll_limit * abs(counted.stride)
            self.predicate(loop, self.distance(counted.start, pre_limit, ascending), "a", span)
            self.predicate(loop, self.distance(main_limit, limit, ascending), "a", span)
        pre = copy_in_front(self.graph, loop, one_trip=False).loop
        pre.latch.nodes[-1].inputs[1] = pre_limit
        self.drop_poll_of_copy(pre.latch)
        self.counts["pre_loops"] += 1
        return main_limit

    def _add_main_loop(self, counted: CountedLoop, limit: Node) -> Copy:
        """The loop itself becomes the post-loop."""
        graph, post, fork, start = self.graph, counted.loop, counted.loop.preheader, counted.start
        entering = [phi.inputs[0] for phi in post.header.phis]
        main = copy_in_front(graph, post, one_trip=False)
        test = main.loop.latch.nodes[-1]
        test.inputs[1] = limit
        assert post.entry_test
        post.entry_test.info = self.post_loop_test(post.entry_test.info)
        self.drop_poll_of_copy(post.latch)
        fork.nodes[-1] = graph.node(ops.branch, ir.VOID, [start, limit], test.site, ops.Test(test.info.op, False))
        fork.successors = [post.preheader, new_preheader(graph, main.loop, fork)]
        main.loop.entry_test = fork.nodes[-1]
        post.preheader.predecessors.append(fork)
        self._merge_entries(post, entering)
        return main

    def _merge_entries(self, post: Loop, skipping_main: list[Node]) -> None:
        """The post-loop's entry state now holds on only one of two ways in, so no predicate may follow."""
        post.entry_test = None
        for phi, value in zip(post.header.phis, skipping_main, strict=True):
            post.preheader.phis.append(self.graph.node(PHI, phi.type, [phi.inputs[0], value], phi.site))
            phi.inputs[0] = post.preheader.phis[-1]
