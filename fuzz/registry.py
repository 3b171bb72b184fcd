"""Joins the parts of each collector by its name."""

from __future__ import annotations

from typing import NamedTuple

from ..model.collectors.collector import Collector
from ..model.collectors.shenandoah_brooks import ShenandoahBrooks
from ..model.collectors.zgc_single import ZgcSingle
from ..model.compiler.barriers.barrier_set import BarrierSet
from ..model.compiler.barriers.shenandoah_brooks import ShenandoahBrooksBarriers
from ..model.compiler.barriers.zgc_single import ZgcSingleBarriers


class CollectorParts(NamedTuple):
    runtime: type[Collector]
    barriers: type[BarrierSet]


COLLECTORS = {
    parts.runtime.name: parts
    for parts in (
        CollectorParts(ZgcSingle, ZgcSingleBarriers),
        CollectorParts(ShenandoahBrooks, ShenandoahBrooksBarriers),
    )
}
