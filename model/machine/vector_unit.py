"""Executes the vector instructions, which Unicorn refuses or miscomputes.

Unicorn runs scalar SSE code on the same registers, so their low 16 bytes stay there, and the
other 48 are kept here. The two never need to be reconciled: SSE leaves those 48 bytes alone,
and every instruction here replaces the whole of the register that it writes.
"""

from __future__ import annotations

import operator
import struct
from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache
from typing import Protocol

from ..isa.x86.registers import XMM0
from ..memory import WORD_MASK, poison
from ..nmethod.instructions import Imm, Instruction, Mem, Operand, Reg
from ..nmethod.locations import Location
from .allow_list import form_of, forms

_END = XMM0 + 16
_LANE, _XMM = (1 << 32) - 1, (1 << 128) - 1
_MASKS = {size: (1 << 8 * size) - 1 for size in (4, 8, 16, 32, 64)}
_ONES = _MASKS[64] // _LANE  # 1 in each lane
_SIGNS = _ONES << 31
_MAGNITUDES = _MASKS[64] ^ _SIGNS
_POISON = int.from_bytes(poison(48), "little")
# A register's two bits in VectorUnit._destroyed: for its bytes 16 to 31, and 32 to 63.
_MIDDLE, _TOP = 1, 1 << _END
_DESTROYED_ABOVE = {16: _MIDDLE | _TOP, 32: _TOP}


class ScalarCpu(Protocol):
    @property
    def registers(self) -> Sequence[int]:
        """Returns the general registers, by number."""

    def read_xmm(self, register: Location) -> int:
        """Reads all 128 bits of an XMM register."""

    def write(self, register: Location, value: int) -> None:
        """Writes a general register, or all 128 bits of an XMM register."""

    def load(self, address: int, size: int) -> bytes:
        """Raises on a fault."""

    def store(self, address: int, data: bytes) -> None:
        """Raises on a fault."""


class VectorUnit:
    """Vector registers 0 to 15, named by Location. A vector is one little-endian int."""

    def __init__(self, cpu: ScalarCpu) -> None:
        self.cpu = cpu
        self.reset()

    def reset(self) -> None:
        """Clears every register from byte 16 up, as vzeroupper does."""
        self._upper = [0] * _END
        # Every call destroys registers and few are read again, so the poison is put in on reading.
        self._destroyed = 0

    def execute(self, instruction: Instruction) -> None:
        """Leaves RIP to the caller. A fault changes nothing."""
        step = _translate(instruction.mnemonic, instruction.operands)
        if step is None:
            raise ValueError(f"the vector unit cannot execute `{instruction.text}`")
        step(self)

    def read(self, register: Location, size: int) -> int:
        value = self.cpu.read_xmm(register)
        if size > 16:
            upper, destroyed = self._upper[register], self._destroyed >> register
            if destroyed & _TOP:
                upper = _POISON if destroyed & _MIDDLE else _POISON & ~_XMM | upper & _XMM
            value |= upper << 128
        return value & _MASKS[size]

    def write(self, register: Location, value: int) -> None:
        """Replaces all 64 bytes."""
        self.cpu.write(register, value & _XMM)
        self._upper[register] = value >> 128
        self._destroyed &= ~((_MIDDLE | _TOP) << register)

    def destroy_above(self, size: int, registers: Iterable[Location]) -> None:
        """Poisons the bytes from `size` up. Ignores registers that are not ours; quickest with a frozenset."""
        self._destroyed |= _DESTROYED_ABOVE[size] * _bit_set(frozenset(registers))


def can_execute(instruction: Instruction) -> bool:
    return instruction.mask is None and _translate(instruction.mnemonic, instruction.operands) is not None


@lru_cache(maxsize=1 << 8)
def _bit_set(registers: frozenset[Location]) -> int:
    return sum(1 << register for register in registers if XMM0 <= register < _END)


# Sums and differences are taken without the lanes' sign bits, so that nothing carries between lanes.
def _add(left: int, right: int) -> int:
    return (left & _MAGNITUDES) + (right & _MAGNITUDES) ^ (left ^ right) & _SIGNS


def _subtract(left: int, right: int) -> int:
    return (left | _SIGNS) - (right & _MAGNITUDES) ^ ~(left ^ right) & _SIGNS


