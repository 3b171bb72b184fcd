"""The symbolic state of a thread within one nmethod."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, IntFlag, auto
from typing import Any, NamedTuple

from ..rules import Rule
from .terms import FALSE, TRUE, ZERO, Term, all_of, any_of, equal, extend, low, now, variable

# A register's number; a stack slot, as (offset from rsp at entry, size); or a named ghost.
Place = int | tuple[int, int] | str
FLAGS = "flags"
FRESH = "fresh"  # the fact, of an oop, that it was allocated in this epoch
EPOCH = "epoch"  # the ghost from which a collector's per-epoch state is drawn


class Kind(Enum):
    DATA = auto()
    OOP = auto()  # or null
    NARROW = auto()  # its bits are those of the oop that it decodes to
    UNBASED = auto()  # the same, half decoded: shifted, but without the heap's base
    PACKED = auto()  # narrow oops beside other bits
    COLOURED = auto()
    DERIVED = auto()
    ADDRESS = auto()  # a number that a barrier has computed from where objects lie
    UNTYPED = auto()  # may be an oop, for all that we know
    JUNK = auto()
    POLLING_PAGE = auto()
    CALLER_RBP = auto()
    QUEUE_POINTER = auto()  # its type names the queue
    OSR_BUFFER = auto()
    THREAD = auto()


# What a collection makes wrong, unless an oop map lists it.
MOVABLE = (Kind.OOP, Kind.DERIVED, Kind.NARROW, Kind.UNBASED, Kind.PACKED, Kind.COLOURED, Kind.ADDRESS, Kind.OSR_BUFFER)


class Taint(IntFlag):
    """Why a value is junk."""

    CLOBBERED = auto()
    STALE = auto()
    UNSURE = auto()  # it may be a sound value, of a kind that we lost track of
    UNHEALED = auto()  # and then perhaps an oop that may not be spilled


CLEAN = Taint(0)


class Metadata(NamedTuple):
    """Where a number came from, if that is a klass or a handle. Of flags: what an object is if they say "equal"."""

    of: Term | None  # the object whose klass it is
    type: str | None  # that object's, or that of the slot that the handle points to
    offset: int = 0  # in the klass, from which it was loaded; 0 for the klass itself
    is_handle: bool = False
    otherwise: str | None = None  # of flags: what the object is if they say "not equal"


# The note on a word that locking uses: of the monitor table, of the thread's cache of it, or of a box on the stack.
# Such a word may be a weak copy of an oop. Code only compares it with one, and takes a slow path if they differ.
OF_MONITORS = Metadata(None, "monitors", -1)


class Packed(NamedTuple):
    oops: tuple[tuple[int, Value], ...]  # each with its lowest bit, which is negative if it is partly shifted out
    rest: Term  # the word, with zeros in their places


class Value(NamedTuple):
    bits: Term  # 64 of them
    kind: Kind = Kind.DATA
    type: str | None = None
    origin: int = 0  # the pc that made the oop, or that turned the value to junk; negative for an argument
    base: Value | None = None  # of a derived pointer
    source: Term | None = None  # the address that it was loaded from, in this epoch
    of: Term | None = None  # the oop whose forwarding pointer, coloured form or region it is
    taint: Taint = CLEAN
    culprits: frozenset[int] = frozenset()  # of junk: safepoints that may have made it stale. It only guides a search.
    clean_bytes: int = 0  # of junk whose low end has been overwritten
    intact: int = 64  # how many low bytes of a vector have survived
    width: int = 8  # how many bytes of a vector were computed
    compared: tuple[Value, Value] | None = None  # for flags, the oops that set them
    metadata: Metadata | None = None
    twin: Term | None = None  # the same reference before its barrier or its decoding, null exactly if this is
    written: frozenset[int] | None = None  # of an object made here: the only reference slots that may not be null
    # It was loaded early, and is sound only if these oops prove to be good. A Boolean is that, of an earlier epoch.
    needs: frozenset[Term] = frozenset()
    packed: Packed | None = None
    int_phi: Term | None = None  # its bits, if they are a phi whose upper half is zero

    @property
    def is_int(self) -> bool:
        return self.kind is Kind.DATA and (self.int_phi is self.bits or extend(low(self.bits, 32)) is self.bits)

    @property
    def is_null(self) -> bool:
        return self.bits is ZERO and self.kind is not Kind.JUNK

    @property
    def pointee(self) -> Value:
        return self.base or self


# Junk that is used breaks a rule, whatever its bits, so one variable serves for all of it.
JUNK_BITS = variable()
UNDEFINED = Value(JUNK_BITS, Kind.JUNK, taint=Taint.CLOBBERED)
THREAD = Value(variable(), Kind.THREAD)


def junk(taint: Taint, origin: int = 0, culprits: frozenset[int] = frozenset()) -> Value:
    return Value(JUNK_BITS, Kind.JUNK, origin=origin, taint=taint, culprits=culprits)


class Assumptions:
    """A path condition. Paths share the links of their common start. It iterates from the latest."""

    __slots__ = ("depth", "earlier", "made", "term")

    def __init__(self, term: Term = TRUE, earlier: Assumptions | None = None) -> None:
        self.term, self.earlier, self.made = term, earlier, now()
        self.depth: int = earlier.depth + 1 if earlier else 0

    def __iter__(self) -> Iterator[Term]:
        link = self
        while link.earlier:
            yield link.term
            link = link.earlier

    def shared_with(self, other: Assumptions) -> Assumptions:
        link = self
        while link is not other:
            if link.depth < other.depth:
                link, other = other, link
            link = link.earlier or other
        return link


class Debt(NamedTuple):
    """Before the next safepoint or return, `excuse` or the fact must hold."""

    rule: Rule
    what: str
    pc: int
    excuse: Term
    fact: tuple[str, Term]
    also: Term | None = None  # an address whose card serves as well as the slot's


class Event(NamedTuple):
    """Something that happened to the oop that was made at `origin`, or else the start of an epoch."""

    origin: int
    pc: int
    what: str
    earlier: Event | None
    epoch: Term | None = None


@dataclass(slots=True)
class State:
    """
    A place with no value holds UNDEFINED. A fact (predicate, subject) holds under its condition.
    An *epoch* is the time between two safepoints; facts are about the current one.
    """

    values: dict[Place, Value] = field(default_factory=dict)
    facts: dict[tuple[str, Term], Term] = field(default_factory=dict)
    assumptions: Assumptions = field(default_factory=Assumptions)
    rsp: int = 0
    debts: tuple[Debt, ...] = ()
    # Following one path from the entry, to refute. Nothing that could excuse the code may then be dropped.
    exact: bool = False
    story: Event | None = None  # kept only then
    doubted: frozenset[Rule] = frozenset()  # code that we do not understand may have seen to these in this epoch

    def copy(self) -> State:
        return State(
            dict(self.values),
            dict(self.facts),
            self.assumptions,
            self.rsp,
            self.debts,
            self.exact,
            self.story,
            self.doubted,
        )

    def assume(self, condition: Term) -> None:
        if condition is not TRUE:
            self.assumptions = Assumptions(condition, self.assumptions)

    def learn(self, predicate: str, subject: Term, condition: Term = TRUE) -> None:
        if condition is not FALSE:
            self.facts[predicate, subject] = any_of(self.facts.get((predicate, subject), FALSE), condition)

    def recall(self, predicate: str, subject: Term) -> Term:
        own = self.facts.get((predicate, subject), FALSE)
        if own is TRUE or not self.exact:
            return own
        known = ((other, condition) for (name, other), condition in self.facts.items() if name == predicate)
        return any_of(*(all_of(equal(subject, other), condition) for other, condition in known))

    def forget(self, predicate: str) -> None:
        self.facts = {key: condition for key, condition in self.facts.items() if key[0] != predicate}

    def update(self, old: Value, new: Value) -> None:
        """Something more is known of a value, wherever its copies are."""
        for place, value in self.values.items():
            if value.bits is old.bits and value.kind is old.kind:
                self.values[place] = new
            elif value.base and value.base.bits is old.bits:
                self.values[place] = value._replace(base=new)

    def refine(self, bits: Term, **known: Any) -> None:
        """The same, for an object in any of its encodings."""
        for place, value in self.values.items():
            if value.bits is bits and value.kind in MOVABLE:
                self.values[place] = value._replace(**known)
            elif value.base and value.base.bits is bits:
                self.values[place] = value._replace(base=value.base._replace(**known))
