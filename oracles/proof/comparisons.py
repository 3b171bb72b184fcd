"""The instructions that compare, and those that act on the result."""

from __future__ import annotations

from functools import reduce

from ...model.nmethod import OBJECT
from ...model.nmethod.decode import Imm, Mem, Operand, Reg
from ...model.nmethod.locations import RAX, RSP
from . import semantics
from . import terms as t
from .heap import heap_access, load, store
from .metadata import class_check, flatness_check
from .operands import read, write
from .path import Path, Unsupported
from .state import FLAGS, FRESH, OF_MONITORS, Kind, Taint, Value, junk
from .terms import Term
from .values import data, spread_junk

Sized = Reg | Mem
_WHOLE_OOPS = (Kind.OOP, Kind.NARROW)


def bits_of(value: Value, operand: Sized) -> Term:
    return t.low(value.bits, 8 * min(operand.size, 8))


def _comparands(operand: Sized, *values: Value) -> list[Term]:
    """Two narrow oops are equal exactly if what they decode to is."""
    are_oops = any(value.kind in _WHOLE_OOPS for value in values)
    are_oops &= all(value.kind in (*_WHOLE_OOPS, Kind.UNTYPED) or value.is_null for value in values)
    return [value.bits if are_oops else bits_of(value, operand) for value in values]


def decide(path: Path, name: str) -> tuple[Term, Value]:
    """Whether the condition holds, and the flags that say so."""
    flags = path.get(FLAGS)
    if flags.compared:
        path.axioms.compared(path, *flags.compared, None)
        path.state.values[FLAGS] = flags._replace(compared=None)  # once is enough, and so a join can keep them
    return semantics.condition(flags.bits, name), flags


def compare(name: str, path: Path, left: Sized, right: Operand) -> None:
    values = [read(path, left), read(path, right)]
    if path.pc == path.nmethod.entry_guard and isinstance(right, Imm):
        values[1] = Value(t.extend(path.axioms.guard_immediate))
    bits = semantics.COMPARING[name](*_comparands(left, *values))[1] or t.ZERO
    for value, other in (values, values[::-1]):
        if value.kind in _WHOLE_OOPS and (other.is_null or (name == "test" and other.bits is value.bits)):
            path.axioms.null_tested(path, value)
            break
    path.state.values[FLAGS] = _tested(path, bits, *values) if name == "test" else _compared(path, bits, *values)


def _tested(path: Path, flags: Term, left: Value, right: Value) -> Value:
    is_harmless = path.axioms.tests_barrier(path, left, right) or left.bits is right.bits
    result = (spread_junk if is_harmless else data)(flags, left, right)
    return result._replace(metadata=flatness_check(path, left, right)) if left.metadata or right.metadata else result


def _compared(path: Path, flags: Term, left: Value, right: Value) -> Value:
    kinds, pointees = {left.kind, right.kind} - {Kind.UNTYPED}, (left.pointee, right.pointee)
    if kinds in ({Kind.NARROW}, {Kind.OOP}):
        oops = left._replace(kind=Kind.OOP), right._replace(kind=Kind.OOP)
        return spread_junk(flags, left, right)._replace(compared=oops)
    # Null, another pointer into the same object, and the end of the allocation buffer need no barrier.
    allocates = any(
        value.kind is Kind.DERIVED and path.holds(FRESH, value.pointee.bits) is t.TRUE for value in (left, right)
    )
    is_harmless = left.is_null or right.is_null or pointees[0].bits is pointees[1].bits or allocates
    is_harmless |= OF_MONITORS in (left.metadata, right.metadata)
    result = (spread_junk if is_harmless else data)(flags, left, right)
    return result._replace(metadata=class_check(path, left, right)) if left.metadata or right.metadata else result


def compare_exchange(path: Path, slot: Operand, source: Reg) -> None:
    if not isinstance(slot, Mem) or slot.base == RSP or (slot.base and path.get(slot.base).kind is Kind.THREAD):
        raise Unsupported("a CAS outside the heap")
    access, expected, new = heap_access(path, slot), read(path, Reg(RAX, slot.size)), read(path, source)
    path.use(expected, "is what a CAS expects")
    if access and access.type is None and {expected.kind, new.kind} & {*_WHOLE_OOPS, Kind.COLOURED}:
        access = access._replace(type=OBJECT)
    found = load(path, slot, access)
    flags = semantics.COMPARING["cmp"](*_comparands(slot, expected, found))[1] or t.ZERO
    succeeds = semantics.condition(flags, "e")
    if not (access and path.axioms.cas_is_own_work(path, access, expected, new, succeeds)):
        if access and found.kind is Kind.COLOURED:
            path.axioms.compared(path, expected, found, access.address)
        elif access and expected.kind is found.kind in _WHOLE_OOPS:
            path.axioms.compared(path, expected._replace(kind=Kind.OOP), found._replace(kind=Kind.OOP), access.address)
        store(path, access, new, expected, succeeds)
    path.state.values[FLAGS], path.cas_succeeds = Value(flags), succeeds
    # A narrower CAS that succeeds leaves the top of rax alone, but the code reads only the narrow part.
    write(path, Reg(RAX, slot.size), found)


def set_byte(name: str, path: Path, target: Sized) -> None:
    holds, flags = decide(path, name)
    write(path, target, data(t.choice(holds, t.constant(1, 8), t.constant(0, 8)), flags))


def conditional_move(name: str, path: Path, target: Reg, source: Operand) -> None:
    holds, flags = decide(path, name)
    arms = read(path, source), read(path, target)
    if path.nmethod.heap_base and arms[0].bits.value == path.nmethod.heap_base and holds is t.is_zero(arms[1].bits):
        return  # null takes the heap's base, which encoding then takes away
    kinds = {arm.kind for arm in arms if not arm.is_null}
    kind = next(iter(kinds - {Kind.UNTYPED}), Kind.UNTYPED)
    is_oop = bool(kinds) and kinds <= {kind, Kind.UNTYPED} and kind in (*_WHOLE_OOPS, Kind.UNTYPED)
    is_whole = is_oop and kind is not Kind.UNTYPED
    bits = t.choice(holds, *(arm.bits if is_whole else bits_of(arm, target) for arm in arms))
    result = spread_junk(bits, flags, *arms)
    if result.kind is Kind.JUNK and kinds != {Kind.JUNK}:
        result = junk(Taint.UNSURE | Taint.UNHEALED)
    elif is_oop:
        type_ = reduce(path.axioms.klasses.common, (arm.type for arm in arms if not arm.is_null))
        result = result._replace(kind=kind, type=type_, origin=path.pc)
        for predicate in path.axioms.phi_predicates:
            path.state.learn(
                predicate, result.bits, t.choice(holds, *(path.holds(predicate, arm.bits) for arm in arms))
            )
    elif not kinds <= {Kind.DATA, Kind.UNTYPED, Kind.JUNK}:
        result = junk(Taint.UNSURE | Taint.UNHEALED)
    write(path, target, result)