_LANES = struct.Struct("<16I")


def _multiply(left: int, right: int) -> int:
    lefts, rights = _LANES.unpack(left.to_bytes(64, "little")), _LANES.unpack(right.to_bytes(64, "little"))
    return int.from_bytes(_LANES.pack(*[a * b & _LANE for a, b in zip(lefts, rights, strict=True)]), "little")


def _shuffle(value: int, choices: int) -> int:
    return sum((value >> 32 * (choices >> 2 * lane & 3) & _LANE) << 32 * lane for lane in range(4))


_MOVES, _LANEWISE = "x#,x# x#,m# m#,x#", "x#,x#,x# x#,x#,m#"
# Mnemonic -> its forms, and its result from its sources. The target's size cuts the result short.
_INSTRUCTIONS: dict[str, tuple[Container[str], Callable[..., int]]] = {
    "vmovdqu": (forms(_MOVES, 128, 256), int),
    "vmovdqu32": (forms(_MOVES, 512), int),
    "vpaddd": (forms(_LANEWISE, 128, 256, 512), _add),
    "vpsubd": (forms(_LANEWISE, 128, 256, 512), _subtract),
    "vpmulld": (forms(_LANEWISE, 128, 256, 512), _multiply),
    "vpand": (forms(_LANEWISE, 128, 256), operator.and_),
    "vpor": (forms(_LANEWISE, 128, 256), operator.or_),
    "vpxor": (forms(_LANEWISE, 128, 256), operator.xor),
    "vpandd": (forms(_LANEWISE, 512), operator.and_),
    "vpord": (forms(_LANEWISE, 512), operator.or_),
    "vpxord": (forms(_LANEWISE, 512), operator.xor),
    "vmovd": ({"x128,r32", "r32,x128"}, lambda value: value & _LANE),
    "vpbroadcastd": (forms("x#,x128", 128, 256, 512), lambda value: (value & _LANE) * _ONES),
    "vextracti128": ({"x128,x256,i"}, lambda value, half: value >> 128 * (half & 1)),
    "vextracti64x4": ({"x256,x512,i"}, lambda value, half: value >> 256 * (half & 1)),
    "vpshufd": ({"x128,x128,i"}, _shuffle),
}


@lru_cache(maxsize=1 << 13)
def _translate(mnemonic: str, operands: tuple[Operand, ...] | None) -> Callable[[VectorUnit], None] | None:
    if mnemonic == "vzeroupper":
        return VectorUnit.reset
    if not operands or mnemonic not in _INSTRUCTIONS:
        return None
    known, compute = _INSTRUCTIONS[mnemonic]
    if form_of(operands) not in known:
        return None
    write, first, last = _writer(operands[0]), _reader(operands[1]), _reader(operands[-1])
    if len(operands) == 2:
        return lambda unit: write(unit, compute(first(unit)))
    return lambda unit: write(unit, compute(first(unit), last(unit)))


def _reader(operand: Operand) -> Callable[[VectorUnit], int]:
    if isinstance(operand, Imm):
        return lambda unit: operand.value
    if isinstance(operand, Mem):
        return lambda unit: int.from_bytes(unit.cpu.load(_address(operand, unit.cpu.registers), operand.size), "little")
    number, size = operand
    if number < XMM0:
        return lambda unit: unit.cpu.registers[number]
    return lambda unit: unit.read(number, size)


def _writer(operand: Operand) -> Callable[[VectorUnit, int], None]:
    assert isinstance(operand, Reg | Mem)
    size, mask = operand.size, _MASKS[operand.size]
    if isinstance(operand, Mem):
        return lambda unit, value: unit.cpu.store(
            _address(operand, unit.cpu.registers), (value & mask).to_bytes(size, "little")
        )
    number = operand.number
    if number < XMM0:
        return lambda unit, value: unit.cpu.write(number, value & mask)
    return lambda unit, value: unit.write(number, value & mask)


def _address(operand: Mem, registers: Sequence[int]) -> int:
    _, base, index, scale, displacement = operand
    assert base is not None
    return registers[base] + (0 if index is None else registers[index] * scale) + displacement & WORD_MASK
