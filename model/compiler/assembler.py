"""Encodes the x86-64 instructions that the compiler uses. Operands are in Intel order."""

from __future__ import annotations

import struct
from functools import lru_cache

from ..isa.x86.registers import RBP, RSP

# (base, displacement, index, scale); scale 0 means no index.
Address = tuple[int, int, int, int]
Operand = int | Address


def at(base: int, displacement: int = 0) -> Address:
    return (base, displacement, 0, 0)


CONDITIONS = {
    **{"o": 0, "no": 1, "b": 2, "ae": 3, "e": 4, "ne": 5, "be": 6, "a": 7},
    **{"p": 10, "np": 11, "l": 12, "ge": 13, "le": 14, "g": 15},
}
NEGATED = {name: other for name, code in CONDITIONS.items() for other, c in CONDITIONS.items() if c == code ^ 1}

# name -> (prefix, opcode) of `name reg, reg/mem`. A store has its operands the other way round.
_REGISTER_FORMS = {
    **{"add": "|03", "or": "|0b", "and": "|23", "sub": "|2b", "xor": "|33", "cmp": "|3b"},
    **{"test": "|85", "xchg": "|87", "store": "|89", "mov": "|8b", "lea": "|8d", "movsxd": "|63"},
    **{"imul": "|0faf", "cmpxchg": "f0|0fb1", "movzxb": "|0fb6", "movq": "66|0f6e", "movaps": "|0f28"},
    **{"movsd": "f2|0f10", "storesd": "f2|0f11", "cvtsi2sd": "f2|0f2a", "cvttsd2si": "f2|0f2c"},
    **{"addsd": "f2|0f58", "mulsd": "f2|0f59", "subsd": "f2|0f5c", "divsd": "f2|0f5e"},
    **{"ucomisd": "66|0f2e", "xorps": "|0f57", "movq_from": "66|0f7e"},
    **{f"cmov{name}": f"|0f{0x40 + code:x}" for name, code in CONDITIONS.items()},
}
# name -> (opcode, extension, immediate bytes) of `name reg/mem[, immediate]`.
_EXTENDED_FORMS = {
    **{name: ("81", n, 4) for name, n in {"add": 0, "or": 1, "and": 4, "sub": 5, "xor": 6, "cmp": 7}.items()},
    **{"cmp32": ("81", 7, 4), "cmpw": ("81", 7, 2), "cmpb": ("80", 7, 1), "or32": ("81", 1, 4)},
    **{"test": ("f7", 0, 4), "testb": ("f6", 0, 1), "mov": ("c7", 0, 4), "movb": ("c6", 0, 1)},
    **{"shl": ("c1", 4, 1), "shr": ("c1", 5, 1), "sar": ("c1", 7, 1)},
    **{"neg": ("f7", 3, 0), "idiv": ("f7", 7, 0), "push": ("ff", 6, 0), "pop": ("8f", 0, 0)},
    "sete": ("0f94", 0, 0),
}
_PATCHABLE = ("cmp32", "cmpw", "or32")  # these keep their long immediates
_JUMPS: dict[str | None, bytes] = {name: bytes([0x0F, 0x80 | code, 0, 0, 0, 0]) for name, code in CONDITIONS.items()}
_JUMPS[None] = b"\xe9\0\0\0\0"
_VARIABLE_SHIFTS = {"shl": 1, "sar": 2, "shr": 3}


