"""Today's Shenandoah.

An oop is good if nothing is forwarded, or if the collection-set map has a zero for its region.
Bad ones may be spilled and mapped. While weak roots are being processed, a referent is *live*
only once the weak slow path has said so.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

from ..rules import Rule
from . import terms as t
from .load_barriers import GOOD, SLOT_GOOD, LoadBarrierAxioms
from .path import Path
from .satb import LOGGED, SatbAxioms
from .shenandoah import HAS_FORWARDED, ShenandoahAxioms
from .state import Kind, State, Value
from .terms import Term

WEAK_ROOTS = 16
LIVE = "live"


class ShenandoahLrbAxioms(LoadBarrierAxioms, ShenandoahAxioms):
    collector = "shenandoah-lrb"
    own_rules = (Rule.BAD_OOP_USED, Rule.MISSED_STORE_BARRIER)
    oop_predicates = (GOOD, LOGGED)
    strong_predicates = MappingProxyType({**SatbAxioms.strong_predicates, LIVE: (Rule.BAD_OOP_USED, "may be dead")})
    gc_states = (0, 2, 0x15, 0x10, 5, 9)
    to_space = GOOD

    def implied(self, state: State, predicate: str, subject: Term) -> Term:
        if predicate in (SLOT_GOOD, LIVE):
            return self.without(state, WEAK_ROOTS if predicate == LIVE else HAS_FORWARDED)
        return super().implied(state, predicate, subject)

    def compared(self, path: Path, left: Value, right: Value, slot: Term | None) -> None:
        super().compared(path, left, right, slot)
        for oop in (left, right):
            self.null_tested(path, oop)

    def null_tested(self, path: Path, oop: Value) -> None:
        path.require(
            Rule.BAD_OOP_USED, path.holds(LIVE, oop.bits), "a referent that may be dead is compared", oop.origin
        )

    def compute(self, path: Path, name: str, inputs: Sequence[Value], result: Term) -> Value | None:
        oop = inputs[0]
        return (
            Value(result, Kind.ADDRESS, source=oop.source, of=oop.bits)
            if (name, oop.kind) == ("shr", Kind.OOP)
            else None
        )

    def read_table(self, path: Path, address: Value, byte: Term) -> None:
        if address.of is not None:
            region = t.binary("bvlshr", address.of, t.constant(self.constants["region_shift"]))
            is_good = t.all_of(t.equal(address.bits, t.plus(region, self.constants["cset_map"])), t.is_zero(byte))
            path.state.learn(GOOD, address.of, is_good)
            if address.source is not None:
                path.state.learn(SLOT_GOOD, address.source, is_good)

    def slow_path(self, path: Path, routine: str, first: Value, second: Value) -> Value | None:
        if not routine.startswith("load_reference_barrier_"):
            return super().slow_path(path, routine, first, second)
        result = self.healed(path, first, second, is_strong="strong" in routine)
        path.state.learn(LIVE, result.bits)
        return result
