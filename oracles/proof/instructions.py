"""The instruction table, for all but jumps and calls. An instruction that is not here makes a proof unknown."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...model.nmethod.decode import Imm, Instruction, Mem, Operand, Reg
from ...model.nmethod.locations import RAX, RBP, RCX, RDI, RDX, RSP
from ..rules import Rule
from . import semantics
from . import terms as t
from .axioms import DISARMED
from .comparisons import Sized, bits_of, compare, compare_exchange, conditional_move, set_byte
from .heap import heap_access, load, store
from .operands import move_stack_pointer, read, write, write_stack
from .packing import packing_step
from .path import Path, Unsupported
from .state import FLAGS, MOVABLE, OF_MONITORS, Kind, Metadata, Taint, Value, junk
from .terms import Term
from .values import POINTERS, address_of, computed, data, displaced, recoded, spread_junk, untyped
from .vector_instructions import vector_meaning

_TOP_OF_STACK = Mem(8, RSP, None, 1, 0)
_STACK_POINTER = "rsp"  # the note on a copy of it
_LOW_TO_HIGH = ("and", "or", "xor", "add", "sub")  # no byte of the result depends on a higher one
_HEAP_START = 1 << 24  # no heap lies lower


def _move(path: Path, target: Sized, source: Operand) -> None:
    value = read(path, source)
    if source == Reg(RSP, 8):
        value = value._replace(metadata=Metadata(value.bits, _STACK_POINTER, path.state.rsp))
    write(path, target, value)


def _push_flags(path: Path) -> None:
    """C2 edits the flags of a floating-point comparison on the stack. What they meant is forgotten."""
    flags = path.get(FLAGS)
    move_stack_pointer(path, -8)
    write(path, _TOP_OF_STACK, junk(Taint.UNSURE) if flags.compared else data(t.variable(), flags))


def _pop_flags(path: Path) -> None:
    path.state.values[FLAGS] = data(t.variable(), read(path, _TOP_OF_STACK))
    move_stack_pointer(path, 8)


def _leave(path: Path) -> None:
    frame = path.get(RBP).metadata
    if frame is None or (frame.of, frame.type) != (path.get(RBP).bits, _STACK_POINTER):
        raise Unsupported("rsp gets a computed value")
    move_stack_pointer(path, frame.offset - path.state.rsp)
    _pop(path, Reg(RBP, 8))


def _move_absolute(path: Path, target: Reg, source: Operand) -> None:
    """A dump shows one relocation per four bytes, so an oop's may be hidden."""
    is_hidden = path.pc in path.nmethod.hidden_relocations and isinstance(source, Imm) and source.value >= _HEAP_START
    write(path, target, untyped(path) if is_hidden else read(path, source))


def _extend(sign: bool, path: Path, target: Reg, source: Sized) -> None:
    value = read(path, source)
    write(path, target, computed(path, t.extend(bits_of(value, source), 8 * target.size, sign=sign), value))


def _lea(path: Path, target: Reg, source: Mem) -> None:
    address = address_of(path, source)
    if target.size == 4 and address.kind in (Kind.DATA, Kind.UNTYPED):
        address = address._replace(bits=t.extend(t.low_sum(address.bits, 32)))
    if source.base == RSP and source.register_index is None and path.nmethod.by_c2:
        address = address._replace(metadata=OF_MONITORS)
    write(path, target, address)


def _push(path: Path, source: Operand) -> None:
    value = read(path, source)
    move_stack_pointer(path, -8)
    write_stack(path, path.state.rsp, 8, value, is_in_frame=not path.nmethod.by_c2)


def _pop(path: Path, target: Operand) -> None:
    value = read(path, _TOP_OF_STACK)
    move_stack_pointer(path, 8)
    write(path, target, value)


