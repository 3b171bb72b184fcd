"""A read or write of a slot, as the axioms see it."""

from __future__ import annotations

from typing import NamedTuple

from ..smt.terms import Term
from .values import Value


class Access(NamedTuple):
    base: Value
    address: Term
    offset: int | None  # from the base, if it is a constant
    type: str | None  # of the slot, if it is known
    size: int
    is_referent: bool = False
    splits_oop: bool = False  # it overlaps a reference slot, and is not exactly that slot
    packs: tuple[tuple[int, str], ...] = ()  # if it covers whole slots of narrow oops: each one's place in it, and type
    previous: Value | None = None  # what an exchange finds there
