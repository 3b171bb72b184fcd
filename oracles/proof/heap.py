"""Loads and stores that may be in an object."""

from __future__ import annotations

from ...model.nmethod import ELEMENTS_OFFSET, KLASS_OFFSET, LENGTH_OFFSET, PRIMITIVES, Klass
from ...model.nmethod.decode import Mem
from . import terms as t
from .axioms import FRESH, Access
from .path import OOP_RULES, Path, Unsupported
from .state import Kind, Taint, Value, junk
from .terms import Term
from .values import POINTERS, address_of, untyped

_LONGEST_ARRAY = 1 << 30


def heap_access(path: Path, memory: Mem) -> Access | None:
    """None if the address is not known to be in an object."""
    address = address_of(path, memory)
    path.use(address, "is used as an address")
    if address.kind not in POINTERS:
        if address.kind is not Kind.JUNK and not _is_native(path, address):
            path.findings.unchecked.update(OOP_RULES)
        return None
    base = address.pointee
    offset, klass = t.difference(address.bits, base.bits), path.nmethod.klasses.get(base.type or "")
    type_ = None if klass is None else klass.element if offset is None else klass.type_at(offset)
    if offset is None or offset >= 0:
        path.axioms.require_strong(path, base, "is dereferenced")
    if klass is None:
        return Access(base, address.bits, offset, type_, memory.size)
    splits = _splits_oop(klass, offset, memory.size, 4 if path.nmethod.narrow_shift else 8)
    return Access(base, address.bits, offset, type_, memory.size, klass.has_referent, splits)


def _splits_oop(klass: Klass, offset: int | None, size: int, oop_size: int) -> bool:
    if klass.element:
        in_elements = klass.element not in PRIMITIVES and (offset is None or offset + size > ELEMENTS_OFFSET)
        return in_elements and (size != oop_size or (offset or 0) % oop_size != 0)
    slots = (at for at, type_ in klass.fields.items() if type_ not in PRIMITIVES)
    return any(
        offset is None or (offset - oop_size < at < offset + size and (at, oop_size) != (offset, size)) for at in slots
    )


def _is_native(path: Path, address: Value) -> bool:
    """Where every field has a type, a mere number is no oop, and what it points to holds none."""
    return address.kind is Kind.DATA and bool(path.nmethod.klasses)


def _may_have_range(path: Path, memory: Mem, access: Access | None) -> bool:
    """An array's length, or a local that an OSR entry takes over, is not an input that can be anything."""
    klass = path.nmethod.klasses.get(access.base.type or "") if access else None
    return access is None or (memory.displacement == LENGTH_OFFSET and (klass is None or bool(klass.element)))


def load(path: Path, memory: Mem, access: Access | None) -> Value:
    size = memory.size
    plain = Value(t.extend(t.variable(8 * min(size, 8))))
    if access and (access.offset, size) == (LENGTH_OFFSET, 4) and "[" in (access.base.type or ""):
        path.state.assume(t.negation(t.less(t.low(plain.bits, 32), t.constant(0, 32), sign=True)))
    if path.state.exact and size == 4 and _may_have_range(path, memory, access):
        path.state.assume(t.less(plain.bits, t.constant(_LONGEST_ARRAY), sign=False))
    if access is None:
        return untyped(path) if size == 8 and not _is_native(path, address_of(path, memory)) else plain
    if access.splits_oop and not (
        path.axioms.tests_colours and access.type and size < 8 and (access.offset or 0) % 8 == 0
    ):
        path.axioms.load(path, access, plain)
        return junk(Taint.UNSURE)
    is_oop = access.type is not None and size == (4 if path.nmethod.narrow_shift else 8)
    if access.type in PRIMITIVES or (size < 8 and not is_oop):
        return path.axioms.load(path, access, plain)
    kind = Kind.UNTYPED if not is_oop else Kind.NARROW if size == 4 else Kind.OOP
    loaded = path.axioms.load(path, access, Value(t.variable(), kind, access.type, path.pc, source=access.address))
    if loaded.kind is Kind.UNTYPED:
        path.findings.unchecked.update(OOP_RULES)
    return loaded


def store(
    path: Path, access: Access | None, value: Value, expected: Value | None = None, succeeds: Term = t.TRUE
) -> None:
    if expected is None:
        path.settle_debts()
    path.use(value, "is stored")
    if access is None:
        if value.kind is Kind.OOP:
            path.axioms.escape(path, value)
        return
    base = access.base
    if access.splits_oop and not (value.is_null and path.holds(FRESH, base.bits) is t.TRUE):
        raise Unsupported("a write covers part of a reference slot, or more than the slot")
    if access.type is None and path.holds(FRESH, base.bits) is not t.TRUE:
        path.findings.unchecked.update(OOP_RULES)
    elif access.type and access.type not in PRIMITIVES:
        value = path.axioms.stored_oop(path, access, value)
    path.axioms.store(path, access, value, expected, succeeds)
    if base.type is None and (access.offset, access.size) == (KLASS_OFFSET, 4):
        for klass in path.nmethod.klasses.values():
            if klass.id == value.bits.value:
                path.state.update(base, base._replace(type=klass.name))
