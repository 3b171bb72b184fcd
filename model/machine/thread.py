"""The stopped thread: its registers, its frames, and the roots that their oop maps list."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ..isa.x86.registers import RBP, RSP, XMM0
from ..memory import STACK_BASE, STACK_TOP, WORD_MASK, Crash
from ..nmethod import NMethod
from ..nmethod.locations import STACK, Location
from .machine import Machine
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
    oops: list[Place] = field(default_factory=list)  # those in no frame, then each frame's
    starts: list[int] = field(default_factory=list)  # of each frame's in `oops`, then their end
    narrow: list[int] = field(default_factory=list)  # which of `oops` are
    derived: list[tuple[Place, Place]] = field(default_factory=list)
    processed: int = 0  # how many frames are below the stack watermark


class JavaThread:
    def __init__(self, machine: Machine) -> None:
        self.cpu, self.vectors, self.code = machine.cpu, machine.vectors, machine.code
        self.registers, self.stack, self.fields = (
            self.cpu.registers,
            machine.memory.stack_words,
            machine.memory.thread_words,
        )
        self.narrow_shift = self.code.nmethods[0].narrow_shift
        self.watermark = STACK_TOP  # the frames from here up hold the previous epoch's oops
        self.deoptimized: dict[Place, int] = {}  # return slot -> the address that it held

    def read(self, place: Place) -> int:
        if place < STACK:
            return self.registers[place] if place < XMM0 else self.cpu.read_xmm(place) & WORD_MASK
        if STACK_BASE <= place < STACK_TOP:
            return self.stack[place - STACK_BASE >> 3]
        raise _outside_stack(place)

    def read_vector(self, place: Place, size: int) -> int:
        return self.vectors.read(place, size) if place < STACK else int.from_bytes(self.cpu.load(place, size), "little")

    def read_narrow(self, place: Place) -> int:
        return (self.read(place) & 0xFFFF_FFFF) << self.narrow_shift

    def read_roots(self, roots: StackRoots) -> list[int]:
        registers = self.registers
        oops = [registers[place] if place < XMM0 else self.read(place) for place in roots.oops]
        for index in roots.narrow:
            oops[index] = self.read_narrow(roots.oops[index])
        return oops

    def write(self, place: Place, value: int) -> None:
        if place < STACK:
            self.cpu.write(place, value)
        elif STACK_BASE <= place < STACK_TOP:
            self.stack[place - STACK_BASE >> 3] = value
        else:
            raise _outside_stack(place)

    def derived_offsets(self, roots: StackRoots) -> list[int]:
        """Bases are shared, so every offset is taken before any base moves."""
        return [self.read(derived) - self.read(base) for derived, base in roots.derived]

    def write_roots(self, roots: StackRoots, oops: list[int], derived_offsets: list[int]) -> None:
        for place, oop in zip(roots.oops, oops, strict=True):
            if place < XMM0:
                self.registers[place] = oop
            else:
                self.write(place, oop)
        for index in roots.narrow:
            self.write(roots.oops[index], oops[index] >> self.narrow_shift)
        for (derived, base), offset in zip(roots.derived, derived_offsets, strict=True):
            self.write(derived, self.read(base) + offset & WORD_MASK)

    def polling_frame(self, pc: int) -> Frame:
        return Frame(self.code.at(pc), pc, self.registers[RSP], RBP, True)

    def frame_returned_to(self, return_slot: Place, rbp: Place = RBP) -> Frame | None:
        pc = self.read(return_slot)
        if pc == EXIT_STUB:
            return None
        pc = self.deoptimized.get(return_slot, pc) if pc == DEOPT_STUB else pc
        return Frame(self.code.at(pc), pc, return_slot + 8, rbp, False)

    def caller(self) -> Frame | None:
        """This may be called only while rsp points at a return address."""
        return self.frame_returned_to(self.registers[RSP])

    def roots(self, frame: Frame | None, in_no_frame: Iterable[Place] = ()) -> StackRoots:
        roots = StackRoots(oops=list(in_no_frame))
        while frame:
            oop_map = frame.nmethod.oop_maps.get(frame.pc)
            if oop_map is None:
                raise Crash(f"the safepoint at {frame.pc:#x} has no oop map")
            roots.frames.append(frame)
            roots.starts.append(len(roots.oops))
            roots.processed += frame.sp < self.watermark
            shift, at_poll = frame.sp - STACK, frame.at_poll
            roots.oops += [at + shift if at >= STACK else at if at_poll else frame.place(at) for at in oop_map.oops]
            for location in oop_map.narrow:
                roots.narrow.append(len(roots.oops))
                roots.oops.append(frame.place(location))
            for derived, base in oop_map.derived:
                roots.derived.append((frame.place(derived), frame.place(base)))
            frame = self.frame_returned_to(frame.return_slot, frame.return_slot - 8)
        roots.starts.append(len(roots.oops))
        return roots

    def deoptimize_on_return(self, frame: Frame) -> None:
        self.deoptimized[frame.sp - 8] = frame.pc
        self.write(frame.sp - 8, DEOPT_STUB)


def _outside_stack(address: int) -> Crash:
    return Crash(f"the stack walk left the stack, at {address:#x}")
