"""During SATB marking, the oop that a store overwrites must have been *logged*, and so must a referent in use."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar

from ....model.nmethod import PRIMITIVES
from ...rules import Rule
from .. import slot_memory
from .. import terms as t
from ..axioms import KEPT, Access
from ..path import PRE_BARRIER, Path
from ..state import FRESH, Debt, Kind, State, Value
from ..terms import Term
from .queues import QueueAxioms

LOGGED, SLOT_LOGGED = "logged", "slot logged"
LOG_ROUTINE = "write_ref_field_pre_entry"
NOT_LOGGED = "an oop is overwritten and not logged"


class SatbAxioms(QueueAxioms):
    queues: ClassVar[Mapping[str, int]] = MappingProxyType({"satb": 1})
    strong_predicates: ClassVar[Mapping[str, tuple[Rule, str]]] = MappingProxyType(
        {KEPT: (Rule.MISSED_STORE_BARRIER, "is not logged")}
    )

    def barriers_of(self, access: str) -> list[str]:
        return [PRE_BARRIER] * (access != "load") + super().barriers_of(access)

    def is_not_marking(self, state: State) -> Term:
        raise NotImplementedError

    def implied(self, state: State, predicate: str, subject: Term) -> Term:
        if predicate == LOGGED:
            return t.any_of(t.is_zero(subject), self.is_not_marking(state))
        if predicate in (SLOT_LOGGED, KEPT):
            return self.is_not_marking(state)
        return super().implied(state, predicate, subject)

    def load(self, path: Path, access: Access, loaded: Value) -> Value:
        if loaded.kind is not Kind.DATA:
            path.state.learn(SLOT_LOGGED, access.address, t.is_zero(loaded.bits))
            if self.slot_memory:
                slot_memory.remember(path, access, loaded)
        return super().load(path, access, loaded)

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        if access.type not in (None, *PRIMITIVES) and "lacks_satb" not in self.constants:
            self._overwrite(path, access, value, expected, succeeds)
        if self.slot_memory and access.type not in PRIMITIVES:
            slot_memory.forget(path, access)
            if not expected:
                slot_memory.remember(path, access, value)
        super().store(path, access, value, expected, succeeds)

    def _overwrite(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        base, what = access.base, NOT_LOGGED
        if base.written is not None and access.offset is not None and access.offset not in base.written:
            return  # the slot is still null
        if self.by_c2 and access.is_referent and value.is_null:
            return  # Reference.clear must not keep its referent alive
        # An object allocated in this epoch is not in the marker's snapshot.
        excuses = [t.negation(succeeds), path.holds(FRESH, base.bits), path.holds(SLOT_LOGGED, access.address)]
        excuses += [path.holds(LOGGED, expected.bits)] if expected else []
        for _, address, content in slot_memory.remembered(path) if self.slot_memory else ():
            if path.state.exact or address.pointee.bits is base.bits:
                excuses.append(t.all_of(t.equal(address.bits, access.address), path.holds(LOGGED, content.bits)))
        if self.by_c2 and not self.klasses.table:  # the dump may be of the mode that logs the new value instead
            excuses += [path.state.recall(LOGGED, value.bits)] if "gc_state" in self.fields else []
        if access.previous:
            fact = LOGGED, access.previous.bits
            path.state.debts += (Debt(Rule.MISSED_STORE_BARRIER, what, path.pc, t.any_of(*excuses), fact),)
        else:
            path.require(Rule.MISSED_STORE_BARRIER, t.any_of(*excuses), what, base.origin)
        if self.by_c2 and not expected:  # the marker needs only what the slot held when the epoch began
            path.state.learn(SLOT_LOGGED, access.address)

    def enqueued(self, path: Path, queue: str, entry: list[Value]) -> None:
        oop, state = entry[0], path.state
        if not self.by_c2:  # which may know of an oop that it is not null
            path.require(Rule.MISSED_STORE_BARRIER, t.negation(t.is_zero(oop.bits)), "null is logged", oop.origin)
        if path.use_as_oop(oop, Rule.MISSED_STORE_BARRIER, "is logged"):
            path.sight(PRE_BARRIER, oop.source, oop)
            for predicate in (LOGGED, KEPT):
                state.learn(predicate, oop.bits)
            if oop.twin is not None:
                state.learn(LOGGED, oop.twin)
            if oop.source is not None:
                state.learn(SLOT_LOGGED, oop.source)

    def slow_path(self, path: Path, routine: str, first: Value, second: Value) -> Value | None:
        if routine != LOG_ROUTINE:
            return super().slow_path(path, routine, first, second)
        self.forget_append(path, "satb")
        self.enqueued(path, "satb", [first])
        return None
