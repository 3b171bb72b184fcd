"""Code that allocates an object inline must write each of its reference slots before anyone else can see the object.

This is followed for small instances, which a compiler fills with plain stores. Larger objects and arrays are cleared by
loops, and those are taken on trust.
"""

from __future__ import annotations

from ....model.nmethod import PRIMITIVES
from ...rules import Rule
from ..core.access import Access
from ..core.axioms import Path
from ..core.values import Value
from ..core.violations import Violation
from ..smt import terms as t

_LARGEST_FOLLOWED = 72  # bytes; C2 clears up to 64 after the header without a loop


def note_klass(path: Path, oop: Value, type_: str) -> None:
    """The object's header has just been written, and with it its klass."""
    klass = path.axioms.klasses.named(type_)
    if klass and not klass.element and klass.flat_fields is None and klass.size <= _LARGEST_FOLLOWED:
        slots = frozenset(offset for offset, field_type in klass.fields.items() if field_type not in PRIMITIVES)
        path.state.refine(oop.bits, unset=slots)


def note_store(path: Path, access: Access) -> None:
    """A store at an offset that is not known is part of a copy, which fills the whole object."""
    base, offset = access.base, access.offset
    if base.unset:
        written = base.unset if offset is None else range(offset, offset + access.size)
        path.state.refine(base.bits, unset=base.unset.difference(written))


def require_initialized(path: Path, oop: Value, how: str) -> None:
    if oop.unset:
        violation = Violation(f"a new object with a slot that was never written {how}", f"offset {min(oop.unset):#x}")
        path.require(Rule.BAD_OOP_AT_SAFEPOINT, t.is_zero(oop.bits), violation, oop.origin)
