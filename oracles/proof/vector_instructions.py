"""Floating-point, vector and mask instructions. Only which values flow into a result matters, and how many lanes."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial

from ...model.nmethod.decode import Imm, Mem, Operand, Reg
from ...model.nmethod.locations import RAX, RCX, RDX, RSP, XMM_REGISTERS
from ..rules import Rule
from . import terms as t
from .operands import read, write
from .path import OOP_RULES, Path, Unsupported
from .state import FLAGS, Kind, Taint, Value, junk
from .values import cut, cut_vectors, data, whole

Sized = Reg | Mem
Meaning = Callable[..., None]


def _move_scalar(size: int, path: Path, target: Sized, *sources: Sized) -> None:
    source = sources[-1]
    if not any(isinstance(operand, Reg) for operand in (target, source)):
        raise Unsupported("a string move")
    value, is_restored = read(path, source._replace(size=size)), isinstance(source, Mem) and source.base == RSP
    is_cut = _is_spill(target) if path.nmethod.by_c2 else size == 8 or is_restored
    write(path, target._replace(size=size), cut(path, value, size) if is_cut else value)


def _is_spill(target: Sized) -> bool:
    return isinstance(target, Mem) and target.base == RSP


def _move_vector(path: Path, target: Sized, source: Sized) -> None:
    nmethod, value = path.nmethod, read(path, source)
    if not (nmethod.vector_size or nmethod.by_c2) and (isinstance(target, Mem) or isinstance(source, Mem)):
        path.findings.unchecked.update((*OOP_RULES, Rule.CLOBBERED_REGISTER))  # the upper lanes are not followed
    if path.mask is not None:
        masked = _combined(path, [value], target.size)
        # Whichever lanes it writes are zero. With AVX-512, C2 clears the tail of a new object so.
        only_clears = value.is_null and masked.kind is Kind.DATA and isinstance(target, Mem) and not _is_spill(target)
        value = value if only_clears else masked
    # C2 takes the low lanes of a vector with a narrower move.
    if nmethod.by_c2 and not _is_spill(target) and isinstance(source, Reg) and value.width > target.size:
        value = value._replace(width=target.size)
    write(path, target, value if nmethod.by_c2 and not _is_spill(target) else cut(path, value, target.size))


def _combined(path: Path, inputs: list[Value], size: int) -> Value:
    masks = [] if path.mask is None else [path.get(path.mask)]
    result = data(t.unmodelled(), *inputs, *masks)
    return result._replace(width=max(size, 8)) if result.kind is Kind.DATA else result


def _sources(name: str, target: Sized, others: tuple[Operand, ...]) -> list[Sized]:
    """The operands that it reads. An older encoding has only two, and then reads its destination too."""
    registers = [operand for operand in others if not isinstance(operand, Imm)]
    if _UNARY.fullmatch(name):
        return registers[-1:]
    return [target, *registers] if name[0] not in "vk" or _ACCUMULATING.fullmatch(name) else registers


def _constant_result(name: str, sources: list[Sized], others: tuple[Operand, ...]) -> Value | None:
    if len(sources) > 1 and len(set(sources)) == 1 and _SAME_SOURCES.search(name):
        return Value(t.unmodelled() if re.search("eq|xnor", name) else t.ZERO)
    return Value(t.unmodelled()) if "ternlog" in name and others[-1] in (Imm(0), Imm(0xFF)) else None


def _scalar(name: str, path: Path, target: Sized, *others: Operand) -> None:
    inputs = [read(path, source) for source in _sources(name, target, others)]
    write(path, target, _copied_zero(path, name, inputs) or _combined(path, inputs, 8))


def _copied_zero(path: Path, name: str, inputs: list[Value]) -> Value | None:
    """C2 may make the vector that clears a new array from a zero in a general register."""
    is_zero = path.mask is None and _COPYING.search(name) and all(value.is_null for value in inputs)
    return Value(t.ZERO) if is_zero else None


def _lanewise(name: str, path: Path, target: Sized, *others: Operand) -> None:
    """Lanes that were lost stay lost, and do no harm unless they are used."""
    sources = _sources(name, target, others)
    if constant := _constant_result(name, sources, others):
        return write(path, target, constant)
    inputs = [read(path, source) for source in sources]
    result, intact = _combined(path, inputs, target.size), min(value.intact for value in inputs)
    write(path, target, result._replace(intact=intact) if intact < target.size and not result.taint else result)


def _across_lanes(name: str, path: Path, target: Sized, *others: Operand) -> None:
    inputs = [_all_lanes(path, source) for source in _sources(name, target, others)]
    result = _copied_zero(path, name, inputs) or _combined(path, inputs, target.size)
    if result.taint and _PARTIAL.search(name):  # it may keep none of the lanes that are junk
        result = junk(Taint.UNSURE)
    write(path, target, result)


def _all_lanes(path: Path, source: Sized) -> Value:
    value = read(path, source)
    if path.nmethod.by_c2 and value.intact < source.size == 16:  # its vectors may be shorter than their registers
        path.findings.unchecked.add(Rule.CLOBBERED_REGISTER)
        return value
    return whole(value, source.size)


def _set_flags(name: str, path: Path, *operands: Sized) -> None:
    inputs = (read(path, operand) if "comis" in name else _all_lanes(path, operand) for operand in operands)
    path.state.values[FLAGS] = data(t.variable(), *inputs)


def _compare_strings(path: Path, left: Sized, right: Sized, _: Imm) -> None:
    inputs = [read(path, operand) for operand in (left, right, Reg(RAX, 4), Reg(RDX, 4))]
    path.state.values[FLAGS] = data(t.variable(), *inputs)
    write(path, Reg(RCX, 4), data(t.unmodelled(), *inputs))


def _zero_upper_lanes(path: Path) -> None:
    cut_vectors(path, 16, XMM_REGISTERS[:16] if path.nmethod.by_c2 else XMM_REGISTERS)


_UNARY = re.compile(
    r"v?(cvt.*|sqrt..|round..|rndscale..|pabs.|pmov.*|p?broadcast.*|pshuf(d|hw|lw)|mov[ds][dlh]?dup|pextr.|extract.*"
    r"|movmskp.|popcnt.|plzcnt.|pconflict.)|k(not|mov|shift[lr])."
)
_ACCUMULATING = re.compile(r"vfn?m(add|sub).*|vpternlog.|vpdp.*|vperm[it]2.*|vpmadd52.*|vpsh[lr]dv.")
_SAME_SOURCES = re.compile(r"xor|xnor|psub[bwdq]|pcmpeq|pcmpgt|andn")
_COPYING = re.compile(r"broadcast|punpck|insert[if]|movddup")
_PARTIAL = re.compile(r"insr|insert|blend|unpck|align|perm2|movlh|movhl")
_FAMILIES: tuple[tuple[str, Callable[[str], Meaning]], ...] = (
    (r"v?mov(q|sd|lpd)|kmovq", lambda _: partial(_move_scalar, 8)),
    (r"v?mov(d|ss)", lambda _: partial(_move_scalar, 4)),
    (r"v?mov([au]p[sd]|dq[au](8|16|32|64)?)", lambda _: _move_vector),
    (r"v?(u?comis[sd]|ptest|testp[sd])|k(or)?test.", lambda name: partial(_set_flags, name)),
    (r"v?pcmpestri", lambda _: _compare_strings),
    (r"vzeroupper", lambda _: _zero_upper_lanes),
    (
        r"v?((add|sub|mul|div|min|max|sqrt|round|rndscale|cmp\w*|fn?m(add|sub)\d+)s[sdh]|cvtt?(u?si|s[sdh])2(u?si|s[sdh])"
        r"|pbroadcast[bwdq]|broadcasts[sd]|movddup)|k(mov[bwd]|not.|shift[lr].|unpck..)",
        lambda name: partial(_scalar, name),
    ),
    (
        r"v?((add|sub|mul|div|min|max|sqrt|round|rndscale|andn?|x?or|cmp\w*|fn?m(add|sub)\d+)p[sdh]|cvt(dq2ps|tps2dq)"
        r"|p(add|sub|mull|mulh|muldq|muludq|andn?|x?or|min|max|abs|avg|sign|cmp(?!.str)|s[lr][la]v?[wdq]\b|ro[lr]|ternlog|madd"
        r"|opcnt|lzcnt|testn?m|sadbw|dp)\w*)|k(andn?|xn?or|or|add).",
        lambda name: partial(_lanewise, name),
    ),
    (
        r"v?(cvt\w+|p?(shuf|unpck|blend|perm|broadcast|extr|insr|insert|align)\w*|p(mov|hadd|hsub|ack)\w+"
        r"|ps[lr]ldq|h(add|sub)p.|mov(lhps|hlps|s[lh]dup|mskp.))",
        lambda name: partial(_across_lanes, name),
    ),
)


@cache
def vector_meaning(name: str) -> Meaning | None:
    return next((meaning(name) for pattern, meaning in _FAMILIES if re.fullmatch(pattern, name)), None)
