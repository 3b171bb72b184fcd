"""A printed nmethod as an NMethod."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count, pairwise, takewhile
from typing import NamedTuple

from ...model.ir.syntax import TextError
from ...model.nmethod import NMethod, OopImmediate, Position, Resume, Scope
from ...model.nmethod.decode import Imm, Instruction, Mem, Reg, decode
from ...model.nmethod.locations import R15, RBP, RSP
from .calibration import STRIP_LENGTH, Calibration, owner_of_step
from .colours import barrier_relocations
from .printed import Printed
from .shapes import is_poll

# Strips are unrolled up to 16 times, and doubled for loops whose strip would overflow an int.
_BUDGET_IN_STRIPS = 2 * 16
_PROLOGUE = 24  # instructions, at most


class _Local(NamedTuple):
    name: str
    type: str


def to_nmethod(printed: Printed, calibration: Calibration, poll_budget: int | None = None) -> NMethod:
    entry = printed.start if printed.entry is None else printed.entry
    raw = _unpatched(printed.code, entry - printed.start)
    code = decode(raw, printed.start)
    if printed.osr_bci is not None and entry in code and code[entry].mnemonic in ("call", "int3"):
        entry = code[entry].end  # the ordinary entry of an OSR nmethod is a breakpoint
    body = [instruction for pc, instruction in code.items() if pc >= entry]
    polls = {instruction.pc: instruction.end for instruction in body if is_poll(printed, instruction)}
    returns = [instruction.end for instruction in body if instruction.mnemonic == "call"]
    steps = {pc: step for pc in (*polls, *returns) if (step := printed.step_before(pc)) in printed.oop_maps}
    is_decoded = bool(body) and body[-1].end == printed.end  # or else the prover says where it is not
    if is_decoded and (lost := {step for step in printed.oop_maps if step < printed.end} - {*steps.values()}):
        raise TextError(printed.line, f"the oop map at {min(lost):#x} in {printed.name} belongs to no call or poll")
    edges, buffer, oops = printed.edges, printed.osr_buffer, dict(_oop_immediates(printed, code))
    # Short strips do not shorten the loops that come before and after a vectorized one.
    strips = calibration.strip_length and max(calibration.strip_length, STRIP_LENGTH)
    return NMethod(
        name=printed.name,
        collector=calibration.collector or "unknown",
        base=printed.start,
        code=raw,
        entry=entry,
        frame_size=_frame_size(body[:_PROLOGUE]),
        signature=printed.signature,
        thread=calibration.thread,
        poll_budget=_BUDGET_IN_STRIPS * strips if poll_budget is None else poll_budget,
        oop_maps={pc: printed.oop_maps[step] for pc, step in steps.items()},
        polls=polls,
        call_targets=calibration.call_targets,
        oop_immediates=oops,
        hidden_relocations={
            pc
            for pc, number in _with_hidden_relocation(printed, code).items()
            if code[pc].mnemonic == "movabs" and pc not in oops and _may_be_oop(number, calibration)
        },
        entry_guard=_entry_guard(body[:_PROLOGUE], calibration.thread.entry_guard),
        null_checks=edges.null_checks if edges else printed.null_checks,
        handlers=edges.handlers if edges else {},
        tables_complete=edges is not None or _shows_every_edge(printed),
        is_osr=printed.osr_bci is not None,
        barrier_relocations=barrier_relocations(printed, body) if calibration.collector == "zgc-gen" else {},
        gc_constants=calibration.gc_constants,
        narrow_shift=calibration.narrow_shift,
        heap_base=calibration.heap_base,
        header=calibration.header,
        by_c2=True,
        has_all_positions=any(step not in printed.oop_maps for step in printed.bytecodes),
        jump_tables=_jump_tables(printed, body),
        klasses=calibration.klasses,
        call_signatures={pc: printed.callees[steps[pc]] for pc in returns if steps.get(pc) in printed.callees},
        positions=[
            Position(printed.step_end(step), at.method, at.line) for step, at in sorted(printed.bytecodes.items())
        ],
        osr_scope=None
        if buffer is None
        else Scope(0, Resume.BEFORE, [_Local("", type_) for type_ in buffer.values()], list(buffer)),
    )


def _unpatched(code: bytes, entry: int) -> bytes:
    """Up to JDK 24, a method that is not to be entered any more has a jump written over the start of its stack bang."""
    is_patched = code[entry : entry + 1] == b"\xe9" and code[entry + 6 : entry + 7] == b"\xff"
    return code[:entry] + b"\x90" * 7 + code[entry + 7 :] if is_patched else code


def _shows_every_edge(printed: Printed) -> bool:
    """The heading gives the sizes of the tables: a count, and two ints for each null check."""
    start, end = printed.sections.get("nul chk table", (0, 4))
    is_whole_heading = "scopes pcs" in printed.sections and "handler table" not in printed.sections
    return is_whole_heading and len(printed.null_checks) == (end - start - 4) // 8


def _oop_immediates(printed: Printed, code: dict[int, Instruction]) -> Iterator[tuple[int, OopImmediate]]:
    known = {}
    for step, (address, type_) in printed.oops.items():
        owner = owner_of_step(code, printed, step)
        if owner and owner.operands and isinstance(immediate := owner.operands[-1], Imm):
            known[immediate] = OopImmediate(f"{address or immediate.value:#x}", type_)
            yield owner.pc, known[immediate]
    for pc, immediate in _with_hidden_relocation(printed, code).items():
        if immediate in known:
            yield pc, known[immediate]


def _with_hidden_relocation(printed: Printed, code: dict[int, Instruction]) -> dict[int, Imm]:
    """A poll or a patched barrier may hide the relocation of the next instruction."""
    steps = (step for step, relocation in printed.relocations.items() if relocation in ("poll", "barrier"))
    owners = filter(None, (owner_of_step(code, printed, step) for step in steps))
    return {o.pc: o.operands[-1] for o in owners if o.operands and isinstance(o.operands[-1], Imm)}


def _may_be_oop(immediate: Imm, calibration: Calibration) -> bool:
    is_klass = any(klass.address == immediate.value for klass in calibration.klasses.values())
    return not is_klass and immediate.value not in (*calibration.call_targets, *calibration.gc_constants.values())


def _jump_tables(printed: Printed, body: Sequence[Instruction]) -> dict[int, list[int]]:
    """Each lies in the constant pool, and ends where the next begins."""
    starts: dict[int, int] = {}
    for load, jump in pairwise(body) if printed.constants else ():
        match load.mnemonic, load.operands, jump.mnemonic, jump.operands:
            case "movabs" | "lea", (Reg(register), Imm(start) | Mem(_, None, None, _, start)), "jmp", (Mem(8, base),):
                starts |= {jump.pc: start} if register == base and start in printed.constants else {}
    inside = printed.constants.keys() - starts.values()
    return {
        pc: [printed.constants[at] for at in (start, *takewhile(inside.__contains__, count(start + 8, 8)))]
        for pc, start in starts.items()
    }


def _frame_size(prologue: Sequence[Instruction]) -> int:
    size = 8  # the return address
    for instruction in prologue:
        match instruction.mnemonic, instruction.operands:
            case "push", (Reg(register, 8),) if register == RBP:
                size += 8
            case "sub", (Reg(register, 8), Imm(amount)) if register == RSP:
                return size + amount
    return size


def _entry_guard(prologue: Sequence[Instruction], offset: int | None) -> int | None:
    for instruction in prologue:
        match instruction.mnemonic, instruction.operands:
            case "cmp", (Mem(4, base, None, _, displacement), Imm()) if (base, displacement) == (R15, offset):
                return instruction.pc
    return None
