"""What a collector promises, and what it asks of the code in return."""

from __future__ import annotations

from typing import ClassVar, NamedTuple

from ...model.nmethod import NMethod, Routine
from ..rules import Rule
from . import terms as t
from .path import Path
from .state import State, Value
from .terms import Term

DISARMED = "disarmed"  # of ZERO: the nmethod's immediates are up to date
FRESH = "fresh"  # of an oop: allocated in this epoch
EPOCH = "epoch"  # the ghost from which a collector's per-epoch state is drawn


class Access(NamedTuple):
    """A read or write of an object's slot."""

    base: Value
    address: Term
    offset: int | None  # from the base, if it is a constant
    type: str | None  # of the slot, if it is known
    size: int


class Axioms:
    collector: ClassVar[str]
    own_rules: ClassVar[tuple[Rule, ...]]
    object_prefix: ClassVar[int] = 0
    # The facts about an oop's own value. An invariant may state them of a merged value.
    oop_predicates: ClassVar[tuple[str, ...]]

    def __init__(self, nmethod: NMethod) -> None:
        self.thread = nmethod.thread
        common = {Rule.BAD_OOP_AT_SAFEPOINT, Rule.STALE_OOP, Rule.CLOBBERED_REGISTER, Rule.POLL_DISTANCE}
        guarded = {Rule.ENTRY_BARRIER} if self.thread.entry_guard is not None else set()
        self.rules = [rule for rule in Rule if rule in {*common, *guarded, *self.own_rules}]
        # The nmethod is armed exactly if, at entry, the thread's word differs from the guard's immediate.
        self.guard_word, self.guard_immediate = t.variable(32), t.variable(32)

    def holds(self, state: State, predicate: str, subject: Term) -> Term:
        known = state.recall(predicate, subject)
        if known is t.TRUE:
            return known
        if predicate == DISARMED:
            return t.any_of(known, t.equal(self.guard_word, self.guard_immediate))
        return t.any_of(known, self.implied(state, predicate, subject))

    def implied(self, state: State, predicate: str, subject: Term) -> Term:
        """When a fact holds although nothing has established it."""
        raise NotImplementedError

    def received(self, state: State, oop: Value) -> None:
        """The oop is an argument or a call's result."""

    def made(self, state: State, oop: Value) -> None:
        """The oop is a constant or a new object."""
        for predicate in self.oop_predicates:
            state.learn(predicate, oop.bits)

    def survivor_facts(self, path: Path, oop: Value) -> dict[str, Term]:
        """The oop is in an oop map. Returns what holds of it after the safepoint."""
        raise NotImplementedError

    def may_spill(self, state: State, oop: Value) -> Term:
        return t.TRUE

    def escape(self, path: Path, oop: Value) -> None:
        """The oop is passed to a method or returned."""

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        """None if the field is not the collector's."""
        raise NotImplementedError

    def write_thread(self, path: Path, offset: int, value: Value) -> bool:
        return False

    def write_buffer(self, path: Path, address: Term, value: Value) -> None: ...

    def tests_barrier(self, path: Path, left: Value, right: Value) -> bool:
        """Whether a `test` of these is a barrier's own work on an oop."""
        return False

    def load(self, path: Path, access: Access, loaded: Value) -> Value:
        raise NotImplementedError

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        """`expected` is given for a CAS, which stores only if it `succeeds`."""
        raise NotImplementedError

    def compared(self, path: Path, left: Value, right: Value, slot: Term | None) -> None:
        """The code acts on whether two oops have equal bits. In a CAS, `right` is from `slot`."""
        raise NotImplementedError

    def slow_path(self, path: Path, routine: Routine, first: Value, second: Value) -> Value | None:
        """A barrier's leaf call, with its arguments. Returns its result, if it has one."""
        raise NotImplementedError