def _update(name: str, path: Path, target: Sized, *others: Operand) -> None:
    # A frame that may have grown for the fields of value objects holds its own size.
    if target == Reg(RSP, 8) and name in ("add", "sub") and (number := read(path, others[0]).bits.value) is not None:
        amount = t.signed(number, 64)
        move_stack_pointer(path, amount if name == "add" else -amount)
        path.state.values[FLAGS] = Value(t.variable())
        return
    if isinstance(target, Mem) and target.base == RSP and (name, *others) == ("add", Imm(0)):  # a fence
        path.state.values[FLAGS] = junk(Taint.CLOBBERED, path.pc)
        return
    if name == "imul" and not others:
        _double_width(path, target)
        return
    sources = others if len(others) == 2 or name in semantics.COUNTING else (target, *others)
    zeroes = name in ("xor", "sub") and target == others[0]
    values = [Value(t.ZERO) if zeroes else read(path, source) for source in sources]
    compute = semantics.UPDATING.get(name) or semantics.COUNTING[name]
    result, flags = compute(*(bits_of(value, target) for value in values))
    if oop := _encoded_again(name, values) or _compression_step(path, name, values) if target.size == 8 else None:
        path.state.values[FLAGS] = _flags_of_compression(path, name, oop)
        return write(path, target, oop)
    if target.size == 8 and (word := packing_step(path, name, values)):
        if flags is not None:
            path.state.values[FLAGS] = junk(Taint.UNSURE)
        return write(path, target, word)
    is_plain = Kind.JUNK in (kinds := {value.kind for value in values}) or (kinds == {Kind.DATA} and not values[0].of)
    barriers = None if is_plain or target.size != 8 else path.axioms.compute(path, name, values, result)
    is_distance = kinds <= {*POINTERS} and values[0].pointee.bits is values[-1].pointee.bits and name == "sub"
    if flags is not None:
        outcome = Value(flags) if barriers or is_distance else computed(path, flags, *values)
        path.state.values[FLAGS] = outcome._replace(kind=Kind.DATA) if outcome.kind is Kind.UNTYPED else outcome
    if barriers:
        write(path, target, barriers._replace(needs=data(result, *(v._replace(kind=Kind.DATA) for v in values)).needs))
    elif name in _LOW_TO_HIGH and (clean := min(value.clean_bytes if value.taint else 8 for value in values)) % 8:
        write(path, target, data(result, *values)._replace(bits=t.extend(result), clean_bytes=clean))
    elif is_distance:
        write(path, target, spread_junk(result, *values))
    elif target.size == 8 and (name in ("add", "inc", "dec") or (name == "sub" and values[1].kind not in MOVABLE)):
        write(path, target, displaced(result, *values))
    else:
        write(path, target, _shifted(path, name, values, computed(path, result, *values)))


def _encoded_again(name: str, values: list[Value]) -> Value | None:
    """A stub may decode a loaded word of no known type in place, and then restore it."""
    value, narrow = values[0], values[0].twin
    if name == "shr" and narrow and value.bits is t.binary("bvshl", narrow, values[-1].bits):
        return value._replace(bits=narrow, kind=Kind.NARROW if value.kind is Kind.OOP else value.kind, twin=None)
    return None


def _compression_step(path: Path, name: str, values: list[Value]) -> Value | None:
    """A step of compressing an oop or of decoding one. Its bits stay those of the oop."""
    nmethod, number = path.nmethod, values[-1].bits.value
    middle = Kind.UNBASED if nmethod.heap_base else Kind.OOP
    steps = {}
    if number == nmethod.narrow_shift != 0:
        steps = {("shl", Kind.NARROW): middle, ("shr", middle): Kind.NARROW}
    elif number == nmethod.heap_base != 0:
        steps = {("add", Kind.UNBASED): Kind.OOP, ("sub", Kind.OOP): Kind.UNBASED}
        steps |= {("add", Kind.UNTYPED): Kind.OOP, ("sub", Kind.UNTYPED): Kind.UNBASED}
    kind = steps.get((name, values[0].kind)) if number else None
    return kind and values[0]._replace(kind=kind)


