"""The instructions that Unicorn may run.

Unicorn refuses some instructions and silently miscomputes others, such as most of VEX-128, and a
wrong result would be blamed on the compiler. So it gets only the forms listed here, which
tests/test_host_cpu.py compares with a real CPU. An Instruction does not show its encoding,
so two redundant ones get through, which Unicorn then refuses and our assembler never emits:
`test` with opcode extension 1, and `mov` of an immediate with an idle REX.R.
"""

from __future__ import annotations

from functools import lru_cache

from ..isa.x86.registers import XMM0
from ..nmethod.instructions import Imm, Instruction, Operand, Reg

_CONDITIONS = ("o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g")
_ANY_WIDTH = (8, 16, 32, 64)


def forms(patterns: str, *widths: int) -> frozenset[str]:
    """Returns operand lists as `form_of` writes them, with each width (by default 32 and 64) in place of "#"."""
    return frozenset(pattern.replace("#", str(width)) for pattern in patterns.split() for width in widths or (32, 64))


_NO_OPERANDS = frozenset([""])
_TO_REGISTER = forms("r#,r# r#,m#")

ALLOWED: dict[str, frozenset[str]] = {
    **dict.fromkeys(
        ("mov", "add", "sub", "and", "or", "xor", "cmp"), forms("r#,r# r#,m# m#,r# r#,i m#,i", *_ANY_WIDTH)
    ),
    "test": forms("r#,r# m#,r# r#,i m#,i", *_ANY_WIDTH),
    "movabs": forms("r64,i"),
    "movzx": forms("r#,r8 r#,m8 r#,r16 r#,m16"),
    "movsxd": forms("r64,r32 r64,m32"),
    "lea": forms("r#,m"),
    "xchg": forms("r#,r# m#,r#"),
    # A successful 32-bit cmpxchg wrongly clears the top of RAX. We use it for compressed oops,
    # where the top of RAX is always zero already.
    "cmpxchg": forms("m#,r#"),
    "neg": forms("r#"),  # on memory, `lock neg` sets the wrong flags
    "imul": _TO_REGISTER,
    "idiv": forms("r#"),
    **dict.fromkeys(("shl", "shr", "sar"), forms("r#,i m#,i")),
    **dict.fromkeys(("shlx", "shrx", "sarx"), forms("r#,r#,r#")),
    **{f"cmov{condition}": _TO_REGISTER for condition in _CONDITIONS},
    **{f"set{condition}": forms("r8 m8") for condition in _CONDITIONS},
    **{f"j{condition}": forms("i") for condition in _CONDITIONS},
    **dict.fromkeys(("jmp", "call"), forms("i")),
    **dict.fromkeys(("push", "pop"), forms("r64 m64")),
    **dict.fromkeys(("cdq", "cqo", "ret", "hlt", "int3"), _NO_OPERANDS),
    "nop": _NO_OPERANDS | forms("m16 m32"),
    "movq": forms("x128,r64 r64,x128"),
    "movsd": forms("x128,x128 x128,m64 m64,x128"),
    **dict.fromkeys(("movaps", "xorps", "pcmpeqd"), forms("x128,x128")),
    # Of two NaN operands Unicorn may pass on the wrong one. Outcomes treat all NaNs as one.
    **dict.fromkeys(("addsd", "subsd", "mulsd", "divsd", "ucomisd"), forms("x128,x128 x128,m64")),
    "cvtsi2sd": forms("x128,r#"),
    "cvttsd2si": forms("r#,x128"),
}


def runs_in_unicorn(instruction: Instruction) -> bool:
    return form_of(instruction.operands) in ALLOWED.get(instruction.mnemonic, ())


@lru_cache(maxsize=1 << 14)
def form_of(operands: tuple[Operand, ...] | None) -> str:
    """Describes the operands, as in "x128,m64". What has no name here, and so is on no list, is "?"."""
    return "?" if operands is None else ",".join(map(_kind, operands))


def _kind(operand: Operand) -> str:
    if isinstance(operand, Imm):
        return "i"
    if isinstance(operand, Reg):
        return "?" if operand.number >= XMM0 + 16 else f"{'r' if operand.number < XMM0 else 'x'}{8 * operand.size}"
    return "?" if operand.base is None else f"m{8 * operand.size or ''}"
