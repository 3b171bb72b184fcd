"""A decoded instruction and its operands, for any CPU."""

from __future__ import annotations

from typing import NamedTuple


class Reg(NamedTuple):
    number: int
    size: int  # bytes


class Imm(NamedTuple):
    value: int


class Mem(NamedTuple):
    size: int  # 0 if only its address is taken
    base: int | None  # None if absolute; one that is relative to the pc is made absolute
    register_index: int | None
    scale: int
    displacement: int


Operand = Reg | Imm | Mem


class Instruction(NamedTuple):
    pc: int
    end: int
    mnemonic: str  # without a prefix that makes it atomic
    operands: tuple[Operand, ...] | None  # None for a form that we cannot represent
    text: str
    mask: int | None = None  # the register that says which lanes are written

    @property
    def target(self) -> int | None:
        """Where a direct jump or call goes."""
        if self.operands and isinstance(self.operands[0], Imm):
            return self.operands[0].value
        return None
