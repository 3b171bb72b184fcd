"""The axioms of each protocol, by the name that an nmethod gives it."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.axioms import Axioms
from .cards import ParallelAxioms, SerialAxioms
from .g1 import G1Axioms
from .g1_two_tables import G1TwoTablesAxioms
from .shenandoah_brooks import ShenandoahBrooksAxioms
from .shenandoah_late import ShenandoahLateAxioms
from .shenandoah_lrb import ShenandoahLrbAxioms
from .zgc_gen import ZgcGenAxioms
from .zgc_single import ZgcSingleAxioms

AXIOMS: Mapping[str, type[Axioms]] = {
    "g1": G1Axioms,
    "g1-two-tables": G1TwoTablesAxioms,
    "parallel": ParallelAxioms,
    "serial": SerialAxioms,
    "shenandoah-brooks": ShenandoahBrooksAxioms,
    "shenandoah-lrb": ShenandoahLrbAxioms,
    "shenandoah-late": ShenandoahLateAxioms,
    "shenandoah-patched": ShenandoahLateAxioms,
    "zgc-gen": ZgcGenAxioms,
    "zgc-single": ZgcSingleAxioms,
}
