"""During SATB marking, the oop that a store overwrites must have been *logged*, and so must a referent in use."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import ClassVar

from ...model.nmethod import PRIMITIVES
from ..rules import Rule
from . import terms as t
from .axioms import FRESH, KEPT, Access
from .path import Path
from .queues import QueueAxioms
from .state import Kind, State, Value
from .terms import Term

LOGGED, SLOT_LOGGED = "logged", "slot logged"


class SatbAxioms(QueueAxioms):
    queues: ClassVar[Mapping[str, int]] = MappingProxyType({"satb": 1})
    strong_predicates: ClassVar[Mapping[str, tuple[Rule, str]]] = MappingProxyType(
        {KEPT: (Rule.MISSED_STORE_BARRIER, "is not logged")}
    )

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
        return super().load(path, access, loaded)

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        if access.type not in PRIMITIVES if access.type else value.kind is Kind.OOP:
            logged = path.holds(LOGGED, expected.bits) if expected else t.FALSE
            # An object allocated in this epoch is not in the marker's snapshot.
            is_fresh = path.holds(FRESH, access.base.bits)
            excused = t.any_of(t.negation(succeeds), is_fresh, logged, path.holds(SLOT_LOGGED, access.address))
            path.require(Rule.MISSED_STORE_BARRIER, excused, "an oop is overwritten and not logged", access.base.origin)
        super().store(path, access, value, expected, succeeds)

    def enqueued(self, path: Path, queue: str, entry: list[Value]) -> None:
        oop, state = entry[0], path.state
        path.require(Rule.MISSED_STORE_BARRIER, t.negation(t.is_zero(oop.bits)), "null is logged", oop.origin)
        if path.use_as_oop(oop, Rule.MISSED_STORE_BARRIER, "is logged"):
            for predicate in (LOGGED, KEPT):
                state.learn(predicate, oop.bits)
            if oop.source is not None:
                state.learn(SLOT_LOGGED, oop.source)

    def slow_path(self, path: Path, routine: str, first: Value, second: Value) -> Value | None:
        if routine != "write_ref_field_pre_entry":
            return super().slow_path(path, routine, first, second)
        self.forget_append(path, "satb")
        self.enqueued(path, "satb", [first])
        return None
