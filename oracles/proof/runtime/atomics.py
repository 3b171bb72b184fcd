"""The operations that read a slot and write it in one go."""

from __future__ import annotations

from ....model.nmethod import OBJECT, PRIMITIVES
from ....model.nmethod.instructions import Mem
from ..core import operations as ops
from ..core.arithmetic import IS_EQUAL, Operator, compute, is_met
from ..core.axioms import Path
from ..core.state import FLAGS
from ..core.values import Kind, Value
from ..core.violations import Unsupported
from .comparisons import WHOLE_OOPS, comparands
from .computation import apply_operator
from .heap import heap_access, load, store
from .operands import read, write
from .provenance import POINTERS, address_of, data


def exchange(path: Path, operation: ops.Exchange) -> None:
    first, second = operation.first, operation.second
    if isinstance(first, Mem) and address_of(path, first).kind in POINTERS:
        access, new = heap_access(path, first), read(path, second)
        old = load(path, first, access)
        store(path, access and access._replace(previous=old), new)
        return write(path, second, old._replace(source=None))
    was_first, was_second = read(path, first), read(path, second)
    write(path, first, was_second)
    write(path, second, was_first)


def fetch_and_add(path: Path, operation: ops.FetchAndAdd) -> None:
    slot, register = operation.slot, operation.register
    old = read(path, slot)
    apply_operator(path, ops.Compute(Operator.ADD, slot, (slot, register), sets_flags=True))
    write(path, register, data(old.bits, old))


def compare_exchange(path: Path, operation: ops.CompareExchange) -> None:
    slot = operation.slot
    if not isinstance(slot, Mem) or _is_threads_own(path, slot):
        raise Unsupported("a CAS outside the heap")
    access, expected, new = heap_access(path, slot), read(path, operation.expected), read(path, operation.new)
    path.use(expected, "is what a CAS expects")
    if access and access.type is None and {expected.kind, new.kind} & {*WHOLE_OOPS, Kind.COLOURED}:
        access = access._replace(type=OBJECT)
    if (
        access
        and access.type not in (None, *PRIMITIVES)
        and expected.kind is Kind.UNTYPED
        and path.nmethod.has_all_types
    ):
        expected = path.promote(expected, Kind.NARROW if path.nmethod.needs_decoding(slot.size) else Kind.OOP)
    found = load(path, slot, access)
    _, flags = compute(Operator.SUBTRACT, *comparands(slot, expected, found))
    succeeds = is_met(IS_EQUAL, flags)
    if not (access and path.axioms.cas_is_own_work(path, access, expected, new, succeeds)):
        if access and found.kind is Kind.COLOURED:
            path.axioms.compared(path, expected, found, access.address)
        elif access and expected.kind is found.kind in WHOLE_OOPS:
            path.axioms.compared(path, expected._replace(kind=Kind.OOP), found._replace(kind=Kind.OOP), access.address)
        store(path, access, new, expected, succeeds)
    path.state.values[FLAGS], path.cas_succeeds = Value(flags), succeeds
    # A narrower CAS that succeeds may leave the top of the register alone, but the code reads only the narrow part.
    write(path, operation.expected, found)


def _is_threads_own(path: Path, slot: Mem) -> bool:
    return slot.base is not None and (slot.base == path.cpu.stack_pointer or path.get(slot.base).kind is Kind.THREAD)
