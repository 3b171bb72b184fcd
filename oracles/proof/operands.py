"""Reading and writing operands: registers, the frame and the thread here, and the heap through `heap`."""

from __future__ import annotations

from ...model.nmethod import PRIMITIVES
from ...model.nmethod.decode import Imm, Mem, Operand, Reg
from ...model.nmethod.locations import R15, RSP, XMM0
from . import terms as t
from .heap import heap_access, load, store
from .path import OOP_RULES, Path, Unsupported
from .state import UNDEFINED, Kind, Taint, Value, junk
from .values import address_of, data, displaced, narrowed, new_object, untyped, whole

_SLOT_SIZES = (4, 8, 16, 32, 64)
RED_ZONE = 128  # C2 keeps a register just below rsp while it copies a slot


def read(path: Path, operand: Operand) -> Value:
    """Zero-extended. Of a vector, only the low 64 bits."""
    if isinstance(operand, Reg):
        if operand.number in (RSP, R15):
            return Value(t.variable())
        return narrowed(path.get(operand.number), operand.size)
    if isinstance(operand, Imm):
        return Value(path.patched or t.constant(operand.value))
    if operand.base == RSP:
        return _read_stack(path, _stack_offset(path, operand), operand.size)
    if operand.base == R15:
        return narrowed(_read_thread(path, _thread_offset(operand), operand.size), operand.size)
    kind = Kind.DATA if operand.base is None else path.get(operand.base).kind
    if kind is Kind.OSR_BUFFER:
        return _read_osr_buffer(path, operand)
    if kind is Kind.ADDRESS and operand.size == 1:
        path.use(address := address_of(path, operand), "is used as an address")
        path.axioms.read_table(path, address, byte := t.variable(8))
        return Value(t.extend(byte))
    return load(path, operand, heap_access(path, operand))


def _read_osr_buffer(path: Path, memory: Mem) -> Value:
    for local, offset in path.nmethod.osr_scope.located() if path.nmethod.osr_scope else ():
        if memory.displacement == offset and memory.register_index is None:
            return narrowed(path.fresh(local.type, local.type in PRIMITIVES), memory.size)
    raise Unsupported("the OSR buffer is read where it has no local")


def write(path: Path, operand: Operand, value: Value) -> None:
    if isinstance(operand, Reg):
        _write_register(path, operand, value)
    elif isinstance(operand, Imm):
        raise Unsupported("an instruction writes to an immediate")
    elif operand.base == RSP:
        _write_stack(path, _stack_offset(path, operand), operand.size, value)
    elif operand.base == R15:
        _write_thread(path, _thread_offset(operand), value)
    else:
        address = address_of(path, operand)
        if address.kind is Kind.QUEUE_POINTER and operand.size == 8:
            path.axioms.write_queue(path, address, value)
        elif address.kind is Kind.ADDRESS and operand.size == 1:
            path.use(value, "is stored")
            path.axioms.write_table(path, address, narrowed(value, 1))
        else:
            store(path, heap_access(path, operand), whole(narrowed(value, operand.size), operand.size))


def _write_register(path: Path, register: Reg, value: Value) -> None:
    if register.number in (RSP, R15):
        raise Unsupported("rsp or r15 gets a computed value")
    value = narrowed(value, register.size)
    if register.size < 4 and register.number < XMM0 and value.kind is not Kind.JUNK:
        old = path.get(register.number)
        upper = t.binary("bvand", old.bits, t.constant(-1 << 8 * register.size))
        value = data(t.binary("bvor", upper, value.bits), old)
        if value.kind is Kind.JUNK:
            value = value._replace(bits=t.variable(), clean_bytes=register.size)
    path.state.values[register.number] = value


def _stack_offset(path: Path, memory: Mem) -> int:
    if memory.register_index is not None:
        raise Unsupported("the stack is indexed")
    return path.state.rsp + memory.displacement


def _read_stack(path: Path, offset: int, size: int) -> Value:
    values = path.state.values
    for held in _SLOT_SIZES:
        if held >= size and (offset, held) in values:
            return narrowed(values[offset, held], size)
    return junk(Taint.UNSURE) if _overlapping(path, offset, size) or offset >= 0 else UNDEFINED


def _overlapping(path: Path, offset: int, size: int) -> list[tuple[int, int]]:
    slots = (place for place in path.state.values if isinstance(place, tuple))
    return [(start, held) for start, held in slots if start < offset + size and offset < start + held]


def _write_stack(path: Path, offset: int, size: int, value: Value) -> None:
    if offset < 8 and offset + size > 0:
        raise Unsupported("the return address is overwritten")
    if offset < path.state.rsp - RED_ZONE:
        return  # a stack bang
    value = narrowed(value, size)
    path.spill(value)
    if (offset, size) not in path.state.values:
        for place in _overlapping(path, offset, size):
            del path.state.values[place]
    path.state.values[offset, size] = value


def move_stack_pointer(path: Path, amount: int) -> None:
    state = path.state
    state.rsp += amount
    if amount > 0:
        for place in _overlapping(path, state.rsp - amount, amount):
            del state.values[place]


def lose_red_zone(path: Path) -> None:
    for place in _overlapping(path, path.state.rsp - 2 * RED_ZONE, 2 * RED_ZONE):
        del path.state.values[place]


def _thread_offset(memory: Mem) -> int:
    if memory.register_index is not None:
        raise Unsupported("the thread is indexed")
    return memory.displacement


def _read_thread(path: Path, offset: int, size: int) -> Value:
    thread, axioms = path.nmethod.thread, path.axioms
    if offset == thread.entry_guard and path.pc == path.nmethod.entry_guard:
        return Value(t.extend(axioms.guard_word))
    if offset == thread.polling_page:
        return Value(t.variable(), Kind.POLLING_PAGE)
    if offset == thread.tlab_top:
        oop = new_object(path, None)
        return displaced(t.plus(oop.bits, -axioms.object_prefix), oop)
    if size < 8 or offset in (thread.tlab_end, thread.polling_word):
        return axioms.read_thread(path, offset, size) or Value(t.variable())
    return axioms.read_thread(path, offset, size) or untyped(path)


def _write_thread(path: Path, offset: int, value: Value) -> None:
    path.use(value, "is written to the thread")
    thread = path.nmethod.thread
    if offset in (thread.tlab_top, thread.saved_pc) or path.axioms.write_thread(path, offset, value):
        return
    protected = (thread.entry_guard, thread.polling_page, *thread.gc.values())
    if any(field is not None and abs(field - offset) < 8 for field in protected):
        raise Unsupported("the collector's part of the thread is overwritten")
    path.findings.unchecked.update(OOP_RULES)