def encode_operands(register: int, operand: Operand, unit: int = 1) -> tuple[int, bytes]:
    """Returns the R, X and B bits for a prefix, and all from ModRM on. A one-byte displacement counts in `unit`s."""
    field, high = (register & 7) << 3, (register & 8) >> 1
    if isinstance(operand, int):
        return high | (operand & 8) >> 3, bytes([0xC0 | field | operand & 7])
    base, displacement, index, scale = operand
    if displacement == 0 and base & 7 != RBP:
        tail = b""
    elif displacement % unit == 0 and -128 <= displacement // unit < 128:
        field, tail = field | 0x40, (displacement // unit).to_bytes(1, "little", signed=True)
    else:
        field, tail = field | 0x80, displacement.to_bytes(4, "little", signed=True)
    high |= (base & 8) >> 3
    if scale:
        sib = scale.bit_length() - 1 << 6 | (index & 7) << 3 | base & 7
        return high | (index & 8) >> 2, bytes([field | RSP, sib]) + tail
    return high, bytes([field | RSP, 0x24] if base & 7 == RSP else [field | base & 7]) + tail


def _modrm(opcode: str, register: int, operand: Operand, wide: bool, force_rex: bool = False) -> bytes:
    high, tail = encode_operands(register, operand)
    rex = wide << 3 | high
    return (bytes([0x40 | rex]) if rex or force_rex else b"") + bytes.fromhex(opcode) + tail


@lru_cache(maxsize=1 << 15)
def encode(name: str, register: int, operand: Operand, wide: bool = True) -> bytes:
    prefix, opcode = _REGISTER_FORMS[name].split("|")
    return bytes.fromhex(prefix) + _modrm(opcode, register, operand, wide, name == "movzxb")


@lru_cache(maxsize=1 << 14)
def encode_immediate(name: str, operand: Operand, value: int = 0, wide: bool = True) -> bytes:
    opcode, extension, size = _EXTENDED_FORMS[name]
    if opcode == "81" and name not in _PATCHABLE and -128 <= value < 128:
        opcode, size = "83", 1
    immediate = value.to_bytes(size, "little", signed=True)
    is_byte_register = name in ("sete", "cmpb", "testb") and isinstance(operand, int)
    size_prefix = b"\x66" if name == "cmpw" else b""
    return size_prefix + _modrm(opcode, extension, operand, wide, is_byte_register) + immediate


class Label:
    position = -1


class Assembler:
    def __init__(self, base: int) -> None:
        self.base = base
        self.code = bytearray()
        self._jumps: list[tuple[int, Label]] = []

    @property
    def pc(self) -> int:
        return self.base + len(self.code)

    def raw(self, code: bytes) -> None:
        self.code += code

    def op(self, name: str, register: int, operand: Operand, wide: bool = True) -> None:
        self.code += encode(name, register, operand, wide)

    def immediate(self, name: str, operand: Operand, value: int = 0, wide: bool = True) -> None:
        self.code += encode_immediate(name, operand, value, wide)

    def movabs(self, register: int, value: int) -> None:
        self.raw(bytes([0x48 | register >> 3, 0xB8 | register & 7]) + (value % (1 << 64)).to_bytes(8, "little"))

    def shift_by(self, name: str, result: int, value: int, count: int, wide: bool) -> None:
        """Emits BMI2's shlx, shrx or sarx."""
        inverted = (~result & 8) << 4 | 0x40 | (~value & 8) << 2
        operation = wide << 7 | (~count & 15) << 3 | _VARIABLE_SHIFTS[name]
        self.raw(bytes([0xC4, inverted | 2, operation, 0xF7, 0xC0 | (result & 7) << 3 | value & 7]))

    def align(self, boundary: int) -> None:
        while self.pc % boundary:
            self.raw(b"\x90")

    def bind(self, label: Label) -> None:
        label.position = len(self.code)

    def jump(self, label: Label, condition: str | None = None) -> None:
        self.code += _JUMPS[condition]
        self._jumps.append((len(self.code), label))

    def call(self, address: int, *, tail: bool = False) -> None:
        self.raw((b"\xe9" if tail else b"\xe8") + (address - self.pc - 5).to_bytes(4, "little", signed=True))

    def finish(self) -> bytes:
        for end, label in self._jumps:
            assert label.position >= 0, "jump to an unbound label"
            struct.pack_into("<i", self.code, end - 4, label.position - end)
        return bytes(self.code)
