"""What a collector asks of the code, in return for its promises. Each protocol has a subclass.

The runtime calls these methods as it executes the shared operations, so they know no instruction and no register.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from ....model.nmethod import NMethod
from ...rules import Rule
from ..smt import terms as t
from ..smt.terms import Term
from .access import Access
from .arithmetic import Operator
from .base_path import BasePath
from .obligations import Obligation
from .operations import Ordering
from .promises import REFERENT, Promises
from .values import UNSURE_USE, Kind, Taint, Value
from .violations import Barrier, Unsupported, Violation


class SlotMemory(IntEnum):
    """For how long a proof remembers what this thread saw in a slot."""

    NONE, EPOCH, ALWAYS = range(3)


class Relaxation(NamedTuple):
    """The axioms now allow more, so a proof that failed at this pc is worth another try."""

    pc: int
    caveat: str | None = None  # why `missed-store-barrier` can then be no better than `checked`


@dataclass(frozen=True, slots=True)
class Seen:
    """The pcs at which some path has done each of these things. They gather over all attempts at one nmethod."""

    allocations: set[int] = field(default_factory=set)
    copied_into: set[int] = field(default_factory=set)  # those of the allocations whose object a copy fills
    referent_loads: set[int] = field(default_factory=set)
    heap_accesses: set[int] = field(default_factory=set)
    shared_oops: set[int] = field(default_factory=set)  # those that yield a constant, or load from a shared object
    private_oops: set[int] = field(default_factory=set)  # those that load from any other object


class Path(BasePath):
    """A path that knows all of its collector's axioms."""

    __slots__ = ()
    axioms: Axioms


class Axioms(Promises):
    def __init__(self, nmethod: NMethod) -> None:
        super().__init__(nmethod)
        self.slot_memory = SlotMemory.NONE
        self.seen = Seen()
        self.filled_by_copy: frozenset[int] = frozenset()  # the origins of the new objects whose clearing is trusted

    def relax(self, failed: Sequence[Obligation]) -> Relaxation | None:
        """Allows one more thing that an optimizing compiler does to barriers, if that may explain a failure."""
        unfilled = next((each for each in failed if each.rule is Rule.BAD_OOP_AT_SAFEPOINT), None)
        if unfilled is None or self.seen.copied_into == self.filled_by_copy:
            return None
        self.filled_by_copy = frozenset(self.seen.copied_into)
        return Relaxation(unfilled.pc)

    def barriers_of(self, access: str) -> list[Barrier]:
        """Lists the barriers that a load, a store or an atomic has, unless they are elided."""
        return []

    def knows_store_barrier(self) -> bool:
        """Says whether the thread's fields that it uses are all known. A dump may not show them."""
        return True

    # Where oops come from, and where they go.

    def require_strong(self, path: Path, oop: Value, how: str, if_bad: Rule = Rule.BAD_OOP_USED) -> None:
        doubt = UNSURE_USE if oop.taint & Taint.UNSURE else None
        for predicate, (rule, lack) in self.strong.items():
            path.require(
                if_bad if rule is Rule.BAD_OOP_USED else rule,
                path.holds(predicate, oop.bits),
                Violation(f"a referent that {lack} {how}"),
                oop.origin,
                doubt,
            )

    def survivor_facts(self, path: Path, oop: Value) -> dict[str, Term]:
        """The oop is in an oop map. Returns what holds of it after the safepoint."""
        self.require_strong(path, oop, "is in an oop map", Rule.BAD_OOP_AT_SAFEPOINT)
        return dict.fromkeys(self.strong, t.TRUE)

    def escape(self, path: Path, oop: Value) -> None:
        """The oop is passed to a method or returned."""
        self.require_strong(path, oop, "is passed or returned")

    # Accesses.

    def load(self, path: Path, access: Access, loaded: Value) -> Value:
        if loaded.kind is not Kind.DATA and access.is_referent:
            path.state.learn(REFERENT, loaded.bits)
            self.seen.referent_loads.add(path.pc)
        elif loaded.kind is not Kind.DATA:
            self.is_strong(path.state, loaded)
        return loaded

    def stored_oop(self, path: Path, access: Access, value: Value) -> Value:
        """Returns what goes into a reference slot, as an oop."""
        if value.kind is Kind.UNTYPED and path.nmethod.has_all_types and path.nmethod.needs_decoding(access.size):
            value = path.promote(value, Kind.NARROW)
        if value.kind is Kind.NARROW and access.size == 4:
            return value._replace(kind=Kind.OOP)
        return path.use_as_oop(value, Rule.BAD_OOP_USED, "is stored as an oop") or value

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        """`expected` is given for a CAS, which stores only if it `succeeds`."""
        if value.kind is Kind.OOP:
            self.require_strong(path, value, "is stored in the heap")

    def compared(self, path: Path, left: Value, right: Value, slot: Term | None) -> None:
        """The code acts on whether two oops have equal bits. In a CAS, `right` is from `slot`."""

    def found_by_cas(self, path: Path, oop: Value) -> None:
        """A CAS has read this from its slot, whatever it expected."""

    def compared_as_resolved(self, path: Path, expected: Value) -> None:
        """A CAS compares it with what its slot holds, and follows a forwarding pointer if they differ."""
        raise Unsupported("a CAS follows another collector's forwarding pointer")

    def null_tested(self, path: Path, oop: Value) -> None:
        """That needs no barrier, except one that may turn a referent into null."""

    # The barriers' own work.

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        """Returns None if the field is not the collector's."""
        return None

    def read_global(self, path: Path, address: int) -> Value | None:
        """Returns None if the variable at that address is not the collector's."""
        return None

    def write_thread(self, path: Path, offset: int, value: Value) -> bool:
        return False

    def read_queue(self, path: Path, address: Value) -> Value:
        raise Unsupported("a barrier's queue is read")

    def write_queue(self, path: Path, address: Value, value: Value) -> None:
        raise Unsupported("a write to another collector's queue")

    def read_table(self, path: Path, address: Value, byte: Term) -> None:
        """The address was computed from an object's."""

    def write_table(self, path: Path, address: Value, byte: Value) -> None:
        raise Unsupported("a write to an address computed from an object's")

    def order(self, path: Path, ordering: Ordering) -> None:
        """The instruction that is about to be executed keeps this order among the accesses around it."""

    def compute(self, path: Path, operator: Operator, inputs: Sequence[Value], result: Term) -> Value | None:
        """An input of a 64-bit operation depends on where an object lies. Returns None if no barrier does that."""
        return None

    def tests_barrier(self, path: Path, left: Value, right: Value) -> bool:
        """Says whether testing these for common bits is a barrier's own work on an oop."""
        return False

    def cas_is_own_work(self, path: Path, access: Access, expected: Value, new: Value, succeeds: Term) -> bool:
        """Says whether a barrier heals the slot with this CAS, which then changes nothing that Java can see."""
        return False

    def slow_path(self, path: Path, routine: str, first: Value, second: Value) -> Value | None:
        """The code calls a barrier's routine with these arguments. Returns its result, if it has one."""
        raise Unsupported("a call to another collector's barrier")