def _flags_of_compression(path: Path, name: str, oop: Value) -> Value:
    """With a heap base, decoding skips it if the shift leaves zero."""
    if name == "shl" and path.nmethod.heap_base:
        return Value(semantics.COMPARING["test"](oop.bits, oop.bits)[1] or t.ZERO)
    return data(t.variable(), oop)


def _shifted(path: Path, name: str, values: list[Value], result: Value) -> Value:
    """A klass is still one when it is decoded, and so is an oop that we do not know for one."""
    value = values[0]
    if name == "shl" and value.kind is Kind.NARROW and result.taint == Taint.UNSURE and values[1].bits.value:
        return Value(
            t.binary("bvshl", value.bits, values[1].bits), Kind.ADDRESS, origin=value.origin
        )  # decoded wrongly
    if name not in ("shl", "shr") or result.taint:
        return result
    if value.kind is Kind.UNTYPED and path.patched:
        return untyped(path)
    if value.kind is Kind.UNTYPED and values[1].bits.value == path.nmethod.narrow_shift != 0:
        return recoded(path, value, result.bits)
    return result._replace(metadata=value.metadata)


def _with_carry(name: str, path: Path, target: Sized, *others: Operand) -> None:
    sources = () if name == "sbb" and others == (target,) else (target, *others)
    _opaque(path, target, *(read(path, source) for source in sources), path.get(FLAGS))


def _double_shift(path: Path, target: Sized, *others: Operand) -> None:
    _opaque(path, target, *(read(path, source) for source in (target, *others)))


def _checksum(path: Path, target: Sized, source: Operand) -> None:
    write(path, target, data(t.unmodelled(), read(path, target), read(path, source)))


def _opaque(path: Path, target: Sized, *inputs: Value) -> None:
    path.state.values[FLAGS] = data(t.variable(), *inputs)
    write(path, target, data(t.unmodelled(), *inputs))


def _test_bit(path: Path, left: Sized, right: Operand) -> None:
    path.state.values[FLAGS] = data(t.variable(), read(path, left), read(path, right))


def _exchange(path: Path, first: Sized, second: Sized) -> None:
    if isinstance(first, Mem) and address_of(path, first).kind in POINTERS:
        access, new = heap_access(path, first), read(path, second)
        old = load(path, first, access)
        store(path, access and access._replace(previous=old), new)
        return write(path, second, old._replace(source=None))
    was_first, was_second = read(path, first), read(path, second)
    write(path, first, was_second)
    write(path, second, was_first)


def _exchange_add(path: Path, slot: Sized, addend: Reg) -> None:
    old = read(path, slot)
    _update("add", path, slot, addend)
    write(path, addend, data(old.bits, old))


def _double_width(path: Path, operand: Sized, *high: Reg) -> None:
    if operand.size == 1:
        raise Unsupported("a byte is multiplied or divided")
    inputs = [read(path, source) for source in (operand, Reg(RAX, operand.size), *high)]
    if high:
        path.use(data(t.ZERO, *inputs), "is in a division, which may fault")
    for register in (RAX, RDX):
        write(path, Reg(register, operand.size), data(t.unmodelled(), *inputs))
    path.state.values[FLAGS] = data(t.variable(), *inputs)


def _divide(path: Path, divisor: Sized) -> None:
    _double_width(path, divisor, Reg(RDX, divisor.size))


def _spread_sign(size: int, path: Path) -> None:
    value, width = read(path, Reg(RAX, size)), 8 * size
    write(path, Reg(RDX, size), data(t.binary("bvashr", t.low(value.bits, width), t.constant(width - 1, width)), value))


