"""Learns, from a whole dump, what it does not state: thread offsets, call targets and the collector.

Offsets differ between builds, so they are voted on by the shapes of the instructions that use them.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from ..model.nmethod import CallTarget, Routine, ThreadLayout
from ..model.nmethod.decode import Imm, Instruction, Mem, Reg, decode
from ..model.nmethod.locations import R15, RSP
from .printed import CHUNK, Printed

# The first fragment that a routine's printed name contains decides.
_NAMES = {
    "UncommonTrapBlob": Routine.UNCOMMON_TRAP,
    "SafepointBlob": Routine.SAFEPOINT_BLOB,
    "rethrow": Routine.RETHROW,
    "new_instance": Routine.NEW_INSTANCE,
    "new_array": Routine.NEW_ARRAY,
    "oop_field_preloaded": Routine.BARRIER,
    "MacroAssembler::debug": Routine.ABORT,
}
_JAVA_CALLS = ("static_call", "virtual_call", "optimized virtual_call")
_BY_THREAD_FIELD = {
    "entry_guard": CallTarget("method_entry_barrier", Routine.ENTRY_BARRIER),
    "bad_mask": CallTarget("load_barrier_on_oop_field_preloaded", Routine.BARRIER),
}
_BARRIER_NAME = re.compile(r"(weak_)?load_barrier_on_(weak_|phantom_)?oop_field_preloaded")
_LONGEST_STUB = 120  # instructions up to its call


@dataclass(frozen=True, slots=True)
class Calibration:
    collector: str | None
    thread: ThreadLayout
    call_targets: dict[int, CallTarget]


def relocation_of(printed: Printed, pc: int) -> str:
    return printed.relocations.get(pc - (pc - printed.start) % CHUNK, "")


def calibrate(dump: Iterable[Printed]) -> Calibration:
    votes: defaultdict[str, Counter[int]] = defaultdict(Counter)
    named: dict[int, CallTarget] = {}
    by_shape: dict[int, CallTarget] = {}
    for printed in dump:
        code = list(decode(bytes(printed.code), printed.start).values())
        for index, instruction in enumerate(code):
            field = _thread_field(instruction, code[index + 1 : index + 2])
            if field:
                votes[field[0]][field[1]] += 1
                by_shape |= _slow_path(field[0], code, index)
            named |= _named_target(printed, instruction)
        _vote_on_polling_page(printed, code, votes["polling_page"])
    offsets = {name: tally.most_common(1)[0][0] for name, tally in votes.items() if tally}
    # Allocation reads one field, compares with a second, and writes the first.
    stored = votes["stored"] & votes["loaded"]
    offsets |= {"tlab_top": stored.most_common(1)[0][0]} if stored and "tlab_end" in offsets else {}
    gc = {name: offset for name, offset in offsets.items() if name == "bad_mask"}
    thread = ThreadLayout(gc=gc, **{name: at for name, at in offsets.items() if name not in ("stored", "loaded", *gc)})
    return Calibration("zgc-single" if gc else None, thread, by_shape | named)


def _thread_field(instruction: Instruction, following: list[Instruction]) -> tuple[str, int] | None:
    match instruction.mnemonic, instruction.operands:
        case "test", (Mem(8, base, None, _, offset), Reg()) if base == R15:
            return "bad_mask", offset
        case "cmp", (Mem(4, base, None, _, offset), Imm()) if base == R15 and instruction.end - instruction.pc == 8:
            return "entry_guard", offset
        case "cmp", (Reg(register, 8), Mem(8, base, None, _, offset)) if base == R15:
            return ("polling_word" if register == RSP else "tlab_end"), offset
        case "mov", (Mem(8, base, None, _, offset), Reg()) if base == R15:
            return ("saved_pc" if following and following[0].mnemonic == "jmp" else "stored"), offset
        case "mov", (Reg(), Mem(8, base, None, _, offset)) if base == R15:
            return "loaded", offset
    return None


def _slow_path(field: str, code: list[Instruction], index: int) -> dict[int, CallTarget]:
    """A stripped libjvm names no C++ routine, and no JDK before 25 names the entry barrier's stub."""
    target = _BY_THREAD_FIELD.get(field)
    if target is None or index + 2 >= len(code):
        return {}
    branch = code[index + 1]
    if branch.mnemonic == "jne":
        index = next((at for at, instruction in enumerate(code) if instruction.pc == branch.target), len(code))
    elif target.routine is not Routine.ENTRY_BARRIER:
        return {}
    stub = code[index : index + _LONGEST_STUB]
    for previous, call in pairwise(stub):
        if call.mnemonic == "call":
            address = call.target or _absolute(previous)
            return {address: target} if address else {}
    return {}


def _absolute(instruction: Instruction) -> int | None:
    match instruction.mnemonic, instruction.operands:
        case "movabs", (Reg(), Imm(value)):
            return value
    return None


def _named_target(printed: Printed, instruction: Instruction) -> dict[int, CallTarget]:
    relocation = relocation_of(printed, instruction.pc)
    address = instruction.target if instruction.mnemonic in ("call", "jmp") else _absolute(instruction)
    if not address or printed.start <= address < printed.end:
        return {}
    if relocation in _JAVA_CALLS and instruction.mnemonic == "call":
        return {address: CallTarget(relocation, Routine.JAVA)}
    for fragment, routine in _NAMES.items():
        if relocation.startswith("runtime_call") and fragment in relocation:
            barrier = _BARRIER_NAME.search(relocation)
            return {address: CallTarget(barrier[0] if barrier else routine.value, routine)}
    return {}


def _vote_on_polling_page(printed: Printed, code: list[Instruction], votes: Counter[int]) -> None:
    loaded: dict[int | None, int] = {}
    for instruction in code:
        match instruction.mnemonic, instruction.operands:
            case "mov", (Reg(register, 8), Mem(8, base, None, _, offset)) if base == R15:
                loaded[register] = offset
            case _, (Mem(_, base), _) if is_poll(printed, instruction) and base in loaded:
                votes[loaded[base]] += 1


def oop_map_chunk(printed: Printed, pc: int) -> int:
    """A map is printed with the chunk that ends at or after its pc."""
    return pc - 1 - (pc - 1 - printed.start) % CHUNK


def is_poll(printed: Printed, instruction: Instruction) -> bool:
    """By its shape, as a neighbour's relocation can hide a poll's own."""
    match instruction.mnemonic, instruction.operands:
        case "test", (Mem(4, _, None, _, 0), Reg(0, 4)):
            return oop_map_chunk(printed, instruction.pc) in printed.oop_maps
    return False
