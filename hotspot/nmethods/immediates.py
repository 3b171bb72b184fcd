"""Finds the numbers in C2's code that may be the program's data.

C2 folds constant strings and static final fields into its code. So a password from the environment can stand there,
a few letters to an instruction.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace

from ...model.isa.x86.decode import decode, field_offsets
from ...model.isa.x86.registers import R15, RSP
from ...model.nmethod import COMPACT_KLASS_SHIFT, NMethod
from ...model.nmethod.instructions import Imm, Instruction, Mem, Reg
from ..protocols.description import STRIP_LENGTH
from ..records.record import NMethodRecord

HIDDEN = "<hidden>"
_ON_DATA = ("mov", "movabs", "push", "cmp", "test", "add", "adc", "sub", "sbb", "imul", "and", "or", "xor")
SMALL = 0x20  # Smaller numbers are no text, and too few to be secrets.
_BEYOND_FIELDS = 1 << 12  # an offset
_FILLERS = range(0x21, 0x7F)
_LAST_NUMBER = re.compile(r"-?0x[0-9a-f]+(?=\]?$)")


def number_in(instruction: Instruction) -> int | None:
    """Returns its constant, if that could be data. Nothing but the instruction is needed to tell."""
    match instruction.mnemonic, instruction.operands:
        case "lea", (Reg(size=size), Mem(base=base, displacement=number)):
            is_sum = size < 8 or abs(number) >= _BEYOND_FIELDS
            if not is_sum or base == RSP or "rip" in instruction.text:
                return None
        case _, (Reg(number=register), Imm()) if register == RSP:
            return None
        case _, (Mem(base=base), Imm()) if base == R15:
            return None
        case "mov", (Mem(size=1 | 2), Imm(number)):  # a letter, even if it looks like a mask
            return number if number >= SMALL and number != 0xFF else None
        case mnemonic, (*_, Imm(number)) if mnemonic in _ON_DATA:
            number -= next((1 << bits for bits in (32, 64) if number >> bits - 1 == 1), 0)
        case _:
            return None
    is_mask = any((abs(number) + more).bit_count() == 1 for more in (0, 1))
    return None if abs(number) < SMALL or is_mask else number


def text_without_data(instruction: Instruction) -> str:
    return instruction.text if number_in(instruction) is None else _LAST_NUMBER.sub(HIDDEN, instruction.text)


def klass_numbers(instruction: Instruction) -> tuple[int, ...]:
    """Returns the numbers by which the instruction may name a class: alone, or in a compact header."""
    match instruction.operands:
        case (*_, Imm(number)):
            return number, (number % (1 << 64)) >> COMPACT_KLASS_SHIFT
    return ()


def data_instructions(nmethod: NMethod) -> list[Instruction]:
    """Lists those whose constant is not one that the JVM is known to have put there."""
    klasses = {number for each in nmethod.klasses.values() for number in (each.id, each.address, *each.aliases)} - {0}
    of_jvm = {*nmethod.call_targets, *nmethod.gc_constants.values(), nmethod.heap_base}

    def is_data(instruction: Instruction) -> bool:
        number, pc = number_in(instruction), instruction.pc
        if number is None or number in of_jvm or pc in nmethod.oop_immediates or pc == nmethod.entry_guard:
            return False
        is_strip = number % STRIP_LENGTH == 0 and nmethod.poll_budget % number == 0
        is_in_code = abs(number - nmethod.base) < len(nmethod.code) + _BEYOND_FIELDS
        is_patched = not nmethod.barrier_relocations.keys().isdisjoint(range(pc, instruction.end))
        return not (is_strip or is_in_code or is_patched) and klasses.isdisjoint(klass_numbers(instruction))

    return list(filter(is_data, decode(nmethod.code, nmethod.base).values()))


def overwritten(record: NMethodRecord, instructions: Iterable[Instruction]) -> NMethodRecord:
    """Each constant is replaced by a filler that depends only on its place."""
    code = bytearray(record.code)
    for instruction in instructions:
        start, end = instruction.pc - record.start, instruction.end - record.start
        _, displacement, immediate = field_offsets(record.code[start:end])
        field = start + (displacement if instruction.mnemonic == "lea" else immediate)
        code[field:end] = bytes([_FILLERS[start % len(_FILLERS)]]).ljust(end - field, b"\0")
    return replace(record, code=bytes(code))
