"""Faults in strip mining, and in the loop passes that it must work with."""

from __future__ import annotations

from ..compiler import instructions as ops
from ..compiler.graph import Node
from ..compiler.loops.counted_loops import CountedExit, CountedLoop
from ..compiler.loops.pre_post_loops import PrePostLoops
from ..compiler.loops.redundant_polls import RedundantPolls
from ..compiler.loops.strip_loads import StripLoads
from ..compiler.loops.strip_mining import Nest, StripMining
from ..compiler.options import Optimization
from .fault import Fault


class StripLimitUnclamped(StripMining):
    """A loop entered past its limit has a negative distance to go, which reads as huge: it runs a whole strip."""

    def distance(self, start: Node, limit: Node, ascending: bool) -> Node:
        return self.arithmetic(limit, "-", start) if ascending else self.arithmetic(start, "-", limit)


class StripLimitSigned(StripMining):
    """`i + min(limit - i, span)`, as first reviewed. A distance past MAX_INT makes the whole loop one strip."""

    distance = StripLimitUnclamped.distance

    def shorter(self, distance: Node, span: Node) -> Node:
        return self.select(distance, ">", span, span, distance)


class StripLimitWraps(StripMining):
    """`min(limit, i + span)` wraps near MAX_INT, and each strip is then one trip long. Only the lemma objects."""

    def strip_limit(self, start: Node, limit: Node, span: Node, ascending: bool) -> Node:
        return self.earlier(limit, self.arithmetic(start, "+" if ascending else "-", span), ascending)


class StripLimitUnused(StripMining):
    """The inner loop keeps testing the original limit, so the whole loop runs before the outer loop's poll."""

    def limit_inner_loop(self, test: Node, strip_limit: Node) -> None:
        pass


class DeclinedLoopLosesPoll(StripMining):
    """A loop that is counted in mid-body loses its poll because strip mining is on, though strip mining declined it."""

    def keeps_poll(self, found: CountedExit) -> bool:
        return False


class RemovedLoopTakesPoll(RedundantPolls):
    """An enclosing loop relies on the poll of an inner loop's strips. The inner loop is then removed as empty."""

    def polls_that_go(self, empty_loops: list[CountedLoop]) -> list[Node]:
        return [] if Optimization.STRIP_MINING in self.options else super().polls_that_go(empty_loops)


class SunkStoreOverlooked(StripLoads):
    """The outer loop is not known to run its sunk stores. A load placed in it sees the previous strip's store."""

    def writes(self, nest: Nest) -> list[Node]:
        return super().writes(nest._replace(sunk_stores=[]))


class StoreSunkPastPoll(StripMining):
    """A store sinks below the strip's poll, so it is lost if the method deoptimizes there."""

    def end_of_strip(self, sunk_stores: list[Node], poll: Node) -> list[Node]:
        return [poll, *sunk_stores]


class PostLoopGuardInclusive(PrePostLoops):
    """The post-loop is entered even if the main loop has just reached the limit, and runs one trip too many."""

    def post_loop_test(self, test: ops.Test) -> ops.Test:
        return test._replace(op=test.op + "=")


class UnrolledLimitWraps(PrePostLoops):
    """Backing the limit off for an unrolled loop wraps when the limit is near the start of the counter's range."""

    def unrolled_limit(self, limit: Node, reach: int) -> Node:
        return self.arithmetic(limit, "-", reach)


FAULTS = (
    Fault("strip-limit-unclamped", StripLimitUnclamped, "JDK-8244086"),
    Fault("strip-limit-signed", StripLimitSigned, "JDK-8241492"),
    Fault("strip-limit-unused", StripLimitUnused, "JDK-8220374"),
    Fault("declined-loop-loses-poll", DeclinedLoopLosesPoll, "JDK-8282045"),
    Fault("removed-loop-takes-poll", RemovedLoopTakesPoll, "JDK-8307131"),
    Fault("sunk-store-overlooked", SunkStoreOverlooked, "JDK-8356708"),
    Fault("store-sunk-past-poll", StoreSunkPastPoll),
    Fault("post-loop-guard-inclusive", PostLoopGuardInclusive),
    Fault("unrolled-limit-wraps", UnrolledLimitWraps),
)
# These break no rule: results are right, and polls come too often rather than too rarely.
LEMMA_FAULTS = (Fault("strip-limit-wraps", StripLimitWraps),)
