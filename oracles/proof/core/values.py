"""What a register or a stack slot holds: its bits, and the kind of thing that they stand for."""

from __future__ import annotations

from enum import Enum, IntFlag, auto
from typing import NamedTuple

from ..smt import terms as t
from ..smt.terms import Term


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
    CALLERS_FRAME_POINTER = auto()
    RETURN_ADDRESS = auto()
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
UNSURE_USE = "a value of no single known kind is used"  # the reason for `unknown` then


class Metadata(NamedTuple):
    """Where a number came from, if that is a klass or a handle. Of flags: what an object is if they say "equal"."""

    of: Term | None  # the object whose klass it is
    type: str | None  # that object's, or that of the slot that the handle points to
    offset: int = 0  # in the klass, from which it was loaded; 0 for the klass itself
    is_handle: bool = False
    otherwise: str | None = None  # of flags: what the object is if they say "not equal"

    @property
    def is_of_klass(self) -> bool:
        """It is a klass, or was loaded from one. The other notes have a negative offset."""
        return self.offset >= 0 and not self.is_handle


ANY_METADATA = Metadata(None, None)  # a klass of which nothing is known, or what was loaded from one
# The note on a word that locking uses: of the monitor table, of the thread's cache of it, or of a box on the stack.
# Such a word may be a weak copy of an oop. Code only compares it with one, and takes a slow path if they differ.
OF_MONITORS = Metadata(None, "monitors", -1)
# The note on the klass of a value object that a call has returned as its fields, and on what is loaded from that.
OF_RESULT = Metadata(None, None, -3)


class Packed(NamedTuple):
    oops: tuple[tuple[int, Value], ...]  # each with its lowest bit, which is negative if it is partly shifted out
    rest: Term  # the word, with zeros in their places


class Unfilled(NamedTuple):
    """The elements of a new array of oops that may still hold whatever was in the allocation buffer."""

    start: int  # the index of the first of them
    length: Term  # of the whole array, in 32 bits

    @property
    def is_empty(self) -> Term:
        """No array of a negative length is ever made, so that counts too."""
        return t.negation(t.less(t.constant(self.start, 32), self.length, sign=True))


class Flaw(IntFlag):
    """What is wrong with an untyped word, should it turn out to be an oop."""

    NONE = 0
    FROM_HEAP = auto()  # It needs whatever barrier its uses need.
    STALE = auto()
    MAY_BE_REFERENT = auto()
    COMPRESSED = auto()  # It is no flaw in a narrow oop.


class Value(NamedTuple):
    """Induction compares a new field by equality, unless `induction.py` lists it with a rule of its own."""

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
    unset: frozenset[int] = frozenset()  # of an object made here: the reference slots that may not have been written
    unfilled: Unfilled | None = None  # the same, of an array whose slots are too many to list
    is_unfenced: bool = False  # of an object made here: other threads may not yet see the stores that initialize it
    if_oop: Flaw = Flaw.NONE
    # It was loaded early, and is sound only if these oops prove to be good. A Boolean is that, of an earlier epoch.
    needs: frozenset[Term] = frozenset()
    packed: Packed | None = None
    int_phi: Term | None = None  # its bits, if they are a phi whose upper half is zero

    @property
    def is_int(self) -> bool:
        return self.kind is Kind.DATA and (self.int_phi is self.bits or t.extend(t.low(self.bits, 32)) is self.bits)

    @property
    def is_null(self) -> bool:
        return self.bits is t.ZERO and self.kind is not Kind.JUNK

    @property
    def pointee(self) -> Value:
        return self.base or self


# The name of the variable for a word that has no type, where it may be a flat value with narrow oops in it.
MAY_BE_PACKED = "flat word"

# Junk that is used breaks a rule, whatever its bits, so one variable serves for all of it.
JUNK_BITS = t.variable()
UNDEFINED = Value(JUNK_BITS, Kind.JUNK, taint=Taint.CLOBBERED)
THREAD = Value(t.variable(), Kind.THREAD)


def junk(taint: Taint, origin: int = 0, culprits: frozenset[int] = frozenset()) -> Value:
    return Value(JUNK_BITS, Kind.JUNK, origin=origin, taint=taint, culprits=culprits)
