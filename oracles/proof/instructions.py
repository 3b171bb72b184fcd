"""The instruction table, for all but jumps and calls. An instruction that is not here makes a proof unknown."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from ...model.nmethod.decode import Imm, Instruction, Mem, Operand, Reg
from ...model.nmethod.locations import R15, RAX, RCX, RDI, RDX, RSP
from ..rules import Rule
from . import semantics
from . import terms as t
from .axioms import DISARMED, FRESH
from .heap import heap_access, load, store
from .operands import move_stack_pointer, read, write
from .path import OOP_RULES, Path, Unsupported
from .state import FLAGS, MOVABLE, Kind, Taint, Value, junk
from .terms import Term
from .values import address_of, cut, cut_vectors, data, displaced, spread_junk, untyped, whole

Sized = Reg | Mem
_TOP_OF_STACK = Mem(8, RSP, None, 1, 0)
_FLOATING = re.compile(r"v?((add|sub|mul|div|min|max|sqrt)s[sd]|cvtt?s[isd]2s[isd]|(and|xor)p[sd]|pxorq?)")


_VECTOR_ARITHMETIC = (
    *("vpaddd", "vpsubd", "vpmulld", "vpand", "vpandd", "vpor", "vpord", "vpxor", "vpxord"),
    *("vpbroadcastd", "vpshufd", "vextracti128", "vextracti64x4"),
)


def _comparands(operand: Sized, *values: Value) -> list[Term]:
    """Two narrow oops are equal exactly if what they decode to is."""
    are_narrow = all(value.kind is Kind.NARROW or value.is_null for value in values)
    return [value.bits if are_narrow else _bits(value, operand) for value in values]


def _bits(value: Value, operand: Sized) -> Term:
    return t.low(value.bits, 8 * min(operand.size, 8))


def decide(path: Path, name: str) -> tuple[Term, Value]:
    """Whether the condition holds, and the flags that say so."""
    flags = path.get(FLAGS)
    if flags.compared:
        path.axioms.compared(path, *flags.compared, None)
    return semantics.condition(flags.bits, name), flags


def _move(path: Path, target: Sized, source: Operand) -> None:
    immediate = path.nmethod.oop_immediates.get(path.pc)
    if immediate:
        what = "an immediate oop is executed before the entry barrier"
        path.require(Rule.ENTRY_BARRIER, path.holds(DISARMED, t.ZERO), what)
        value = path.state.values.setdefault(
            f"oop {immediate.name}", Value(t.variable(), Kind.OOP, immediate.type, path.pc)
        )
        path.axioms.made(path.state, value)
    else:
        value = read(path, source)
    write(path, target, value)


def _move_absolute(path: Path, target: Reg, source: Operand) -> None:
    nmethod = path.nmethod
    # A dump shows one relocation per four bytes, so this may be an oop whose relocation is hidden.
    is_target = isinstance(source, Imm) and source.value in nmethod.call_targets
    if nmethod.tables_complete or is_target or path.pc in nmethod.oop_immediates:
        _move(path, target, source)
    else:
        write(path, target, untyped(path))


def _move_scalar(size: int, path: Path, target: Sized, *sources: Sized) -> None:
    if len(sources) != 1 or not any(isinstance(operand, Reg) for operand in (target, *sources)):
        raise Unsupported("a string move or a merging move")
    value, is_restored = (
        read(path, sources[0]._replace(size=size)),
        isinstance(sources[0], Mem) and sources[0].base == RSP,
    )
    write(path, target._replace(size=size), cut(path, value, size) if size == 8 or is_restored else value)


def _extend(sign: bool, path: Path, target: Reg, source: Sized) -> None:
    value = read(path, source)
    write(path, target, data(t.extend(_bits(value, source), 8 * target.size, sign=sign), value))


def _lea(path: Path, target: Reg, source: Mem) -> None:
    write(path, target, address_of(path, source))


def _push(path: Path, source: Operand) -> None:
    value = read(path, source)
    move_stack_pointer(path, -8)
    write(path, _TOP_OF_STACK, value)


def _pop(path: Path, target: Operand) -> None:
    value = read(path, _TOP_OF_STACK)
    move_stack_pointer(path, 8)
    write(path, target, value)


def _update(name: str, path: Path, target: Sized, *others: Operand) -> None:
    if target == Reg(RSP, 8) and name in ("add", "sub") and isinstance(others[0], Imm):
        amount = t.signed(others[0].value & (1 << 64) - 1, 64)
        move_stack_pointer(path, amount if name == "add" else -amount)
        path.state.values[FLAGS] = Value(t.variable())
        return
    if name == "imul" and not others:
        _double_width(path, target)
        return
    sources = others if len(others) == 2 or name in semantics.COUNTING else (target, *others)
    zeroes = name in ("xor", "sub") and target == others[0]
    values = [Value(t.ZERO) if zeroes else read(path, source) for source in sources]
    compute = semantics.UPDATING.get(name) or semantics.COUNTING[name]
    result, flags = compute(*(_bits(value, target) for value in values))
    recoded = _recoded(path, name, values, result) if target.size == 8 else None
    if flags is not None:
        has_real_bits = recoded and Kind.NARROW not in (recoded.kind, values[0].kind)
        path.state.values[FLAGS] = Value(flags) if has_real_bits else data(flags, *values)
    if recoded:
        write(path, target, recoded)
        return
    moves_pointer = name in ("add", "inc", "dec") or (name == "sub" and values[1].kind is Kind.DATA)
    write(path, target, displaced(result, *values) if moves_pointer and target.size == 8 else data(result, *values))


def _recoded(path: Path, name: str, values: list[Value], result: Term) -> Value | None:
    """What an instruction makes of an oop, if it is one that compresses, decodes, or does a barrier's work."""
    kinds = {value.kind for value in values}
    if Kind.JUNK in kinds or kinds.isdisjoint(MOVABLE):
        return None
    recoding = {("shr", Kind.OOP): Kind.NARROW, ("shl", Kind.NARROW): Kind.OOP}.get((name, values[0].kind))
    if recoding and values[1].bits.value == path.nmethod.narrow_shift != 0:
        return values[0]._replace(kind=recoding)
    return path.axioms.compute(path, name, values, result)


