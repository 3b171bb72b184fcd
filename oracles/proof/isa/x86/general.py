"""Lifts the general-purpose instructions. One that is not in the table makes a proof unknown."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from .....model.isa.x86.registers import RAX, RBP, RCX, RDI, RDX, RSP
from .....model.nmethod.instructions import Imm, Mem, Operand, Reg
from ...core import operations as ops
from ...core.arithmetic import Condition, FlagTest, Operator
from ...core.operations import Operation, Sized

Operations = tuple[Operation, ...]

_TESTS = {
    ("e", "ne"): FlagTest.EQUAL,
    ("b", "ae"): FlagTest.BELOW,
    ("be", "a"): FlagTest.BELOW_OR_EQUAL,
    ("l", "ge"): FlagTest.LESS,
    ("le", "g"): FlagTest.LESS_OR_EQUAL,
    ("s", "ns"): FlagTest.NEGATIVE,
    ("o", "no"): FlagTest.OVERFLOW,
    ("p", "np"): FlagTest.EVEN_PARITY,
}
# By the suffix of a jump, a `set` or a `cmov`.
CONDITIONS = {name: Condition(test, name == names[1]) for names, test in _TESTS.items() for name in names}

_TOP_OF_STACK = Mem(8, RSP, None, 1, 0)
_SETTING_FLAGS = {
    "and": Operator.AND,
    "andn": Operator.AND_NOT,
    "or": Operator.OR,
    "bzhi": Operator.KEEP_LOW_BITS,
    "neg": Operator.NEGATE,
    "shl": Operator.SHIFT_LEFT,
    "shr": Operator.SHIFT_RIGHT,
    "sar": Operator.SHIFT_RIGHT_SIGNED,
    **dict.fromkeys(("rol", "ror", "bts", "btr"), Operator.UNMODELLED),
}
_KEEPING_FLAGS = {
    "not": Operator.INVERT,
    "shlx": Operator.SHIFT_LEFT,
    "shrx": Operator.SHIFT_RIGHT,
    "sarx": Operator.SHIFT_RIGHT_SIGNED,
    **dict.fromkeys(("rorx", "bswap", "pext", "pdep"), Operator.UNMODELLED),
}
_COUNTING = ("popcnt", "lzcnt", "tzcnt", "blsi", "blsr", "blsmsk", "bsf", "bsr")
_WITHOUT_EFFECT = ("nop", "pause", "prefetchw", "prefetchnta", "prefetcht0", "prefetcht2", "lfence", "sfence")
_FLUSHING = ("clwb", "clflush", "clflushopt")


def _update(operator: Operator, target: Sized, *others: Operand, sets_flags: bool = True) -> Operations:
    """Unless it has three operands, it reads its target too."""
    return (ops.Compute(operator, target, others if len(others) == 2 else (target, *others), sets_flags),)


def _add(target: Sized, source: Operand) -> Operations:
    if target == Reg(RSP, 8):
        return ops.AdjustStack(source, grows=False), ops.Opaque((), ())
    if isinstance(target, Mem) and target.base == RSP and source == Imm(0):  # With `lock`, this is HotSpot's fence.
        return (ops.DestroyFlags(),)
    return _update(Operator.ADD, target, source)


def _subtract(target: Sized, source: Operand) -> Operations:
    if target == Reg(RSP, 8):
        return ops.AdjustStack(source, grows=True), ops.Opaque((), ())
    return _zero_or_update(Operator.SUBTRACT, target, source)


def _zero_or_update(operator: Operator, target: Sized, source: Operand) -> Operations:
    return _update(operator, target, Imm(0), Imm(0)) if target == source else _update(operator, target, source)


def _signed_multiply(target: Sized, *others: Operand) -> Operations:
    return _update(Operator.MULTIPLY, target, *others) if others else _double_width(target)


def _double_width(operand: Sized, *, divides: bool = False) -> Operations:
    if operand.size == 1:
        return (ops.NotUnderstood("a byte is multiplied or divided"),)
    low, high = Reg(RAX, operand.size), Reg(RDX, operand.size)
    return (ops.Opaque((low, high), (operand, low, high) if divides else (operand, low), is_division=divides),)


def _spread_sign(size: int) -> Operations:
    return _update(Operator.SHIFT_RIGHT_SIGNED, Reg(RDX, size), Reg(RAX, size), Imm(8 * size - 1), sets_flags=False)


def _with_carry(target: Sized, *others: Operand) -> Operations:
    return (ops.Opaque((target,), (target, *others), reads_flags=True),)


def _subtract_with_borrow(target: Sized, source: Operand) -> Operations:
    return (ops.Opaque((target,), (), reads_flags=True),) if target == source else _with_carry(target, source)


def _repeat(first: Sized, second: Sized) -> Operations:
    element = ops.Move(first, second) if isinstance(first, Mem) else ops.Opaque((), (first, second))
    return ops.Advance(Reg(RDI, 8), Reg(RCX, 8)), element


def _compare_exchange(slot: Sized, new: Reg) -> Operations:
    return (ops.CompareExchange(slot, Reg(RAX, slot.size), new),)


def _one(make: Callable[..., Operation], *first: object, **named: object) -> Callable[..., Operations]:
    """For an instruction that is one operation, with the same operands in the same order."""
    return lambda *operands: (make(*first, *operands, **named),)


GENERAL_INSTRUCTIONS: Mapping[str, Callable[..., Operations]] = {
    **dict.fromkeys(("mov", "movabs"), _one(ops.Move)),
    "movzx": _one(ops.Extend, is_signed=False),
    **dict.fromkeys(("movsx", "movsxd"), _one(ops.Extend, is_signed=True)),
    "cdqe": _one(ops.Extend, Reg(RAX, 8), Reg(RAX, 4), is_signed=True),
    "lea": _one(ops.TakeAddress),
    "push": _one(ops.Push),
    "pop": _one(ops.Pop),
    "leave": lambda: (ops.RestoreStack(Reg(RBP, 8)), ops.Pop(Reg(RBP, 8))),
    "pushfq": lambda: (ops.AdjustStack(Imm(8), grows=True), ops.SaveFlags(_TOP_OF_STACK)),
    "popfq": lambda: (ops.Opaque((), (_TOP_OF_STACK,)), ops.AdjustStack(Imm(8), grows=False)),
    "add": _add,
    "sub": _subtract,
    "xor": partial(_zero_or_update, Operator.EXCLUSIVE_OR),
    "inc": lambda target: _update(Operator.STEP, target, Imm(1)),
    "dec": lambda target: _update(Operator.STEP, target, Imm(-1)),
    **{name: partial(_update, operator) for name, operator in _SETTING_FLAGS.items()},
    **{name: partial(_update, operator, sets_flags=False) for name, operator in _KEEPING_FLAGS.items()},
    **dict.fromkeys(_COUNTING, lambda target, source: (ops.Compute(Operator.UNMODELLED, target, (source,), True),)),
    "imul": _signed_multiply,
    "mul": _double_width,
    **dict.fromkeys(("div", "idiv"), partial(_double_width, divides=True)),
    "cdq": partial(_spread_sign, 4),
    "cqo": partial(_spread_sign, 8),
    **dict.fromkeys(("adc", "rcl", "rcr"), _with_carry),
    "sbb": _subtract_with_borrow,
    **dict.fromkeys(("shld", "shrd"), lambda *operands: (ops.Opaque(operands[:1], operands),)),
    "crc32": lambda *operands: (ops.Opaque(operands[:1], operands, sets_flags=False),),
    "bt": lambda *operands: (ops.Opaque((), operands),),
    "cmp": _one(ops.Compare, Operator.SUBTRACT),
    "test": _one(ops.Compare, Operator.AND),
    **{f"set{name}": _one(ops.SetIf, condition) for name, condition in CONDITIONS.items()},
    **{f"cmov{name}": _one(ops.MoveIf, condition) for name, condition in CONDITIONS.items()},
    "xchg": _one(ops.Exchange),
    "xadd": _one(ops.FetchAndAdd),
    "cmpxchg": _compare_exchange,
    **dict.fromkeys(("rep stosq", "rep stosb", "repne scasq", "repne scasd"), _repeat),
    **dict.fromkeys(_FLUSHING, lambda line: (ops.Opaque((), (line,), sets_flags=False),)),
    **dict.fromkeys(_WITHOUT_EFFECT, lambda *_: ()),
}
