"""Bytes to instructions, through capstone.

Only capstone's text is used: it is twenty times faster to get than its operand structures,
and its flags for which operands are read or written are wrong for several instructions.
"""

from __future__ import annotations

import re
from functools import lru_cache

import capstone

from ...nmethod.instructions import Imm, Instruction, Mem, Operand, Reg
from .registers import MASK_REGISTERS, REGISTER_NAMES, XMM0


def _registers() -> dict[str, Reg]:
    table = {f"k{index}": Reg(number, 8) for index, number in enumerate(MASK_REGISTERS)}
    for number, name in enumerate(REGISTER_NAMES):
        if number >= XMM0:
            forms = {name: 16, "y" + name[1:]: 32, "z" + name[1:]: 64}
        elif number >= 8:
            forms = {name: 8, name + "d": 4, name + "w": 2, name + "b": 1}
        else:
            forms = {name: 8, "e" + name[1:]: 4, name[1:]: 2, name[1:].rstrip("x") + "l": 1}
        table |= {form: Reg(number, size) for form, size in forms.items()}
    return table


_REGISTERS = _registers()
_SIZES = {None: 0, "byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32, "zmmword": 64}
_MEMORY = re.compile(r"(?:(\w+) ptr )?\[(.*)\]")
_NUMBER = re.compile(r"-?(0x[0-9a-f]+|\d+)")
_DECORATION = re.compile(r",? ?\{(\w[^}]*)\}")  # a mask, zeroing, a broadcast or a rounding mode
_DECODER = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)


def decode(code: bytes, base: int, starting: str = "") -> dict[int, Instruction]:
    """A linear sweep, which ends at the first bytes that are no instruction. `starting` filters by mnemonic."""
    instructions = {}
    for pc, size, mnemonic, text in _DECODER.disasm_lite(code, base):
        if not mnemonic.startswith(starting):
            continue
        plain, mask = text, None
        if "{" in text:
            plain = _DECORATION.sub("", text)
            mask = next((_REGISTERS[name].number for name in _DECORATION.findall(text) if name in _REGISTERS), None)
        operands = _operands(plain, pc + size if "rip" in text else 0)
        name = mnemonic.removeprefix("lock ")
        instructions[pc] = Instruction(pc, pc + size, name, operands, f"{mnemonic} {text}".rstrip(), mask)
    return instructions


def field_offsets(encoded: bytes) -> tuple[int, int, int]:
    """Where one instruction has its ModRM byte, its displacement and its immediate; 0 for each that it lacks."""
    detailed = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    detailed.detail = True
    instruction = next(detailed.disasm(encoded, 0))
    return instruction.modrm_offset, instruction.disp_offset, instruction.imm_offset


def instruction_starts(code: bytes, base: int, most: int) -> list[int]:
    return [decoded[0] for decoded in _DECODER.disasm_lite(code, base, most)]


@lru_cache(maxsize=1 << 14)
def _operands(text: str, rip: int) -> tuple[Operand, ...] | None:
    operands: list[Operand] = []
    for part in filter(None, text.split(", ")):
        if part in _REGISTERS:
            operands.append(_REGISTERS[part])
        elif _NUMBER.fullmatch(part):
            operands.append(Imm(int(part, 0)))
        elif memory := _memory(part, rip):
            operands.append(memory)
        else:
            return None
    return tuple(operands)


def _memory(text: str, rip: int) -> Mem | None:
    match = _MEMORY.fullmatch(text)
    if not match or match[1] not in _SIZES:
        return None
    base = index = None
    scale, displacement = 1, 0
    for term in match[2].replace(" - ", " + -").split(" + "):
        name, _, factor = term.partition("*")
        if _NUMBER.fullmatch(term):
            displacement += int(term, 0)
        elif name == "rip":
            displacement += rip
        elif name not in _REGISTERS or _REGISTERS[name].size < 8:  # A gather's index is a vector.
            return None
        elif factor or base is not None:
            index, scale = _REGISTERS[name].number, int(factor or 1)
        else:
            base = _REGISTERS[name].number
    return Mem(_SIZES[match[1]], base, index, scale, displacement)
