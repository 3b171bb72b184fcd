"""What a collector promises, and what it asks of the code in return."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import ClassVar, NamedTuple

from ...model.nmethod import NMethod
from ..rules import Rule
from . import terms as t
from .klasses import klasses_of
from .path import Path, Unsupported
from .state import EPOCH, FRESH, Kind, State, Value
from .terms import Term

DISARMED = "disarmed"  # of ZERO: the nmethod's immediates are up to date
KEPT = "kept"  # of an oop: it came by a strong reference, or has been kept alive since
REFERENT = "referent"  # of an oop: it was loaded from a Reference


class SlotMemory(IntEnum):
    """For how long a proof remembers what this thread saw in a slot."""

    NONE, EPOCH, ALWAYS = range(3)


class Access(NamedTuple):
    """A read or write of an object's slot."""

    base: Value
    address: Term
    offset: int | None  # from the base, if it is a constant
    type: str | None  # of the slot, if it is known
    size: int
    is_referent: bool = False
    splits_oop: bool = False  # it overlaps a reference slot, and is not exactly that slot
    packs: tuple[tuple[int, str], ...] = ()  # if it covers whole slots of narrow oops: each one's place in it, and type
    previous: Value | None = None  # what an exchange finds there


class Axioms:
    collector: ClassVar[str]
    own_rules: ClassVar[tuple[Rule, ...]]
    object_prefix: ClassVar[int] = 0
    has_stack_watermark = False
    expands_early = False  # C2 optimizes its load barriers like any other code
    tests_colours: ClassVar[bool] = False  # its barriers read the low end of a slot
    # The facts about an oop's own value. An invariant may state them of a merged value.
    oop_predicates: ClassVar[tuple[str, ...]] = ()
    # Those that hold of any oop but a referent, each with the rule that needs it and what its lack means.
    strong_predicates: ClassVar[Mapping[str, tuple[Rule, str]]]

    def __init__(self, nmethod: NMethod) -> None:
        self.slot_memory = SlotMemory.NONE
        self.excuses_fences = False  # those of the card marks for objects that the nmethod has made
        self.allocations: set[int] = set()  # the origins of those objects
        self.fields, self.constants, self.by_c2 = nmethod.thread.gc, nmethod.gc_constants, nmethod.by_c2
        self.klasses = klasses_of(nmethod)
        common = {Rule.BAD_OOP_AT_SAFEPOINT, Rule.STALE_OOP, Rule.CLOBBERED_REGISTER}
        common |= {Rule.POLL_DISTANCE} if nmethod.poll_budget else set()
        guarded = {Rule.ENTRY_BARRIER} if nmethod.thread.entry_guard is not None else set()
        self.rules = [rule for rule in Rule if rule in {*common, *guarded, *self.own_rules}]
        self.strong = self.strong_predicates if self.klasses.has_referents else {}
        self.phi_predicates = (*self.oop_predicates, *self.strong, FRESH)
        # A constant keeps its name when it moves. What is known of its address is forgotten with the epoch's facts.
        self.constant_oops = {oop.name: t.variable() for oop in nmethod.oop_immediates.values()}
        self.constant_bits = frozenset(self.constant_oops.values())
        # The nmethod is armed exactly if, at entry, the thread's word differs from the guard's immediate.
        self.guard_word, self.guard_immediate = t.variable(32), t.variable(32)

    def holds(self, state: State, predicate: str, subject: Term) -> Term:
        known = state.recall(predicate, subject)
        if known is t.TRUE or predicate in (FRESH, REFERENT):
            return known
        if predicate == DISARMED:
            return t.any_of(known, t.equal(self.guard_word, self.guard_immediate))
        if predicate in self.strong_predicates:
            known = t.any_of(known, t.is_zero(subject)) if self.strong else t.TRUE
        return t.any_of(known, self.implied(state, predicate, subject))

    def implied(self, state: State, predicate: str, subject: Term) -> Term:
        """When a fact holds although nothing has established it."""
        return t.FALSE

    def meets(self, state: State, need: Term) -> Term:
        """When a value that has this among its `needs` may be used."""
        return need

    def barriers_of(self, access: str) -> list[str]:
        """Those that a load, a store or an atomic has, unless they are elided."""
        return []

    def phase(self, state: State) -> Term | None:
        """The byte by which the thread knows what the collector is doing, if it has one."""
        return None

    def has_bit_of(self, state: State, mask: int) -> Term:
        """When a patched test of the collector's state finds a bit of the mask."""
        raise Unsupported("a patched test of another collector's state")

    def knows_store_barrier(self) -> bool:
        """Whether the thread's fields that it uses are all known. A dump may not show them."""
        return True

    def constant(self, name: str) -> int:
        if name not in self.constants:
            raise Unsupported(f"the dump does not show the collector's {name.replace('_', ' ')}")
        return self.constants[name]

    # Where oops come from, and where they go.

    def is_strong(self, state: State, oop: Value) -> None:
        for predicate in self.strong:
            state.learn(predicate, oop.bits)

    def same_object(self, state: State, original: Value, copy: Value) -> None:
        for predicate in (*self.strong, FRESH):
            state.learn(predicate, copy.bits, self.holds(state, predicate, original.bits))

    def require_strong(self, path: Path, oop: Value, how: str, if_bad: Rule = Rule.BAD_OOP_USED) -> None:
        for predicate, (rule, lack) in self.strong.items():
            path.require(
                if_bad if rule is Rule.BAD_OOP_USED else rule,
                path.holds(predicate, oop.bits),
                f"a referent that {lack} {how}",
                oop.origin,
            )

    def received(self, state: State, oop: Value) -> None:
        """The oop is an argument or a call's result."""
        self.is_strong(state, oop)

    def made(self, state: State, oop: Value) -> None:
        """The oop is a constant or a new object."""
        self.received(state, oop)

    def survivor_facts(self, path: Path, oop: Value) -> dict[str, Term]:
        """The oop is in an oop map. Returns what holds of it after the safepoint."""
        self.require_strong(path, oop, "is in an oop map", Rule.BAD_OOP_AT_SAFEPOINT)
        return dict.fromkeys(self.strong, t.TRUE)

    def may_spill(self, state: State, oop: Value) -> Term:
        return t.TRUE

    def escape(self, path: Path, oop: Value) -> None:
        """The oop is passed to a method or returned."""
        self.require_strong(path, oop, "is passed or returned")

    # Accesses.

    def load(self, path: Path, access: Access, loaded: Value) -> Value:
        if loaded.kind is not Kind.DATA and access.is_referent:
            path.state.learn(REFERENT, loaded.bits)
        elif loaded.kind is not Kind.DATA:
            self.is_strong(path.state, loaded)
        return loaded

    def stored_oop(self, path: Path, access: Access, value: Value) -> Value:
        """What goes into a reference slot, as an oop."""
        if value.kind is Kind.NARROW and access.size == 4:
            return value._replace(kind=Kind.OOP)
        return path.use_as_oop(value, Rule.BAD_OOP_USED, "is stored as an oop") or value

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        """`expected` is given for a CAS, which stores only if it `succeeds`."""
        if value.kind is Kind.OOP:
            self.require_strong(path, value, "is stored in the heap")

    def compared(self, path: Path, left: Value, right: Value, slot: Term | None) -> None:
        """The code acts on whether two oops have equal bits. In a CAS, `right` is from `slot`."""

    def null_tested(self, path: Path, oop: Value) -> None:
        """That needs no barrier, except one that may turn a referent into null."""

    # The barriers' own work.

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        """None if the field is not the collector's."""
        return None

    def read_global(self, path: Path, address: int) -> Value | None:
        """None if the variable at that address is not the collector's."""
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

    def fence(self, path: Path) -> None: ...

    def barrier_immediate(self, state: State, format_: str) -> Term:
        raise Unsupported("a barrier relocation of another collector")

    def compute(self, path: Path, name: str, inputs: Sequence[Value], result: Term) -> Value | None:
        """A 64-bit instruction has an input that depends on where an object lies. None: that is no barrier's work."""
        return None

    def tests_barrier(self, path: Path, left: Value, right: Value) -> bool:
        """Whether a `test` of these is a barrier's own work on an oop."""
        return False

    def cas_is_own_work(self, path: Path, access: Access, expected: Value, new: Value, succeeds: Term) -> bool:
        """Whether a barrier heals the slot with this CAS, which then changes nothing that Java can see."""
        return False

    def slow_path(self, path: Path, routine: str, first: Value, second: Value) -> Value | None:
        """A barrier's leaf call, with its arguments. Returns its result, if it has one."""
        raise Unsupported("a call to another collector's barrier")


def chosen_by_epoch(state: State, values: Sequence[int], width: int = 8, first_bit: int = 0) -> Term:
    """Any one of the values, and the same throughout the epoch."""
    bits = (len(values) - 1).bit_length()
    selector = t.low(t.binary("bvlshr", state.values[EPOCH].bits, t.constant(first_bit)), bits)
    term = t.constant(values[0], width)
    for number, value in enumerate(values[1:], 1):
        term = t.choice(t.equal(selector, t.constant(number, bits)), t.constant(value, width), term)
    return term
