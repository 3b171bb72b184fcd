"""The stopped thread: its registers, its frames, and the roots that their oop maps list."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ..memory import STACK_BASE, STACK_TOP, Crash, Memory
from ..nmethod import NMethod
from ..nmethod.locations import RBP, RSP, STACK, XMM0, Location
from .code_cache import CodeCache
from .cpu import Cpu
from .stubs import DEOPT_STUB, EXIT_STUB

# A register's number, or the address of a stack slot.
Place = int


class Frame(NamedTuple):
    nmethod: NMethod
    pc: int
    sp: int
    rbp: Place  # a callee's prologue has saved it
    at_poll: bool  # else it is in a call, and no other register is its own

    def place(self, location: Location) -> Place:
        if location >= STACK:
            return self.sp + location - STACK
        if location != RBP and not self.at_poll:
            raise Crash(f"the oop map at {self.pc:#x} lists a register that its call does not preserve")
        return self.rbp if location == RBP else location

    @property
    def return_slot(self) -> Place:
        return self.sp + self.nmethod.frame_size - 8


@dataclass(slots=True)
class StackRoots:
    frames: list[Frame] = field(default_factory=list)  # youngest first
    oops: list[Place] = field(default_factory=list)
    derived: list[tuple[Place, Place]] = field(default_factory=list)


class JavaThread:
    def __init__(self, memory: Memory, cpu: Cpu, code: CodeCache) -> None:
        self.cpu, self.registers, self.stack, self.code = cpu, cpu.registers, memory.stack_words, code
        self.deoptimized: dict[Place, int] = {}  # return slot -> the address that it held

    def read(self, place: Place) -> int:
        if place < STACK:
            return self.registers[place] if place < XMM0 else self.cpu.read_xmm(place)
        if STACK_BASE <= place < STACK_TOP:
            return self.stack[place - STACK_BASE >> 3]
        raise _outside_stack(place)

    def read_all(self, places: list[Place]) -> list[int]:
        registers = self.registers
        return [registers[place] if place < XMM0 else self.read(place) for place in places]

    def write(self, place: Place, value: int) -> None:
        if place < STACK:
            self.cpu.write(place, value)
        elif STACK_BASE <= place < STACK_TOP:
            self.stack[place - STACK_BASE >> 3] = value
        else:
            raise _outside_stack(place)

    def write_all(self, places: list[Place], values: list[int]) -> None:
        for place, value in zip(places, values, strict=True):
            if place < XMM0:
                self.registers[place] = value
            else:
                self.write(place, value)

    def polling_frame(self, pc: int) -> Frame:
        return Frame(self.code.at(pc), pc, self.registers[RSP], RBP, True)

    def frame_returned_to(self, return_slot: Place, rbp: Place = RBP) -> Frame | None:
        pc = self.read(return_slot)
        if pc == EXIT_STUB:
            return None
        pc = self.deoptimized.get(return_slot, pc) if pc == DEOPT_STUB else pc
        return Frame(self.code.at(pc), pc, return_slot + 8, rbp, False)

    def roots(self, frame: Frame | None) -> StackRoots:
        roots = StackRoots()
        while frame:
            oop_map = frame.nmethod.oop_maps.get(frame.pc)
            if oop_map is None:
                raise Crash(f"the safepoint at {frame.pc:#x} has no oop map")
            roots.frames.append(frame)
            shift, at_poll = frame.sp - STACK, frame.at_poll
            roots.oops += [at + shift if at >= STACK else at if at_poll else frame.place(at) for at in oop_map.oops]
            for derived, base in oop_map.derived:
                roots.derived.append((frame.place(derived), frame.place(base)))
            frame = self.frame_returned_to(frame.return_slot, frame.return_slot - 8)
        return roots

    def deoptimize_on_return(self, frame: Frame) -> None:
        self.deoptimized[frame.sp - 8] = frame.pc
        self.write(frame.sp - 8, DEOPT_STUB)


def _outside_stack(address: int) -> Crash:
    return Crash(f"the stack walk left the stack, at {address:#x}")
