"""Code that allocates an object inline must write each of its reference slots before anyone else can see the object.

The slots that are still owed are listed in the object's value. Stores strike them off, and so do the loops that clear.
"""

from __future__ import annotations

from ....model.nmethod import COPIES, PRIMITIVES, Klass
from ....model.nmethod.flow import Flow
from ....model.nmethod.instructions import Imm
from ...rules import Rule
from ..core.access import Access
from ..core.axioms import Path
from ..core.values import Kind, Unfilled, Value
from ..core.violations import Violation
from ..smt import terms as t
from ..smt.solver import entails
from ..smt.terms import Term

_MOST_LISTED = 256  # elements
_LARGEST_WITHOUT_LOOP = 72  # bytes
_MET_LOOP = "met loop"  # of an oop: a loop may have cleared more of it than we can tell
_NOT_UNDERSTOOD = "a loop that clears a new object was not shown to reach its end"


def note_klass(path: Path, oop: Value, type_: str) -> None:
    """The object's header has just been written, and with it its klass. An array's length is yet to come."""
    klass, has_known_loops = path.axioms.klasses.named(type_), path.capabilities.has_intrinsics
    if klass is None or klass.flat_fields is not None:
        return
    if not klass.element and (has_known_loops or klass.size <= _LARGEST_WITHOUT_LOOP):
        slots = frozenset(offset for offset, field_type in klass.fields.items() if field_type not in PRIMITIVES)
        path.state.refine(oop.bits, unset=slots)
    elif klass.element and klass.element not in PRIMITIVES and has_known_loops:
        path.state.refine(oop.bits, unfilled=Unfilled(klass.size, t.variable(32)))


def note_store(path: Path, access: Access, value: Value) -> None:
    base, offset = access.base, access.offset
    if base.unfilled and offset == path.nmethod.header.length_offset and access.size >= 4:
        base = _with_length(path, base, base.unfilled._replace(length=t.low(value.bits, 32)))
        path.state.refine(base.bits, unset=base.unset, unfilled=base.unfilled)
    if offset is not None:
        note_written(path, base, offset, offset + access.size)


def _with_length(path: Path, array: Value, unfilled: Unfilled) -> Value:
    length, size = unfilled.length.value, path.nmethod.oop_size
    if length is None or length > _MOST_LISTED:
        return array._replace(unfilled=unfilled)
    return array._replace(unfilled=None, unset=frozenset(range(unfilled.start, unfilled.start + length * size, size)))


def note_written(path: Path, oop: Value, start: int, end: int) -> None:
    """These are offsets in the object. A slot counts only if all of it is written."""
    size, unfilled = path.nmethod.oop_size, oop.unfilled
    if oop.unset:
        path.state.refine(oop.bits, unset=frozenset(at for at in oop.unset if not start <= at <= end - size))
    elif unfilled and start <= unfilled.start < end:
        is_full = _reaches_the_end(path, oop, t.constant(end))
        path.state.refine(oop.bits, unfilled=None if is_full else unfilled._replace(start=end))


def note_copy_into(path: Path, oop: Value) -> None:
    """A copy, with the clearing that C2 puts around it, is taken to fill the object."""
    if oop.unset or oop.unfilled:
        path.state.refine(oop.bits, unset=frozenset(), unfilled=None)


def note_clearing(path: Path, flow: Flow) -> None:
    """A loop that clears may begin at this instruction. It has no safepoint, so its work counts from here on."""
    values = path.state.values
    for register in path.cpu.general_registers:
        pointer = values.get(register)
        if pointer is None or pointer.base is None or not (pointer.base.unset or pointer.base.unfilled):
            continue
        numbers = ((place, value.bits.value) for place, value in values.items() if value.kind is Kind.DATA)
        constants = {place: number for place, number in numbers if isinstance(place, int) and number is not None}
        oop, start = pointer.base, t.difference(pointer.bits, pointer.base.bits)
        if (clearing := path.cpu.clearing_at(flow, path.pc, register, constants)) is None:
            continue
        if start is None:  # It clears what a copy leaves over.
            if clearing.count_in is not None:
                note_copy_into(path, oop)
            continue
        path.state.learn(_MET_LOOP, oop.bits)
        count = Value(t.constant(1)) if clearing.count_in is None else path.get(clearing.count_in)
        end = t.plus(t.binary("bvmul", count.bits, t.constant(clearing.size)), start)
        if end.value is not None:
            note_written(path, oop, start, t.signed(end.value, 64))
        elif oop.unfilled and start <= oop.unfilled.start and not count.taint:
            if _reaches_the_end(path, oop, end):
                path.state.refine(oop.bits, unfilled=None)
            elif end.variables.isdisjoint(oop.unfilled.length.variables) and _has_copy(flow):
                note_copy_into(path, oop)  # There is nothing to copy, and a join has hidden how the count was made.


def _has_copy(flow: Flow) -> bool:
    operands = (operand for each in flow.instructions.values() for operand in each.operands or ())
    targets = (flow.nmethod.call_targets.get(operand.value) for operand in operands if isinstance(operand, Imm))
    return any(target and target.routine in COPIES for target in targets)


def _reaches_the_end(path: Path, array: Value, offset: Term) -> bool:
    klass = path.axioms.klasses.named(array.type)
    assert array.unfilled
    length = array.unfilled.length
    if klass is None or (offset.value is not None and length.value is None):
        return False
    is_negative = t.less(length, t.constant(0, 32), sign=True)  # No such array is ever made.
    goal = t.any_of(is_negative, t.negation(t.less(offset, _end_of(path, klass, length), sign=True)))
    return entails(path.state.assumptions, goal, thorough=True)


def _end_of(path: Path, klass: Klass, length: Term) -> Term:
    return t.plus(t.binary("bvmul", t.extend(length), t.constant(path.nmethod.oop_size)), klass.size)


def require_initialized(path: Path, oop: Value, how: str) -> None:
    if oop.unset or oop.unfilled:
        first = oop.unfilled.start if oop.unfilled else min(oop.unset)
        violation = Violation(f"a new object with a slot that was never written {how}", f"offset {first:#x}")
        is_empty = t.is_zero(oop.unfilled.length) if oop.unfilled else t.FALSE
        doubt = _NOT_UNDERSTOOD if (_MET_LOOP, oop.bits) in path.state.facts else None
        path.require(Rule.BAD_OOP_AT_SAFEPOINT, t.any_of(t.is_zero(oop.bits), is_empty), violation, oop.origin, doubt)
