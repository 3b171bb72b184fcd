"""What kind of value comes of computing with others, or of keeping only part of one."""

from __future__ import annotations

from ...model.nmethod.decode import Mem
from ...model.nmethod.locations import R15, RSP, XMM_REGISTERS
from . import terms as t
from .axioms import FRESH
from .path import OOP_RULES, Path
from .state import CLEAN, MOVABLE, Kind, Taint, Value, junk
from .terms import Term

POINTERS = (Kind.OOP, Kind.DERIVED)


def data(bits: Term, *inputs: Value) -> Value:
    """The result of computing with the inputs. What depends on where an object lies is no number to act on."""
    result = spread_junk(bits, *inputs)
    if any(value.kind in MOVABLE for value in inputs):
        return junk(result.taint | Taint.UNSURE, result.origin)
    return result


def spread_junk(bits: Term, *inputs: Value) -> Value:
    taint, origin = CLEAN, 0
    for value in inputs:
        if value.kind is Kind.JUNK:
            taint, origin = taint | value.taint & ~Taint.UNHEALED, value.origin
    return junk(taint, origin) if taint else Value(t.extend(bits))


def displaced(bits: Term, *parts: Value) -> Value:
    """A 64-bit sum of the parts, which points into an object if one of them does."""
    plain = spread_junk(bits, *parts)
    pointers = [part for part in parts if part.kind in MOVABLE]
    if plain.kind is Kind.JUNK or len(pointers) > 1:
        return data(bits, *parts)
    if pointers and pointers[0].kind not in POINTERS:
        return pointers[0]._replace(bits=bits) if pointers[0].kind is Kind.ADDRESS else data(bits, *parts)
    if pointers:
        base = pointers[0].pointee
        return base if bits is base.bits else Value(bits, Kind.DERIVED, base=base)
    if queue := next((part for part in parts if part.kind is Kind.QUEUE_POINTER), None):
        return queue._replace(bits=bits)
    return Value(bits, Kind.UNTYPED) if any(part.kind is Kind.UNTYPED for part in parts) else plain


def address_of(path: Path, memory: Mem) -> Value:
    bits, parts = t.constant(0), []
    for register, scale in ((memory.base, 1), (memory.register_index, memory.scale)):
        if register is not None:
            value = Value(t.variable()) if register in (RSP, R15) else path.get(register)
            scaled = t.binary("bvshl", value.bits, t.constant(scale.bit_length() - 1))
            bits = t.binary("bvadd", bits, scaled)
            parts.append(value if scale == 1 else data(scaled, value))
    return displaced(t.plus(bits, memory.displacement), *parts)


def narrowed(value: Value, size: int) -> Value:
    if size >= 8 or (value.kind is Kind.JUNK and size > value.clean_bytes):
        return value
    if value.kind in MOVABLE and value.kind is not Kind.COLOURED:  # whose low bits barriers test
        return value if (value.kind, size) == (Kind.NARROW, 4) else junk(Taint.UNSURE)
    return Value(t.extend(t.low(value.bits, 8 * size)), intact=value.intact if value.intact <= size else 64)


def cut(path: Path, value: Value, size: int) -> Value:
    """Only that many bytes of a vector register are copied or kept."""
    is_cut = path.nmethod.vector_size and value.kind is Kind.DATA and size < value.intact
    return value._replace(intact=size) if is_cut else value


def cut_vectors(path: Path, size: int) -> None:
    values = path.state.values
    for register in values.keys() & XMM_REGISTERS if path.nmethod.vector_size else ():
        values[register] = cut(path, values[register], size)


def whole(value: Value, size: int) -> Value:
    """That many bytes of it are needed."""
    return junk(Taint.CLOBBERED) if size > value.intact else value


def new_object(path: Path, type_: str | None) -> Value:
    oop = Value(t.variable(), Kind.OOP, type_, path.pc)
    path.axioms.made(path.state, oop)
    path.state.learn(FRESH, oop.bits)
    return oop


def untyped(path: Path) -> Value:
    """A word from outside the heap. If it is an oop, it is taken to need no barrier."""
    path.findings.unchecked.update(OOP_RULES)
    return path.fresh(None, primitive=False)
