"""A printed nmethod as an NMethod."""

from __future__ import annotations

from ..model.ir.syntax import TextError
from ..model.nmethod import NMethod, OopImmediate
from ..model.nmethod.decode import Imm, Instruction, Mem, Reg, decode
from ..model.nmethod.locations import R15, RBP, RSP
from .calibration import Calibration, is_poll, oop_map_chunk, relocation_of
from .printed import Printed

# LoopStripMiningIter times LoopMaxUnroll, doubled for loops whose strip would overflow an int.
DEFAULT_POLL_BUDGET = 2 * 1000 * 16
_PROLOGUE = 12  # instructions, at most


def to_nmethod(printed: Printed, calibration: Calibration, poll_budget: int = DEFAULT_POLL_BUDGET) -> NMethod:
    instructions = decode(bytes(printed.code), printed.start)
    entry = printed.start if printed.entry is None else printed.entry
    if printed.is_osr and entry in instructions and instructions[entry].mnemonic in ("call", "int3"):
        entry = instructions[entry].end  # the ordinary entry of an OSR nmethod is a breakpoint
    body = [instruction for pc, instruction in instructions.items() if pc >= entry]
    polls = {instruction.pc: instruction.end for instruction in body if is_poll(printed, instruction)}
    returns = [instruction.end for instruction in body if instruction.mnemonic == "call"]
    chunks = {pc: oop_map_chunk(printed, pc) for pc in (*polls, *returns)}
    if lost := printed.oop_maps.keys() - chunks.values():
        raise TextError(printed.line, f"the oop map at {min(lost):#x} in {printed.name} belongs to no call or poll")
    return NMethod(
        name=printed.name,
        collector=calibration.collector or "unknown",
        base=printed.start,
        code=bytes(printed.code),
        entry=entry,
        frame_size=_frame_size(body[:_PROLOGUE]),
        signature=printed.signature,
        thread=calibration.thread,
        poll_budget=poll_budget,
        oop_maps={pc: printed.oop_maps[chunk] for pc, chunk in chunks.items() if chunk in printed.oop_maps},
        polls=polls,
        call_targets=calibration.call_targets,
        oop_immediates={
            instruction.pc: OopImmediate(instruction.text.rpartition(" ")[2], None)
            for instruction in body
            if instruction.mnemonic == "movabs" and relocation_of(printed, instruction.pc) == "oop"
        },
        entry_guard=_entry_guard(body[:_PROLOGUE], calibration.thread.entry_guard),
        null_checks=printed.null_checks,
        tables_complete=False,
        is_osr=printed.is_osr,
    )


def _frame_size(prologue: list[Instruction]) -> int:
    size = 8  # the return address
    for instruction in prologue:
        if instruction.mnemonic == "push" and instruction.operands == (Reg(RBP, 8),):
            size += 8
        match instruction.mnemonic, instruction.operands:
            case "sub", (Reg(register, 8), Imm(amount)) if register == RSP:
                return size + amount
    return size


def _entry_guard(prologue: list[Instruction], offset: int | None) -> int | None:
    for instruction in prologue:
        match instruction.mnemonic, instruction.operands:
            case "cmp", (Mem(4, base, None, _, displacement), Imm()) if (base, displacement) == (R15, offset):
                return instruction.pc
    return None
