"""Encodes the instructions on vectors of ints. Operands are in Intel order, and sizes in bytes.

Sizes 16 and 32 use VEX, and 64 uses EVEX. Only vector registers 0 to 15 can be named, by number
or by Location. An instruction that writes a vector register clears it above what it writes.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from .assembler import Address, Operand, encode_operands

VZEROUPPER = b"\xc5\xf8\x77"

_66, _F3 = 1, 2
_0F, _0F38, _0F3A = 1, 2, 3
_LENGTHS = {16: 0, 32: 1, 64: 2}


class _Opcode(NamedTuple):
    prefix: int
    escape: int
    byte: int
    wide: bool = False  # EVEX.W; no VEX form here needs it


_LOAD, _STORE = _Opcode(_F3, _0F, 0x6F), _Opcode(_F3, _0F, 0x7F)
_FROM_GENERAL, _TO_GENERAL = _Opcode(_66, _0F, 0x6E), _Opcode(_66, _0F, 0x7E)
_BROADCAST, _SHUFFLE = _Opcode(_66, _0F38, 0x58), _Opcode(_66, _0F, 0x70)
_LANEWISE = {
    "+": _Opcode(_66, _0F, 0xFE),
    "-": _Opcode(_66, _0F, 0xFA),
    "*": _Opcode(_66, _0F38, 0x40),
    "&": _Opcode(_66, _0F, 0xDB),
    "|": _Opcode(_66, _0F, 0xEB),
    "^": _Opcode(_66, _0F, 0xEF),
}
_EXTRACT = {32: _Opcode(_66, _0F3A, 0x39), 64: _Opcode(_66, _0F3A, 0x3B, wide=True)}
_UPPER_LANES = {16: 0b11_10, 8: 0b01}  # two bits choose each lane, the lowest lane last


@lru_cache(maxsize=1 << 14)
def _encode(opcode: _Opcode, register: int, operand: Operand, size: int, left: int = 0) -> bytes:
    """Having no `left` is encoded like register 0."""
    high, tail = encode_operands(register, operand, 64 if size == 64 else 1)
    high_bits = (~high & 7) << 5
    left_and_prefix, length = (~left & 15) << 3 | opcode.prefix, _LENGTHS[size]
    if size == 64:
        head = [0x62, high_bits | 0x10 | opcode.escape, opcode.wide << 7 | left_and_prefix | 4, length << 5 | 8]
    elif opcode.escape == _0F and not high & 3:
        head = [0xC5, high_bits & 0x80 | left_and_prefix | length << 2]
    else:
        head = [0xC4, high_bits | opcode.escape, left_and_prefix | length << 2]
    return bytes([*head, opcode.byte]) + tail


def move(target: int, source: Operand, size: int) -> bytes:
    return _encode(_LOAD, target, source, size)


def store(source: int, address: Address, size: int) -> bytes:
    return _encode(_STORE, source, address, size)


def lanewise(op: str, target: int, left: int, right: Operand, size: int) -> bytes:
    return _encode(_LANEWISE[op], target, right, size, left)


def from_general(target: int, general: int) -> bytes:
    return _encode(_FROM_GENERAL, target, general, 16)


def to_general(general: int, source: int) -> bytes:
    return _encode(_TO_GENERAL, source, general, 16)


def broadcast(target: int, source: int, size: int) -> bytes:
    """Copies the source's lowest lane to every lane."""
    return _encode(_BROADCAST, target, source, size)


def upper_half(target: int, source: int, size: int) -> bytes:
    """Brings a value's upper half to the low end. For sizes 16 and 8, lane 0 fills the rest of the XMM register."""
    if size in _EXTRACT:
        return _encode(_EXTRACT[size], source, target, size) + b"\x01"
    return _encode(_SHUFFLE, target, source, 16) + bytes([_UPPER_LANES[size]])