def _compare(name: str, path: Path, left: Sized, right: Operand) -> None:
    values = [read(path, left), read(path, right)]
    if path.pc == path.nmethod.entry_guard and isinstance(right, Imm):
        values[1] = Value(t.extend(path.axioms.guard_immediate))
    bits = semantics.COMPARING[name](*_comparands(left, *values))[1] or t.ZERO
    for value, other in (values, values[::-1]):
        if value.kind in (Kind.OOP, Kind.NARROW) and (other.is_null or (name == "test" and other.bits is value.bits)):
            path.axioms.null_tested(path, value)
            break
    path.state.values[FLAGS] = _tested(path, bits, *values) if name == "test" else _compared(path, bits, *values)


def _tested(path: Path, flags: Term, left: Value, right: Value) -> Value:
    is_harmless = path.axioms.tests_barrier(path, left, right) or left.bits is right.bits
    return (spread_junk if is_harmless else data)(flags, left, right)


def _compared(path: Path, flags: Term, left: Value, right: Value) -> Value:
    kinds, pointees = {left.kind, right.kind}, (left.pointee, right.pointee)
    if kinds == {Kind.NARROW} or (Kind.OOP in kinds and kinds <= {Kind.OOP, Kind.UNTYPED}):
        return Value(flags, compared=(left._replace(kind=Kind.OOP), right._replace(kind=Kind.OOP)))
    # Null, another pointer into the same object, and the end of the allocation buffer need no barrier.
    allocates = any(
        value.kind is Kind.DERIVED and path.holds(FRESH, value.pointee.bits) is t.TRUE for value in (left, right)
    )
    is_harmless = left.is_null or right.is_null or pointees[0].bits is pointees[1].bits or allocates
    return (spread_junk if is_harmless else data)(flags, left, right)


