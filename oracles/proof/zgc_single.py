"""Single-generation ZGC.

An oop is *good* if it shares no bit with the thread's bad mask, which may be anything and may
change at each safepoint. A slot may hold any bits, unless it was left good in this epoch: other
threads store only good oops, and healing never makes a slot bad.
"""

from __future__ import annotations

from ...model.nmethod import Routine
from ..rules import Rule
from . import terms as t
from .axioms import EPOCH, Access, Axioms
from .path import Path, Unsupported
from .state import Debt, Kind, State, Value
from .terms import Term

GOOD, SLOT_GOOD, RETRIED = "good", "slot good", "retried"


class ZgcSingleAxioms(Axioms):
    collector = "zgc-single"
    own_rules = (Rule.BAD_OOP_ON_STACK, Rule.BAD_OOP_USED)
    oop_predicates = (GOOD,)

    def implied(self, state: State, predicate: str, subject: Term) -> Term:
        return t.is_zero(t.binary("bvand", subject, state.values[EPOCH].bits)) if predicate == GOOD else t.FALSE

    def received(self, state: State, oop: Value) -> None:
        state.learn(GOOD, oop.bits)

    def survivor_facts(self, path: Path, oop: Value) -> dict[str, Term]:
        self._require_good(path, oop, "is in an oop map", Rule.BAD_OOP_AT_SAFEPOINT)
        return {GOOD: t.TRUE}

    def may_spill(self, state: State, oop: Value) -> Term:
        return self.holds(state, GOOD, oop.bits)

    def escape(self, path: Path, oop: Value) -> None:
        self._require_good(path, oop, "is passed or returned")

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        return path.get(EPOCH) if offset == self.thread.bad_mask else None

    def tests_barrier(self, path: Path, left: Value, right: Value) -> bool:
        mask = path.get(EPOCH).bits
        value = right if left.bits is mask else left if right.bits is mask else None
        if value and value.kind is Kind.UNTYPED:
            if value.source is None:  # it was taken on trust, but the compiler does not trust it
                path.state.facts.pop((GOOD, value.bits), None)
            path.promote(value)
        return value is not None

    def load(self, path: Path, access: Access, loaded: Value) -> Value:
        self._require_good(path, access.base, "is dereferenced")
        if loaded.kind is not Kind.DATA:
            path.state.learn(GOOD, loaded.bits, path.holds(SLOT_GOOD, access.address))
            path.state.learn(SLOT_GOOD, access.address, self.implied(path.state, GOOD, loaded.bits))
        return loaded

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        self._require_good(path, access.base, "is dereferenced")
        self._require_good(path, value, "is stored in the heap")
        if access.size == 8 and (value.kind is not Kind.DATA or value.is_null):
            path.state.learn(SLOT_GOOD, access.address, t.all_of(succeeds, path.holds(GOOD, value.bits)))

    def compared(self, path: Path, left: Value, right: Value, slot: Term | None) -> None:
        self._require_good(path, left, "is compared")
        if slot is None:
            self._require_good(path, right, "is compared")
            return
        # A CAS may meet a bad oop, if it tries again once the slot is healed.
        state, found_good = path.state, path.holds(GOOD, right.bits)
        for debt in state.debts:
            if debt.fact == (RETRIED, slot):
                state.learn(RETRIED, slot, found_good)
                return
        state.facts.pop((RETRIED, slot), None)
        what = "a CAS fails on a bad oop and is not retried"
        state.debts += (Debt(Rule.BAD_OOP_USED, what, path.pc, found_good, (RETRIED, slot)),)

    def slow_path(self, path: Path, routine: Routine, first: Value, second: Value) -> Value | None:
        if routine not in (Routine.LOAD_BARRIER, Routine.WEAK_LOAD_BARRIER):
            raise Unsupported("a call to another collector's barrier")
        path.use_as_oop(first, Rule.BAD_OOP_USED, "is passed to the load barrier")
        path.use(second, "is passed to the load barrier")
        if second.kind is Kind.DERIVED:
            self._require_good(path, second.pointee, "is the base of the slot to heal")
        healed = Value(t.variable(), Kind.OOP, first.type, path.pc)
        path.state.learn(GOOD, healed.bits)
        if routine is Routine.LOAD_BARRIER:  # the weak one may return null and leave the slot bad
            path.keep_nullness(first, healed)
            if first.source is not None:
                path.state.learn(SLOT_GOOD, first.source, t.equal(second.bits, first.source))
        return healed

    def _require_good(self, path: Path, value: Value, how: str, rule: Rule = Rule.BAD_OOP_USED) -> None:
        if value.kind is Kind.OOP:
            path.require(rule, path.holds(GOOD, value.bits), f"an oop that may be bad {how}", value.origin)
