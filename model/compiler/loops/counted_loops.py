"""Recognizes `do { body; i += stride } while (i < limit)` and its mirror images, on ints and longs."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.arithmetic import BITS, MAX_INT, NEGATED
from .. import instructions as ops
from ..graph import Effect, Loop, Node
from .counter_values import extremes, split_offset, static_range, widest_distance
from .invariants import Invariants
from .loop_pass import LoopPass, on_every_trip, polls_at_test, staying

MAX_STRIDE = MAX_INT // 2


class CountedLoop(NamedTuple):
    """Its counter cannot wrap, and its limit is exclusive. The latch ends in the sunk stores, poll and test."""

    loop: Loop
    phi: Node
    stride: int
    limit: Node
    sunk_stores: int = 0

    @property
    def start(self) -> Node:
        return self.phi.inputs[0]

    @property
    def ascending(self) -> bool:
        return self.stride > 0

    @property
    def widest(self) -> int:
        return widest_distance(self.start, self.limit, self.ascending)


class CountedExit(NamedTuple):
    """The loop goes on while `phi + offset` is short of the limit, or at it if the test is inclusive."""

    phi: Node
    offset: int
    stride: int
    limit: Node
    inclusive: bool


def _as_counted(loop: Loop, test: Node, stays_if_taken: bool) -> CountedExit | None:
    if test.op is not ops.branch or test.inputs[0].type not in BITS:
        return None
    phi, offset = split_offset(test.inputs[0])
    if phi not in loop.header.phis:
        return None
    stem, stride = split_offset(phi.inputs[1])
    op = test.info.op if test.info.jump_if == stays_if_taken else NEGATED[test.info.op]
    if stem is not phi or not 0 < abs(stride) <= MAX_STRIDE or op[0] != ("<" if stride > 0 else ">"):
        return None
    return CountedExit(phi, offset, stride, test.inputs[1], op.endswith("="))


def has_call(loop: Loop) -> bool:
    return any(node.op.effect is Effect.CALL for block in loop.blocks for node in block.nodes)


def mid_body_exit(loop: Loop) -> CountedExit | None:
    """Finds an exit above the latch that counts the trips. C2 makes it the loop's test by partial peeling."""
    stays = staying(loop)
    for block in on_every_trip(loop)[:-1]:
        if not stays.issuperset(block.successors):
            found = _as_counted(loop, block.nodes[-1], block.successors[0] in stays)
            if found and found.offset in (0, found.stride) and found.limit in Invariants(loop):
                return found
    return None


class CountedLoops(LoopPass):
    def recognize(self, loop: Loop) -> CountedLoop | None:
        test = loop.latch.nodes[-1]
        found = _as_counted(loop, test, stays_if_taken=True)
        if not found or test.inputs[0] is not found.phi.inputs[1] or has_call(loop):
            return None
        self.emit_before(loop)
        if not (self._hoist_limit(loop, found.limit) and self._check_limits(loop, found)):
            return None
        ascending = found.stride > 0
        test.inputs[1] = self.arithmetic(found.limit, "+" if ascending else "-", int(found.inclusive))
        test.info = ops.Test("<" if ascending else ">", True)
        return CountedLoop(loop, found.phi, found.stride, test.inputs[1])

    def _hoist_limit(self, loop: Loop, limit: Node) -> bool:
        invariants, above_test = Invariants(loop), loop.latch.nodes[:-1]
        after_poll: list[Node] = []
        while above_test and above_test[-1].op is not ops.poll:
            after_poll.insert(0, above_test.pop())
        if not all(node in invariants for node in (limit, *after_poll)):
            return False
        for node in (*after_poll, limit):
            invariants.hoist(node)
        return polls_at_test(loop)

    def _check_limits(self, loop: Loop, found: CountedExit) -> bool:
        """Deoptimizes before a loop whose counter could wrap. False if that would always happen."""
        start, sign = found.phi.inputs[0], 1 if found.stride > 0 else -1
        least, greatest = extremes(found.phi.type)
        last_safe = (greatest if sign > 0 else least) - found.stride
        bounds = [(found.limit, last_safe + (0 if found.inclusive else sign))]
        if loop.entry_test is None or loop.entry_test.inputs != [start, found.limit]:
            bounds.append((start, last_safe))
        checks = []
        for value, bound in bounds:
            safe = [sign * extreme <= sign * bound for extreme in static_range(value)]
            if not any(safe):
                return False
            if not all(safe):
                checks.append((value, bound))
        for value, bound in checks:
            self.predicate(loop, value, "g" if sign > 0 else "l", bound)
        return True