def _exchange(path: Path, first: Sized, second: Sized) -> None:
    was_first, was_second = read(path, first), read(path, second)
    write(path, first, was_second)
    write(path, second, was_first._replace(source=None) if isinstance(first, Mem) else was_first)


def _exchange_add(path: Path, slot: Sized, addend: Reg) -> None:
    old = read(path, slot)
    _update("add", path, slot, addend)
    write(path, addend, data(old.bits, old))


def _compare_exchange(path: Path, slot: Operand, source: Reg) -> None:
    if not isinstance(slot, Mem) or slot.base in (RSP, R15):
        raise Unsupported("a CAS outside the heap")
    access, expected, new = heap_access(path, slot), read(path, Reg(RAX, slot.size)), read(path, source)
    path.use(expected, "is what a CAS expects")
    found = load(path, slot, access)
    if found.kind is Kind.UNTYPED and access and Kind.OOP in (expected.kind, new.kind):
        found = found._replace(kind=Kind.OOP)
    flags = semantics.COMPARING["cmp"](*_comparands(slot, expected, found))[1] or t.ZERO
    if access and found.kind is Kind.COLOURED:
        path.axioms.compared(path, expected, found, access.address)
    elif access and expected.kind is found.kind in (Kind.OOP, Kind.NARROW):
        path.axioms.compared(path, expected._replace(kind=Kind.OOP), found._replace(kind=Kind.OOP), access.address)
    store(path, access, new, expected, semantics.condition(flags, "e"))
    path.state.values[FLAGS], path.cas_succeeds = Value(flags), semantics.condition(flags, "e")
    # A narrower CAS that succeeds leaves the top of rax alone, but the code reads only the narrow part.
    write(path, Reg(RAX, slot.size), found)


def _set(name: str, path: Path, target: Sized) -> None:
    holds, flags = decide(path, name)
    write(path, target, data(t.choice(holds, t.constant(1, 8), t.constant(0, 8)), flags))


def _conditional_move(name: str, path: Path, target: Reg, source: Operand) -> None:
    holds, flags = decide(path, name)
    arms = read(path, source), read(path, target)
    bits = t.choice(holds, _bits(arms[0], target), _bits(arms[1], target))
    kinds = {arm.kind for arm in arms if not arm.is_null}
    result = spread_junk(bits, flags, *arms)
    if result.kind is Kind.JUNK and kinds != {Kind.JUNK}:
        result = junk(Taint.UNSURE | Taint.UNHEALED)
    elif kinds and kinds <= {Kind.OOP, Kind.UNTYPED}:
        types = {arm.type for arm in arms if not arm.is_null}
        kind = Kind.OOP if Kind.OOP in kinds else Kind.UNTYPED
        result = Value(bits, kind, types.pop() if len(types) == 1 else None, path.pc)
        for predicate in path.axioms.phi_predicates:
            path.state.learn(predicate, bits, t.choice(holds, *(path.holds(predicate, arm.bits) for arm in arms)))
    elif not kinds <= {Kind.DATA, Kind.UNTYPED, Kind.JUNK}:
        result = junk(Taint.UNSURE | Taint.UNHEALED)
    write(path, target, result)


def _double_width(path: Path, operand: Sized, *high: Reg) -> None:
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


def _floating(name: str, path: Path, target: Reg, *others: Operand) -> None:
    """Only which values flow into the result matters."""
    unary = "cvt" in name or "sqrt" in name
    sources = others[-1:] if unary else others if len(others) == 2 else (target, *others)
    if "xor" in name and sources[0] == sources[1]:
        write(path, target, Value(t.ZERO))
    else:
        write(path, target, data(t.unmodelled(), *(read(path, source) for source in sources)))


