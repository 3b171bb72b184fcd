"""Lifts the floating-point, vector and mask instructions. They are many, so they are told apart by families of names.

Each function here takes the mnemonic, the mask register and the operands.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial

from .....model.isa.x86.registers import RAX, RCX, RDX, XMM0, XMM_REGISTERS
from .....model.nmethod.instructions import Imm, Mem, Operand, Reg
from ...core import operations as ops
from ...core.operations import Operation, Sized
from .clearing import lane_size_of

_UNARY = re.compile(
    r"v?(cvt.*|sqrt..|round..|rndscale..|pabs.|pmov.*|p?broadcast.*|pshuf(d|hw|lw)|mov[ds][dlh]?dup|pextr.|extract.*"
    r"|movmskp.|popcnt.|plzcnt.|pconflict.|p?compress.*|p?expand.*)|k(not|mov|shift[lr])."
)
_ACCUMULATING = re.compile(r"vfn?m(add|sub).*|vpternlog.|vpdp.*|vperm[it]2.*|vpmadd52.*|vpsh[lr]dv.")
_SAME_SOURCES = re.compile(r"xor|xnor|psub[bwdq]|pcmpeq|pcmpgt|andn")
_COPYING = re.compile(r"broadcast|punpck|insert[if]|movddup")
_MASK_SIZES = {"b": 1, "w": 2, "d": 4}
_PARTIAL = re.compile(r"insr|insert|blend|unpck|align|perm2|movlh|movhl|compress|expand|maskmov")


def _move_scalar(size: int, name: str, mask: int | None, target: Sized, *sources: Sized) -> Operation:
    source = sources[-1]
    if isinstance(target, Mem) and isinstance(source, Mem):
        return ops.NotUnderstood("a string move")
    return ops.MoveScalar(target._replace(size=size), source._replace(size=size))


def _move_vector(name: str, mask: int | None, target: Sized, source: Sized) -> Operation:
    return ops.MoveVector(target, source, mask, lane_size_of(name))


def _move_mask(name: str, mask: int | None, target: Sized, source: Sized) -> Operation:
    """A mask that is made from a number keeps its bits, as it may say how much of a new object is cleared."""
    if isinstance(target, Reg) and isinstance(source, Reg) and source.number < XMM0:
        return ops.Extend(target, source._replace(size=_MASK_SIZES[name[-1]]), is_signed=False)
    return _scalar(name, mask, target, source)


def _gather_or_scatter(name: str, mask: int | None, target: Sized, source: Sized, *masks: Sized) -> Operation:
    """It accesses any elements from its base on. Before AVX-512, the mask is a vector."""
    if isinstance(target, Mem):
        return ops.MoveVector(target, source, mask)
    return ops.ComputeVector(ops.Lanes.SOME, target, (source, *masks), mask)


def _sources(name: str, target: Sized, others: tuple[Operand, ...]) -> tuple[Sized, ...]:
    """Returns the operands that it reads. An older encoding has only two, and then reads its target too."""
    registers = tuple(operand for operand in others if not isinstance(operand, Imm))
    if _UNARY.fullmatch(name):
        return registers[-1:]
    return (target, *registers) if name[0] not in "vk" or _ACCUMULATING.fullmatch(name) else registers


def _scalar(name: str, mask: int | None, target: Sized, *others: Operand) -> Operation:
    sources = _sources(name, target, others)
    return ops.ComputeVector(ops.Lanes.LOWEST, target, sources, mask, bool(_COPYING.search(name)))


def _lanewise(name: str, mask: int | None, target: Sized, *others: Operand) -> Operation:
    sources = _sources(name, target, others)
    if mask is None and len(sources) > 1 and len(set(sources)) == 1 and _SAME_SOURCES.search(name):
        return ops.FillVector(target, is_zero=not re.search("eq|xnor", name), keeps_upper_lanes=name[0] not in "vk")
    if mask is None and "ternlog" in name and others[-1] in (Imm(0), Imm(0xFF)):
        return ops.FillVector(target, is_zero=False)
    return ops.ComputeVector(ops.Lanes.SAME, target, sources, mask)


def _across_lanes(name: str, mask: int | None, target: Sized, *others: Operand) -> Operation:
    lanes = ops.Lanes.SOME if _PARTIAL.search(name) else ops.Lanes.ALL
    return ops.ComputeVector(lanes, target, _sources(name, target, others), mask, bool(_COPYING.search(name)))


def _compare(name: str, mask: int | None, *operands: Sized) -> Operation:
    return ops.CompareVectors(ops.Lanes.LOWEST if "comis" in name else ops.Lanes.ALL, operands)


def _compare_strings(name: str, mask: int | None, left: Sized, right: Sized, mode: Imm) -> Operation:
    return ops.Opaque((Reg(RCX, 4),), (left, right, Reg(RAX, 4), Reg(RDX, 4)))


def _zero_upper_lanes(name: str, mask: int | None) -> Operation:
    return ops.CutVectors(XMM_REGISTERS[:16], 16)


_FAMILIES: tuple[tuple[str, Callable[..., Operation]], ...] = (
    (r"v?mov(q|sd|lpd)|kmovq", partial(_move_scalar, 8)),
    (r"kmov[bwd]", _move_mask),
    (r"vp?(gather|scatter)[dq](d|q|p[sd])", _gather_or_scatter),
    (r"v?mov(d|ss)", partial(_move_scalar, 4)),
    (r"v?mov([au]p[sd]|dq[au](8|16|32|64)?)", _move_vector),
    (r"v?(u?comis[sd]|ptest|testp[sd])|k(or)?test.", _compare),
    (r"v?pcmpestri", _compare_strings),
    (r"vzeroupper", _zero_upper_lanes),
    (
        r"v?((add|sub|mul|div|min|max|sqrt|round|rndscale|cmp\w*|fn?m(add|sub)\d+)s[sdh]|cvtt?(u?si|s[sdh])2(u?si|s[sdh])"
        r"|fpclasss[sd]|pbroadcast[bwdq]|broadcasts[sd]|movddup)|k(not.|shift[lr].|unpck..)",
        _scalar,
    ),
    (
        r"v?((add|sub|mul|div|min|max|sqrt|round|rndscale|andn?|x?or|cmp\w*|fn?m(add|sub)\d+)p[sdh]|cvt(dq2ps|tps2dq)|blendvp."
        r"|p(add|sub|mull|mulh|muldq|muludq|andn?|x?or|min|max|abs|avg|sign|cmp(?!.str)|s[lr][la]v?[wdq]\b|ro[lr]|ternlog|madd"
        r"|opcnt|lzcnt|testn?m|sadbw|dp)\w*|gf2p8\w+)|k(andn?|xn?or|or|add).",
        _lanewise,
    ),
    (
        r"v?(cvt\w+|p?(shuf|unpck|blend|perm|broadcast|extr|insr|insert|align|compress|expand|conflict|multishift|maskmov)\w*|p(mov|hadd|hsub|ack)\w+"
        r"|ps[lr]ldq|h(add|sub)p.|mov(lhps|hlps|s[lh]dup|mskp.))",
        _across_lanes,
    ),
)


@cache
def vector_family(name: str) -> Callable[..., Operation] | None:
    return next((lift for pattern, lift in _FAMILIES if re.fullmatch(pattern, name)), None)
