"""Finds, in one nmethod, the instructions that give away a thread offset, a constant or the role of a call target.

Nothing here is a proof. It keeps a rough note of where each register's value came from, and casts votes.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...model.isa.x86.registers import R12, R15, RSP
from ...model.nmethod.instructions import Imm, Instruction, Mem, Operand, Reg
from ..protocols.colours import format_of
from ..protocols.shenandoah_patched import NOP
from .printed import Printed

Vote = tuple[str, Any]
Origin = frozenset[tuple[str, int]]  # the parts of a sum, such as ("thread", offset), ("number", n) and ("shr", n)
_UNKNOWN: Origin = frozenset()
_TESTED, _GUARD = "tested", "guard"  # what set the flags, and which barrier's test led here
_LARGEST_CARD_SHIFT = 10
_PROLOGUE = 128  # bytes, at most
_ENDS = ("jmp", "ret", "hlt", "call")


def is_poll(printed: Printed, instruction: Instruction) -> bool:
    """By its shape, as a neighbour's relocation can hide a poll's own."""
    match instruction.mnemonic, instruction.operands:
        case "test", (Mem(4, _, None, _, 0), Reg(0, 4)):
            return printed.step_before(instruction.pc) in printed.oop_maps
    return False


def _part(origin: Origin, kind: str) -> int | None:
    return next((number for name, number in origin if name == kind), None)


class Scan:
    def __init__(self, printed: Printed, code: list[Instruction]) -> None:
        self.printed, self.code = printed, code
        self.notes: dict[object, Origin] = {}
        self.ahead: dict[int, dict[object, Origin]] = {}  # the notes at the targets of forward jumps

    def votes(self) -> Iterator[Vote]:
        falls_through = True
        for index, instruction in enumerate(self.code):
            arrived = self.ahead.pop(instruction.pc, None)
            if not falls_through:
                self.notes = arrived or {}
            elif arrived is not None:
                self.notes = dict(self.notes.items() & arrived.items())
            name, operands = instruction.mnemonic, instruction.operands or ()
            # A trap does not return. After any other call nothing is known, which should not hide what a jump brings.
            falls_through = (falls_through or arrived is not None) if name == "nop" else name not in _ENDS
            if site := self._patched_test(instruction):
                falls_through = True
                self.ahead[site[0]] = {**self.notes, _GUARD: frozenset([("state", site[1] & 0xFF)])}
                yield "patched test", True
            elif name[0] == "j":
                yield from self._jump(instruction)
            elif name == "call":
                yield from self._call(index, instruction)
            elif len(operands) == 2:
                yield from self._binary(index, instruction, *operands)

    def _patched_test(self, instruction: Instruction) -> tuple[int, int] | None:
        is_site = self.printed.patched and instruction.end - instruction.pc == len(NOP)
        return self.printed.patched.get(self.printed.step_at(instruction.pc)) if is_site else None

    def _origin(self, operand: Operand) -> Origin:
        if isinstance(operand, Imm):
            return frozenset([("number", operand.value)])
        if isinstance(operand, Reg):
            return self.notes.get(operand.number, _UNKNOWN)
        if operand.base == R15 and operand.register_index is None:
            return frozenset([("thread" if operand.size > 1 else "flag", operand.displacement)])
        if operand.size == 1 and _part(address := self._address(operand), "shr"):
            return frozenset([("table", _part(address, "shr") or 0)])
        return self.notes.get(("slot", operand.displacement), _UNKNOWN) if operand.base == RSP else _UNKNOWN

    def _address(self, memory: Mem) -> Origin:
        origin = self.notes.get(memory.base, _UNKNOWN) | self.notes.get(memory.register_index, _UNKNOWN)
        return origin | {("number", memory.displacement)} if memory.displacement else origin

    def _jump(self, instruction: Instruction) -> Iterator[Vote]:
        name, taken = instruction.mnemonic, dict(self.notes)
        tested = self.notes.get(_TESTED, _UNKNOWN)
        if tested and name in ("je", "jne"):
            # A queue's slow path is taken on zero, and any other barrier's on the opposite.
            (taken if (name == "je") == (_part(tested, "thread") is not None) else self.notes)[_GUARD] = tested
        elif name == "ja" and _part(tested, "colour"):
            taken[_GUARD] = tested
            yield "coloured", True
        if (target := instruction.target) and instruction.pc < target < self.printed.end:
            self.ahead[target] = dict(self.ahead.get(target, taken).items() & taken.items())

    def _call(self, index: int, instruction: Instruction) -> Iterator[Vote]:
        address = _part(self._origin(instruction.operands[0]), "number") if instruction.operands else None
        if address and self.printed.step_before(instruction.end) not in self.printed.oop_maps:
            following = self.code[index + 1 : index + 2]
            is_fixup = following and following[0].mnemonic == "pop" and "xmm" in self.code[index - 1].text
            yield "call", (address, frozenset([("fixup", 0)]) if is_fixup else self.notes.get(_GUARD, _UNKNOWN))
        self.notes = {}

    def _binary(self, index: int, instruction: Instruction, target: Operand, source: Operand) -> Iterator[Vote]:
        name = instruction.mnemonic
        first, second = self._origin(target), self._origin(source)
        for operand, origin in ((target, first), (source, second)):
            if isinstance(operand, Mem):
                yield from self._memory(name, operand, origin)
        if name in ("cmp", "test"):
            yield from self._test(instruction, target, source, first, second)
        elif isinstance(target, Mem) and name == "mov":
            yield from self._store(index, target, second)
        elif name == "cmpxchg" and self.code[index + 1].text == "pop rcx" and (mask := _part(second, "thread")):
            yield "store_good", mask
        elif isinstance(target, Reg):
            if name in ("add", "sub") and source == Reg(R12, 8):
                yield "uses r12 as a base", True
            if name in ("shl", "shr") and target.size == 8 and isinstance(source, Imm) and source.value in (3, 4):
                yield "may shift narrow oops", source.value
            yield from self._compute(instruction, target, source, first, second)

    def _memory(self, name: str, memory: Mem, origin: Origin) -> Iterator[Vote]:
        if (flag := _part(origin, "flag")) is not None and name != "mov":
            yield "flag", flag
            if flag % 8 and name == "cmp":
                yield "fast array", flag - flag % 8
        elif shift := _part(origin, "table"):
            address, table = self._address(memory), "card" if shift <= _LARGEST_CARD_SHIFT else "cset"
            yield f"{table}_shift", shift
            if (field := _part(address, "thread")) is not None:
                yield "card_table field", field
            else:
                yield table, sum(number for kind, number in address if kind == "number")
        elif memory.base == R12 and memory.scale == 8:
            yield "scales narrow oops", True

    def _test(
        self, instruction: Instruction, left: Operand, right: Operand, first: Origin, second: Origin
    ) -> Iterator[Vote]:
        name, tested, number = instruction.mnemonic, _UNKNOWN, _part(second, "number")
        field = _part(first, "thread") if isinstance(left, Mem) else None
        if field is not None and name == "test" and isinstance(right, Reg):
            tested = frozenset([("bad_mask", 1)])
            yield "bad_mask", field
        elif field is not None and name == "cmp" and isinstance(left, Mem) and left.size == 4:
            if instruction.pc - (self.printed.entry or self.printed.start) < _PROLOGUE and number is not None:
                tested = frozenset([("entry_guard", 1)])
                yield "entry_guard", field
        elif left == Reg(RSP, 8) and (word := _part(second, "thread")) and self._precedes_ja(instruction):
            yield "polling_word", word
        elif isinstance(left, Mem) and is_poll(self.printed, instruction):
            if page := _part(self.notes.get(left.base, _UNKNOWN), "thread"):
                yield "polling_page", page
        elif shift := _part(first, "table"):
            tested = frozenset([("cset", 1)] if shift > _LARGEST_CARD_SHIFT else [])
            if number and shift <= _LARGEST_CARD_SHIFT:
                yield "young_card", number
        elif _part(first, "flag") is not None:
            tested = frozenset([("state", number or 0)])
        elif len(first) == 1 and _part(first, "thread") and (left == right or number == 0):
            tested = first
        elif format_ := format_of(instruction):
            tested = frozenset([(format_, 1)])
            if format_ == "store_bad":
                yield "coloured", True
        elif isinstance(left, Mem) and number == 0 and _part(self.notes.get(_GUARD, _UNKNOWN), "store_bad"):
            yield "store buffer", (_part(self.notes.get(left.base, _UNKNOWN), "thread"), left.displacement)
        self.notes[_TESTED] = tested

    def _precedes_ja(self, instruction: Instruction) -> bool:
        start = instruction.end - self.printed.start
        return self.printed.code[start : start + 2].startswith((b"\x0f\x87", b"\x77"))

    def _store(self, index: int, memory: Mem, value: Origin) -> Iterator[Vote]:
        if memory.base == RSP:
            self.notes["slot", memory.displacement] = value
        elif memory.size == 8 and memory.base == R15:
            if ("thread", memory.displacement) in value:
                yield "queue index" if ("number", -8) in value else "tlab_top", memory.displacement
            elif any(following.mnemonic == "jmp" for following in self.code[index + 1 : index + 2]):
                yield "saved_pc", memory.displacement
        elif memory.size == 8:
            fields = sorted(number for kind, number in self._address(memory) if kind == "thread")
            if len(fields) == 2:
                yield "card queue" if _part(value, "shr") else "queue", tuple(fields)

    def _compute(
        self, instruction: Instruction, target: Reg, source: Operand, first: Origin, second: Origin
    ) -> Iterator[Vote]:
        name, number, result = instruction.mnemonic, _part(second, "number"), _UNKNOWN
        if name.startswith("mov"):
            result = second
        elif name == "lea" and isinstance(source, Mem):
            result = self._address(source)
        else:
            self.notes[_TESTED] = frozenset([("colour", 1)] if format_of(instruction) else [])
            if name == "add":
                result = first | second
            elif name == "sub" and number:
                result = first | {("number", -number)}
            elif name == "xor" and target.size == 8 and target != source:
                result = frozenset([("xor", 1)])
            elif name == "shr" and target.size == 8 and isinstance(source, Imm):
                result = frozenset([("shr", source.value)])
                if _part(first, "xor") and source.value > _LARGEST_CARD_SHIFT:
                    self.notes["region"] = result
        if 0 < (_part(result, "shr") or 0) <= _LARGEST_CARD_SHIFT and (
            region := _part(self.notes.pop("region", _UNKNOWN), "shr")
        ):
            yield "region_shift", region
        self.notes[target.number] = result
