"""Faults in the limit of a strip."""

from __future__ import annotations

from ..compiler import instructions as ops
from ..compiler.graph import Node
from ..compiler.loops.strip_mining import StripMining
from .fault import Fault


class StripLimitUnclamped(StripMining):
    """A loop entered past its limit has a negative distance to go, which reads as huge: it runs a whole strip."""

    def trips_left(self, low: Node, high: Node) -> Node:
        return self.emit(ops.arithmetic, [high, low], "-")


class StripLimitSigned(StripMining):
    """`i + min(limit - i, span)`, as first reviewed. A distance past MAX_INT makes the whole loop one strip."""

    def trips_left(self, low: Node, high: Node) -> Node:
        return self.emit(ops.arithmetic, [high, low], "-")

    def shorter(self, distance: Node, span: Node) -> Node:
        return self.emit(ops.select, [distance, span, distance, span], "g")


FAULTS = (
    Fault("strip-limit-unclamped", StripLimitUnclamped, "JDK-8244086"),
    Fault("strip-limit-signed", StripLimitSigned, "JDK-8241492"),
)