def _repeat(path: Path, *operands: Sized) -> None:
    """`rep stos` or `repne scas`, as the access of any one element."""
    path.use(count := read(path, Reg(RCX, 8)), "is a count")
    start = path.get(RDI)
    path.state.values[RDI] = displaced(t.binary("bvadd", start.bits, t.variable()), start)
    path.state.values[RCX] = data(t.unmodelled(), count)
    if isinstance(operands[0], Mem):
        _move(path, *operands)
    else:
        path.state.values[FLAGS] = data(t.variable(), *(read(path, operand) for operand in operands))


def _nothing(path: Path, *operands: Operand) -> None: ...


_TABLE: dict[str, Callable[..., None]] = {
    **{"mov": _move, "movabs": _move_absolute, "lea": _lea, "push": _push, "pop": _pop, "leave": _leave},
    **{"pushfq": _push_flags, "popfq": _pop_flags},
    **{"movzx": partial(_extend, False), "movsx": partial(_extend, True), "movsxd": partial(_extend, True)},
    "cdqe": lambda path: _extend(True, path, Reg(RAX, 8), Reg(RAX, 4)),
    **{"xchg": _exchange, "xadd": _exchange_add, "cmpxchg": compare_exchange},
    **{"mul": _double_width, "div": _divide, "idiv": _divide},
    **{"cdq": partial(_spread_sign, 4), "cqo": partial(_spread_sign, 8)},
    **dict.fromkeys(("rep stosq", "rep stosb", "repne scasq", "repne scasd"), _repeat),
    **{name: partial(_with_carry, name) for name in ("adc", "sbb", "rcl", "rcr")},
    **{"shld": _double_shift, "shrd": _double_shift, "crc32": _checksum, "bt": _test_bit},
    **{name: partial(_update, name) for name in (*semantics.UPDATING, *semantics.COUNTING)},
    **{name: partial(compare, name) for name in semantics.COMPARING},
    **{f"set{name}": partial(set_byte, name) for name in semantics.CONDITIONS},
    **{f"cmov{name}": partial(conditional_move, name) for name in semantics.CONDITIONS},
    **dict.fromkeys(("nop", "pause", "prefetchw", "prefetchnta", "prefetcht0", "prefetcht2", "lfence"), _nothing),
}


def has_meaning(name: str) -> bool:
    return name in _TABLE or vector_meaning(name) is not None


def _patched_immediate(path: Path, instruction: Instruction) -> Term | None:
    nmethod = path.nmethod
    for address in range(instruction.pc, instruction.end):
        if address not in nmethod.barrier_relocations:
            continue
        format_, size = nmethod.barrier_relocations[address]
        target, immediate = (None, None, *(instruction.operands or ()))[-2:]
        width = size if size == 1 or (isinstance(target, Mem | Reg) and target.size == 2) else 4
        encoded = int.from_bytes(nmethod.code[address - nmethod.base : instruction.end - nmethod.base], "little")
        if address != instruction.end - width or immediate != Imm(encoded) or encoded >> 8 * size:
            path.require(Rule.ENTRY_BARRIER, t.FALSE, "a barrier's relocation misses its immediate, which goes stale")
            raise Unsupported("an instruction is patched outside its immediate")
        path.require(Rule.ENTRY_BARRIER, path.holds(DISARMED, t.ZERO), "a barrier comes before the entry barrier")
        return path.axioms.barrier_immediate(path.state, format_)
    return None


def execute(path: Path, instruction: Instruction) -> None:
    name, operands = instruction.mnemonic, instruction.operands
    meaning = _TABLE.get(name) or vector_meaning(name)
    if meaning is None or operands is None:
        raise Unsupported(f"no meaning for this form of '{name}' in the table")
    path.end, path.mask = instruction.end, instruction.mask
    path.is_load = name == "mov" and isinstance(operands[1], Mem)
    path.patched = _patched_immediate(path, instruction) if path.nmethod.barrier_relocations else None
    if instruction.text.startswith("lock"):
        path.axioms.fence(path)
    meaning(path, *operands)
    path.patched, path.is_load = None, False
