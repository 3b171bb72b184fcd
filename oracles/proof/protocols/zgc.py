"""What both ZGCs ask: the collector takes each root for good, so nothing else may get into a frame."""

from __future__ import annotations

from types import MappingProxyType

from ...rules import Rule
from ..core.axioms import Path
from ..core.promises import KEPT, REFERENT
from ..core.state import State
from ..core.values import Value
from ..core.violations import Violation
from ..smt import terms as t
from ..smt.terms import Term
from .load_barriers import GOOD, LoadBarrierAxioms
from .referents import note_kept_alive


class ZgcAxioms(LoadBarrierAxioms):
    has_stack_watermark = True
    strong_predicates = MappingProxyType({KEPT: (Rule.BAD_OOP_USED, "may be unmarked")})

    def survivor_facts(self, path: Path, oop: Value) -> dict[str, Term]:
        self.require_good(path, oop, "is in an oop map", Rule.BAD_OOP_AT_SAFEPOINT)
        return super().survivor_facts(path, oop) | {GOOD: t.TRUE}

    def may_spill(self, state: State, oop: Value) -> Term:
        return self.holds(state, GOOD, oop.bits)

    def null_tested(self, path: Path, oop: Value) -> None:
        if (is_kept := path.holds(KEPT, oop.bits)) is not t.TRUE:
            is_live = t.any_of(is_kept, path.holds(GOOD, oop.bits))
            path.require(
                Rule.BAD_OOP_USED, is_live, Violation("a referent that may be dead is tested for null"), oop.origin
            )

    def slow_path(self, path: Path, routine: str, first: Value, second: Value) -> Value | None:
        if "load_barrier_on_" not in routine:
            return super().slow_path(path, routine, first, second)
        # A stripped libjvm does not say which barrier it is.
        is_weak = path.holds(REFERENT, first.bits) is t.TRUE if "_any_" in routine else "_on_oop_" not in routine
        self.require_fitting_strength(path, routine, second)
        result = self.healed(path, first, second, is_strong=not is_weak and routine.startswith("load_"))
        if routine.startswith("load_"):  # the others keep nothing alive
            self.is_strong(path.state, result)
            note_kept_alive(path, first)
        return result
