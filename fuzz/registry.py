"""Joins the parts of each collector by its name."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..model.collectors.collector import Collector
from ..model.collectors.shenandoah_brooks import ShenandoahBrooks
from ..model.collectors.zgc_single import ZgcSingle
from ..model.compiler.barriers.barrier_set import BarrierSet
from ..model.compiler.barriers.shenandoah_brooks import ShenandoahBrooksBarriers
from ..model.compiler.barriers.zgc_single import ZgcSingleBarriers
from ..oracles.proof.axioms import Axioms
from ..oracles.proof.shenandoah_brooks import ShenandoahBrooksAxioms
from ..oracles.proof.zgc_single import ZgcSingleAxioms
from ..oracles.trace.barrier_rules import BarrierRules
from ..oracles.trace.shenandoah_brooks import ShenandoahBrooksRules
from ..oracles.trace.zgc_single import ZgcSingleRules


class CollectorParts(NamedTuple):
    runtime: type[Collector]
    barriers: type[BarrierSet]
    rules: type[BarrierRules[Any]]
    axioms: type[Axioms]


COLLECTORS = {
    parts.runtime.name: parts
    for parts in (
        CollectorParts(ZgcSingle, ZgcSingleBarriers, ZgcSingleRules, ZgcSingleAxioms),
        CollectorParts(ShenandoahBrooks, ShenandoahBrooksBarriers, ShenandoahBrooksRules, ShenandoahBrooksAxioms),
    )
}


def collectors_named(name: str) -> list[str]:
    """A family name, such as `zgc`, selects all of its variants."""
    return [known for known in COLLECTORS if name.lower() in (known, known.partition("-")[0])]
