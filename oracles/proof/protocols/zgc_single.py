"""Single-generation ZGC.

An oop is good if it shares no bit with the thread's bad mask, which may be anything and may change
at each safepoint. A referent that is good in its slot has been marked.
"""

from __future__ import annotations

from ...rules import Rule
from ..core.access import Access
from ..core.axioms import Path
from ..core.promises import KEPT
from ..core.state import EPOCH, Debt, State
from ..core.values import Kind, Value
from ..core.violations import Violation
from ..smt import terms as t
from ..smt.terms import Term
from .load_barriers import GOOD, SLOT_GOOD
from .zgc import ZgcAxioms

RETRIED = "retried"
_EXPECTED = "expected"  # a ghost: what the latest CAS expected at its first try
_OTHER_EXPECTATION = Violation("a CAS is retried with another expected value")


class ZgcSingleAxioms(ZgcAxioms):
    collector = "zgc-single"
    own_rules = (Rule.BAD_OOP_ON_STACK, Rule.BAD_OOP_USED)

    def implied(self, state: State, predicate: str, term: Term) -> Term:
        return t.is_zero(t.binary("bvand", term, state.values[EPOCH].bits)) if predicate == GOOD else t.FALSE

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        return path.get(EPOCH) if offset == self.fields.get("bad_mask") else None

    def tests_barrier(self, path: Path, left: Value, right: Value) -> bool:
        mask = path.get(EPOCH).bits
        value = right if left.bits is mask else left if right.bits is mask else None
        if value and value.kind is Kind.UNTYPED:
            if value.source is None:  # it was taken on trust, but the compiler does not trust it
                path.state.facts.pop((GOOD, value.bits), None)
            path.promote(value)
        return value is not None

    def load(self, path: Path, access: Access, loaded: Value) -> Value:
        super().load(path, access, loaded)
        if loaded.kind is not Kind.DATA:
            is_good = self.implied(path.state, GOOD, loaded.bits)
            path.state.learn(SLOT_GOOD, access.address, is_good)
            if access.is_referent:
                path.state.learn(KEPT, loaded.bits, is_good)
        return loaded

    def compared(self, path: Path, left: Value, right: Value, slot: Term | None) -> None:
        if slot is None:
            return super().compared(path, left, right, slot)
        self.require_good(path, left, "is compared")
        # A CAS may meet a bad oop, if it tries again once the slot is healed.
        state, found_good = path.state, path.holds(GOOD, right.bits)
        if owed := next((debt for debt in state.debts if debt.fact == (RETRIED, slot)), None):
            first = state.values.get(_EXPECTED)
            is_same = t.equal(left.bits, first.bits) if first else t.TRUE
            is_another_cas = t.any_of(owed.excuse, path.holds(RETRIED, slot))  # The first needed no more tries.
            path.require(Rule.BAD_OOP_USED, t.any_of(is_same, is_another_cas), _OTHER_EXPECTATION, left.origin)
            return state.learn(RETRIED, slot, found_good)
        state.values[_EXPECTED] = Value(left.bits)
        state.facts.pop((RETRIED, slot), None)
        violation = Violation("a CAS fails on a bad oop and is not retried")
        state.debts += (Debt(Rule.BAD_OOP_USED, violation, path.pc, found_good, (RETRIED, slot)),)