def _compare_floating(path: Path, left: Operand, right: Operand) -> None:
    path.state.values[FLAGS] = data(t.variable(), read(path, left), read(path, right))


def _move_vector(path: Path, target: Sized, source: Sized) -> None:
    """Unless the nmethod states its vectors' width, upper lanes are not followed: they may hold oops, or be lost."""
    if not path.nmethod.vector_size and (isinstance(target, Mem) or isinstance(source, Mem)):
        path.findings.unchecked.update((*OOP_RULES, Rule.CLOBBERED_REGISTER))
    write(path, target, cut(path, read(path, source), target.size))


def _compute_vector(name: str, path: Path, target: Sized, *sources: Operand) -> None:
    zeroes = "xor" in name and sources[0] == sources[1]
    inputs = (whole(read(path, source), source.size) for source in sources if not isinstance(source, Imm))
    write(path, target, Value(t.ZERO) if zeroes else data(t.unmodelled(), *inputs))


def _fill(path: Path, target: Mem, source: Reg) -> None:
    path.use(read(path, Reg(RCX, 8)), "is a count")
    path.findings.unchecked.update(OOP_RULES)
    write(path, target, read(path, source))
    for register in (RDI, RCX):
        path.state.values[register] = Value(t.variable())


def _nothing(path: Path, *operands: Operand) -> None: ...


_TABLE: dict[str, Callable[..., None]] = {
    **{"mov": _move, "movabs": _move_absolute, "lea": _lea, "push": _push, "pop": _pop},
    **{"movzx": partial(_extend, False), "movsx": partial(_extend, True), "movsxd": partial(_extend, True)},
    **{"xchg": _exchange, "xadd": _exchange_add, "cmpxchg": _compare_exchange},
    **{"mul": _double_width, "div": _divide, "idiv": _divide},
    **{"cdq": partial(_spread_sign, 4), "cqo": partial(_spread_sign, 8)},
    **{"rep stosq": _fill, "rep stosb": _fill},
    **{name: partial(_update, name) for name in (*semantics.UPDATING, *semantics.COUNTING)},
    **{name: partial(_compare, name) for name in semantics.COMPARING},
    **{f"set{name}": partial(_set, name) for name in semantics.CONDITIONS},
    **{f"cmov{name}": partial(_conditional_move, name) for name in semantics.CONDITIONS},
    **{v + name: partial(_move_scalar, 8) for v in ("", "v") for name in ("movq", "movsd")},
    **{v + name: partial(_move_scalar, 4) for v in ("", "v") for name in ("movd", "movss")},
    **{v + name: _compare_floating for v in ("", "v") for name in ("ucomisd", "ucomiss")},
    **{v + name: _move_vector for v in ("", "v") for name in ("movaps", "movapd", "movdqu", "movdqa", "movups")},
    **dict.fromkeys(("vmovdqu32", "vmovdqu64"), _move_vector),
    **{name: partial(_compute_vector, name) for name in _VECTOR_ARITHMETIC},
    "vzeroupper": lambda path: cut_vectors(path, 16),
    **dict.fromkeys(("nop", "pause", "prefetchw", "prefetchnta", "prefetcht0"), _nothing),
}


def _patched_immediate(path: Path, instruction: Instruction) -> Term | None:
    nmethod = path.nmethod
    for address in nmethod.barrier_relocations.keys() & range(instruction.pc, instruction.end):
        (format_, size), (target, immediate) = (
            nmethod.barrier_relocations[address],
            (None, None, *(instruction.operands or ()))[-2:],
        )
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
    meaning = _TABLE.get(name) or (partial(_floating, name) if _FLOATING.fullmatch(name) else None)
    if meaning is None or operands is None:
        raise Unsupported(f"no meaning for this form of '{name}' in the table")
    path.patched = _patched_immediate(path, instruction) if path.nmethod.barrier_relocations else None
    if instruction.text.startswith("lock"):
        path.axioms.fence(path)
    meaning(path, *operands)
    path.patched = None
