"""The immediates of generational ZGC's barriers, which its entry barrier patches.

A dump may leave a relocation unnamed, or hide it behind a neighbour. But no value is right for two formats, so an
immediate's format shows in its value. One that lies where no relocation at all is printed is taken to have none.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

from ...model.nmethod import BarrierRelocation
from ...model.nmethod.decode import Imm, Instruction, Mem, Reg
from .printed import Printed

SHIFTS = (13, 14, 15, 16)
STORE_GOOD = frozenset(
    map(sum, product([1 << shift - 1 for shift in SHIFTS], (0x400, 0x800), (0x100, 0x200), (16, 32)))
)
STORE_BAD = frozenset(good ^ 0xFFF0 for good in STORE_GOOD)
_MARK_BAD = frozenset(bad & 0xFFC0 for bad in STORE_BAD)
_ITSELF_OR_NEIGHBOUR = ("barrier", "other", "poll", "oop", "metadata", "runtime_call")


def format_of(instruction: Instruction) -> str | None:
    """By its shape and value alone."""
    match instruction.mnemonic, instruction.operands:
        case "shl" | "shr", (Reg(_, 8), Imm(value)) if value in SHIFTS:
            return "load_shift"
        case ("or", (Reg(_, 8), Imm(value))) | ("mov", (Mem(8), Imm(value))) | ("cmp", (Mem(2), Imm(value))):
            return "store_good" if value in STORE_GOOD else None
        case "test", (Mem(4) | Reg(_, 4), Imm(value)):
            return "store_bad" if value in STORE_BAD else "mark_bad" if value in _MARK_BAD else None
    return None


def barrier_relocations(printed: Printed, instructions: Iterable[Instruction]) -> dict[int, BarrierRelocation]:
    """A shift is relocated at its start or its end, and the others at or just before their ends."""
    relocations = {}
    for instruction in instructions:
        format_ = format_of(instruction)
        is_shift = format_ == "load_shift"
        places = (instruction.pc if is_shift else instruction.end - 1, instruction.end)
        shown = [printed.relocation_at(place) for place in places] if format_ else []
        if format_ and any(name.startswith(_ITSELF_OR_NEIGHBOUR) for name in shown):
            width = 1 if is_shift else 2 if instruction.mnemonic == "cmp" else 4
            relocations[instruction.end - width] = BarrierRelocation(format_, min(width, 2))
    return relocations
