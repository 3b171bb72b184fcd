"""Reading and writing operands: registers, the frame, the thread and the heap."""

from __future__ import annotations

from ...model.nmethod import ELEMENTS_OFFSET, KLASS_OFFSET, LENGTH_OFFSET, PRIMITIVES, Klass
from ...model.nmethod.decode import Imm, Mem, Operand, Reg
from ...model.nmethod.locations import R15, RSP, XMM0, XMM_REGISTERS
from . import terms as t
from .axioms import FRESH, Access
from .path import OOP_RULES, Path, Unsupported
from .state import CLEAN, MOVABLE, UNDEFINED, Kind, Taint, Value, junk
from .terms import Term

POINTERS = (Kind.OOP, Kind.DERIVED)
_SLOT_SIZES = (4, 8, 16, 32, 64)
_LONGEST_ARRAY = 1 << 30
RED_ZONE = 128  # C2 keeps a register just below rsp while it copies a slot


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
            value = read(path, Reg(register, 8))
            scaled = t.binary("bvshl", value.bits, t.constant(scale.bit_length() - 1))
            bits = t.binary("bvadd", bits, scaled)
            parts.append(value if scale == 1 else data(scaled, value))
    return displaced(t.plus(bits, memory.displacement), *parts)


def _narrowed(value: Value, size: int) -> Value:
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


def read(path: Path, operand: Operand) -> Value:
    """Zero-extended. Of a vector, only the low 64 bits."""
    if isinstance(operand, Reg):
        if operand.number in (RSP, R15):
            return Value(t.variable())
        return _narrowed(path.get(operand.number), operand.size)
    if isinstance(operand, Imm):
        return Value(path.patched or t.constant(operand.value))
    if operand.base == RSP:
        return _read_stack(path, _stack_offset(path, operand), operand.size)
    if operand.base == R15:
        return _narrowed(_read_thread(path, _thread_offset(operand), operand.size), operand.size)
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
            return _narrowed(path.fresh(local.type, local.type in PRIMITIVES), memory.size)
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
            path.axioms.write_table(path, address, _narrowed(value, 1))
        else:
            store(path, heap_access(path, operand), whole(_narrowed(value, operand.size), operand.size))


def _write_register(path: Path, register: Reg, value: Value) -> None:
    if register.number in (RSP, R15):
        raise Unsupported("rsp or r15 gets a computed value")
    value = _narrowed(value, register.size)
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
            return _narrowed(values[offset, held], size)
    return junk(Taint.UNSURE) if _overlapping(path, offset, size) or offset >= 0 else UNDEFINED


def _overlapping(path: Path, offset: int, size: int) -> list[tuple[int, int]]:
    slots = (place for place in path.state.values if isinstance(place, tuple))
    return [(start, held) for start, held in slots if start < offset + size and offset < start + held]


def _write_stack(path: Path, offset: int, size: int, value: Value) -> None:
    if offset < 8 and offset + size > 0:
        raise Unsupported("the return address is overwritten")
    if offset < path.state.rsp - RED_ZONE:
        return  # a stack bang
    value = _narrowed(value, size)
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


def new_object(path: Path, type_: str | None) -> Value:
    oop = Value(t.variable(), Kind.OOP, type_, path.pc)
    path.axioms.made(path.state, oop)
    path.state.learn(FRESH, oop.bits)
    return oop


def untyped(path: Path) -> Value:
    """A word from outside the heap. If it is an oop, it is taken to need no barrier."""
    path.findings.unchecked.update(OOP_RULES)
    return path.fresh(None, primitive=False)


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
