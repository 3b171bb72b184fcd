"""Faults in Shenandoah's barriers."""

from __future__ import annotations

from ..collectors.shenandoah_brooks import EVACUATION, TRAVERSAL
from ..compiler import instructions as ops
from ..compiler.barriers.shenandoah_brooks import ShenandoahBrooksBarriers
from ..compiler.graph import Node, Op
from .fault import Fault

_SHENANDOAH = (ShenandoahBrooksBarriers.collector,)


class StableTestWrongBit(ShenandoahBrooksBarriers):
    """The heap counts as stable whenever nothing is being evacuated, though forwarded objects may remain."""

    def unstable_bits(self) -> int:
        return EVACUATION | TRAVERSAL


class AcmpTrustsConstant(ShenandoahBrooksBarriers):
    """`==` gets no barrier if one side is an object constant, though the other may be a from-space copy."""

    def needs_acmp_barrier(self, left: Node, right: Node) -> bool:
        return super().needs_acmp_barrier(left, right) and ops.oop_constant not in (left.op, right.op)


class CasNotRetried(ShenandoahBrooksBarriers):
    """A CAS that finds another copy of the expected object just fails."""

    def compare_and_swap(self) -> Op:
        return ops.compare_and_swap


class SatbSkipsExchange(ShenandoahBrooksBarriers):
    """An exchange does not log what it overwrites, as if having it in a register were enough."""

    def logs_previous_value(self, access: Node) -> bool:
        return super().logs_previous_value(access) and access.op is not ops.exchange


FAULTS = (
    Fault("stable-test-wrong-bit", StableTestWrongBit, None, _SHENANDOAH),
    Fault("acmp-trusts-constant", AcmpTrustsConstant, None, _SHENANDOAH),
    Fault("cas-not-retried", CasNotRetried, None, _SHENANDOAH),
    Fault("satb-skips-exchange", SatbSkipsExchange, None, _SHENANDOAH),
)
