"""Faults in where ZGC's load barrier goes."""

from __future__ import annotations

from collections.abc import Mapping

from ..compiler.barriers.elision import BarrierElision
from ..compiler.barriers.zgc_single import ZgcSingleBarriers
from ..compiler.graph import Effect, Node
from ..compiler.scheduler import Scheduler
from .fault import Fault

_ZGC = (ZgcSingleBarriers.collector,)


class ElideAcrossSafepoint(BarrierElision):
    """Elision takes only calls for safepoints, and forgets polls and allocations."""

    def is_safepoint(self, node: Node) -> bool:
        return node.op.effect is Effect.CALL


class SafepointSplitsBarrier(Scheduler):
    """A load is lifted over a safepoint, and its barrier, already expanded, stays below."""

    def place(self, bundle: list[Node], scheduled: list[list[Node]], position: int) -> None:
        crossed = [at for at in range(position, len(scheduled)) if scheduled[at][0].op.effect is Effect.SAFEPOINT]
        if crossed and len(bundle) > 1:
            scheduled.insert(crossed[0] + 1, bundle[1:])
            scheduled.insert(crossed[0], bundle[:1])
        else:
            super().place(bundle, scheduled, position)


class SpillBeforeHeal(ZgcSingleBarriers):
    """The barrier defines a new value, and deoptimization state keeps the unhealed one alive."""

    def redirect_uses(self, healed: Mapping[Node, Node]) -> None:
        self.graph.replace_inputs(healed)


FAULTS = (
    Fault("elide-across-safepoint", ElideAcrossSafepoint, None, _ZGC),
    Fault("safepoint-splits-barrier", SafepointSplitsBarrier, "JDK-8227407", _ZGC),
    Fault("spill-before-heal", SpillBeforeHeal, "JDK-8225642", _ZGC),
)
