"""The routines that compiled code calls."""

from __future__ import annotations

from typing import Any

from ..ir import program as ir
from ..ir.arithmetic import wrap
from ..isa.x86.registers import C_ARGUMENTS, RAX, RDI, RDX, RSI, RSP, result_register
from ..memory import POISON, Crash
from ..nmethod import ALLOCATIONS, COPIES, NMethod, Routine
from ..vm import SAVED_PC
from .interpreted_frames import InterpretedFrames, result_type, scope_at
from .schedule import DEOPTIMIZE
from .stubs import DEOPT_STUB, INTERPRETER_STUB
from .thread import Frame


class RuntimeCalls:
    def __init__(self, frames: InterpretedFrames) -> None:
        self.frames, self.heap, self.safepoints, self.thread = frames, frames.heap, frames.safepoints, frames.thread
        self.collector, self.code, self.registers = frames.collector, frames.code, frames.thread.registers
        self._targets = self.code.nmethods[0].call_targets

    def enter(self, address: int) -> int:
        """The CPU has halted in a stub. Returns where it goes on."""
        registers, target = self.registers, self._targets.get(address)
        if address == DEOPT_STUB:
            registers[RSP] -= 8
            frame = self._calling_frame()
            return self.frames.deoptimize(frame, self.result_of(self._callee(frame)))
        if address == INTERPRETER_STUB:
            return self.frames.call(self._callee(self._calling_frame()))
        if target is None or target.routine is Routine.JAVA or registers[RSP] % 16 != 8:
            raise Crash(f"the CPU halted at {address:#x}, with rsp {registers[RSP]:#x}")
        routine = target.routine
        if routine is Routine.BARRIER and target.signature:
            self.collector.counts["slow_paths"] += 1
            self.collector.reached.add((self.collector.phase, target.name))
            arguments = (registers[register] for register in C_ARGUMENTS[: len(target.signature.parameters)])
            result = getattr(self.collector, target.name)(*arguments)
            registers[RAX] = POISON if result is None else result
        elif routine is Routine.SAFEPOINT_BLOB:
            self._return_poll()
        elif routine is Routine.ENTRY_BARRIER:
            self.collector.counts["entry_barriers"] += 1
            frame = self._calling_frame()
            if not self.collector.enter(self.code.roots[frame.nmethod.base]):
                return self.frames.refuse_entry(frame)
            self.code.write_patches(self.collector)
        elif routine in COPIES:
            self.heap.copy(routine, registers[RDI], registers[RSI], wrap(registers[RDX]))
            registers[RAX] = POISON
        elif routine is Routine.MONITOR_EXIT:
            self.heap.unlock(registers[RDI])
            registers[RAX] = POISON
        elif not self._call_that_can_stop(routine, frame := self._calling_frame()):
            return self.frames.deoptimize(frame)
        return address + 1

    def poll(self, pc: int) -> int:
        frame = self.thread.polling_frame(pc)
        return frame.nmethod.polls[pc] if self._stop(frame) else self.frames.deoptimize(frame)

    def result_of(self, nmethod: NMethod) -> Any:
        type_ = result_type(nmethod)
        return self.heap.from_bits(type_, self.thread.read(result_register(type_)))

    def _call_that_can_stop(self, routine: Routine, frame: Frame) -> bool:
        """Returns False, with nothing done, if the frame must deoptimize."""
        heap, first, length = self.heap, self.registers[RSI], wrap(self.registers[RDX])
        handles = [first] if routine in (Routine.CLONE, Routine.MONITOR_ENTER) else []
        if handles and not (first and self.collector.is_valid(first)):
            raise Crash(f"the runtime was handed {first:#x}, which is no object")
        if not self._stop(frame, handles, routine in ALLOCATIONS) or routine is Routine.UNCOMMON_TRAP:
            return False
        if routine is Routine.MONITOR_ENTER:
            self.collector.counts["slow_locks"] += 1
            heap.lock(self.collector.usable(handles[0]))
            self.frames.give(ir.LONG, POISON)
        elif routine is Routine.CLONE:
            handles.append(heap.allocate_like(handles[0]))
            self._stop(frame, handles, refill=True)
            self.frames.give("Object", heap.fill_clone(*map(self.collector.usable, handles)))
        elif klass := self.collector.heap.klasses.get(first):
            zeroed = routine is not Routine.NEW_ARRAY_UNZEROED
            self.frames.give(klass.name, heap.allocate(klass.name, length if klass.element else 0, zeroed))
        else:
            raise Crash("the runtime was asked to allocate an object of no known class")
        return True

    def _stop(self, frame: Frame, handles: list[int] | None = None, refill: bool = False) -> bool:
        site = scope_at(frame.nmethod, frame.pc).site
        return DEOPTIMIZE not in self.safepoints.stop(site, self.thread.roots(frame), handles, refill=refill)

    def _return_poll(self) -> None:
        """The frame is gone. An oop result is in no map: the runtime goes by the method's signature."""
        pc = self.thread.fields[SAVED_PC >> 3]
        nmethod = self.code.at(pc)
        roots = self.thread.roots(self.thread.caller(), [RAX] if ir.is_reference(result_type(nmethod)) else [])
        self.safepoints.stop(scope_at(nmethod, pc).site, roots, in_call=True)

    def _calling_frame(self) -> Frame:
        frame = self.thread.caller()
        if frame is None:
            raise Crash("the runtime was entered from no nmethod")
        return frame

    def _callee(self, frame: Frame) -> NMethod:
        return self.code.at(self.code.target_of_call(frame.pc))
