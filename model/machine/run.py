"""One run of a build: the runtime behind the compiled code.

Polls are always armed, so the thread stops at each one. Whatever else stops the CPU is a call
into the runtime, an implicit null check, or a crash.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..heap_access import JavaThrow, Resumer
from ..ir import program as ir
from ..ir.arithmetic import wrap
from ..memory import ARMED_POLLING_PAGE, STACK_TOP, THREAD_BASE, Crash, poison
from ..nmethod import Immediate, NMethod, Routine, Scope
from ..nmethod.locations import R15, RAX, RBP, RDI, RDX, RSI, RSP, XMM0, argument_locations, result_register
from ..vm import POLLING_PAGE, POLLING_WORD, ROUTINES, SAVED_PC
from .cpu import RIP
from .machine import Machine
from .observer import Observer
from .runtime_heap import InitialHeap, RuntimeHeap, to_bits
from .safepoints import Safepoints
from .schedule import START, Schedule
from .stubs import DEOPT_STUB, EXIT_STUB
from .thread import Frame, JavaThread, Place

_ROUTINE_AT = {address: routine for routine, address in ROUTINES.items()}
_FIRST_RETURN_SLOT = STACK_TOP - 8
_DIRTY_STACK, _DIRTY_REGISTERS = poison(4096), memoryview(poison(8 * XMM0)).cast("Q")


class Stalled(Exception):
    """A fast run was cut short. Whether the code really runs away, only a traced run can tell."""


class Run:
    def __init__(
        self,
        machine: Machine,
        initial: InitialHeap,
        schedule: Schedule,
        resumer: Resumer,
        observer: Observer | None = None,
    ) -> None:
        self.machine, self.initial, self.resumer, self.observer = machine, initial, resumer, observer
        self.cpu, self.registers, self.code = machine.cpu, machine.cpu.registers, machine.code
        self.cpu.map_heap(initial.collector.views)
        self.collector = initial.start(machine.memory)
        self.counts = self.collector.counts
        self.heap = RuntimeHeap(self.collector, initial.layout)
        self.thread = JavaThread(machine.memory, self.cpu, self.code)
        self.safepoints = Safepoints(machine, self.thread, self.collector, schedule, observer)

    def call(self, name: str, arguments: Sequence[ir.Initial], max_stops: int) -> tuple[Any, str | None]:
        """Returns the method's result and what it threw."""
        entry = next(nmethod for nmethod in self.code.nmethods if nmethod.name == name)
        self._prepare(entry, arguments)
        pc = entry.entry
        try:
            for _ in range(max_stops):
                fault = self.cpu.run(pc)
                if self.cpu.interrupted:
                    raise Stalled
                pc = self.registers[RIP]
                if fault:
                    pc = self._handle_fault(pc, fault)
                elif pc - 1 == EXIT_STUB:
                    return self._result(entry), None
                else:
                    pc = self._enter_runtime(pc - 1)
        except JavaThrow as throw:
            return None, str(throw)
        raise Stalled("the code runs away")

    def _prepare(self, entry: NMethod, arguments: Sequence[ir.Initial]) -> None:
        memory, thread = self.machine.memory, self.thread
        self.machine.on_instruction = self._trace if self.observer else self.safepoints.between_instructions
        self.cpu.interrupted = False
        self.collector.code = self.code.link(self.initial.oops, self.collector.epoch)
        memory.thread_words[POLLING_PAGE >> 3], memory.thread_words[POLLING_WORD >> 3] = ARMED_POLLING_PAGE, 1
        memory.stack[-len(_DIRTY_STACK) :] = _DIRTY_STACK
        self.registers[:XMM0] = _DIRTY_REGISTERS
        self.registers[RSP], self.registers[R15] = _FIRST_RETURN_SLOT, THREAD_BASE
        thread.write(_FIRST_RETURN_SLOT, EXIT_STUB)
        roots, types = thread.roots(None), entry.signature.parameters if entry.signature else ()
        for type_, register, argument in zip(types, argument_locations(types), arguments, strict=True):
            thread.write(register, to_bits(type_, self.initial.value_of(argument)))
            if ir.is_reference(type_):
                roots.oops.append(register)
        if self.observer:
            self.observer.started(thread, self.collector, entry)
        self.safepoints.stop(START, roots, can_deoptimize=False)
        self.code.write_patches()

    def _trace(self, pc: int) -> None:
        assert self.observer
        self.safepoints.between_instructions(pc)
        self.cpu.refresh()
        self.observer.instruction(pc)

    def _handle_fault(self, pc: int, fault: str) -> int:
        nmethod = self.code.at(pc)
        if pc in nmethod.polls:
            frame = self.thread.polling_frame(pc)
            return self._deoptimize(frame) if self._stop(frame) else nmethod.polls[pc]
        if pc in nmethod.null_checks:
            self.counts["implicit_null_checks"] += 1
            return nmethod.null_checks[pc]
        raise Crash(f"{fault} at {nmethod.describe(pc)}")

    def _enter_runtime(self, address: int) -> int:
        """Returns where the CPU goes on."""
        registers, routine = self.registers, _ROUTINE_AT.get(address)
        if address == DEOPT_STUB:
            registers[RSP] -= 8
            frame = self._calling_frame()
            return self._deoptimize(frame, self._call_result(frame))
        if routine is None or registers[RSP] % 16 != 8:
            raise Crash(f"the CPU halted at {address:#x}, with rsp {registers[RSP]:#x}")
        if routine is Routine.SAFEPOINT_BLOB:
            self._return_poll()
        elif routine is Routine.ENTRY_BARRIER:
            self.counts["entry_barriers"] += 1
            self.collector.heal_nmethod(self.code.roots[self._calling_frame().nmethod.base])
            self.code.write_patches()
        elif routine in (Routine.UNCOMMON_TRAP, Routine.NEW_INSTANCE, Routine.NEW_ARRAY):
            klass = self.collector.heap.klasses.get(registers[RSI])
            length = wrap(registers[RDX]) if routine is Routine.NEW_ARRAY else 0
            frame = self._calling_frame()
            if self._stop(frame) or routine is Routine.UNCOMMON_TRAP:
                return self._deoptimize(frame)
            if klass is None:
                raise Crash("the runtime was asked to allocate an object of no known class")
            self._give(klass.name, self.heap.allocate(klass.name, length), RBP)
        else:
            self.counts["slow_paths"] += 1
            registers[RAX] = self.collector.slow_path(routine, registers[RDI], registers[RSI])
        return address + 1

    def _calling_frame(self) -> Frame:
        frame = self.thread.frame_returned_to(self.registers[RSP])
        if frame is None:
            raise Crash("the runtime was entered from no nmethod")
        return frame

    def _stop(self, frame: Frame) -> bool:
        return self.safepoints.stop(_scope(frame.nmethod, frame.pc).site, self.thread.roots(frame))

    def _return_poll(self) -> None:
        """The frame is gone. An oop result is in no map: the runtime goes by the method's signature."""
        pc = self.machine.memory.thread_words[SAVED_PC >> 3]
        nmethod = self.code.at(pc)
        roots = self.thread.roots(self.thread.frame_returned_to(self.registers[RSP]))
        if ir.is_reference(_result_type(nmethod)):
            roots.oops.append(RAX)
        self.safepoints.stop(_scope(nmethod, pc).site, roots, can_deoptimize=False)

    def _call_result(self, frame: Frame) -> Any:
        nmethod = frame.nmethod
        end = frame.pc - nmethod.base
        target = frame.pc + int.from_bytes(nmethod.code[end - 4 : end], "little", signed=True)
        return self._result(self.code.at(target))

    def _result(self, nmethod: NMethod) -> Any:
        type_ = _result_type(nmethod)
        return self.heap.from_bits(type_, self.thread.read(result_register(type_)))

    def _deoptimize(self, frame: Frame, call_result: Any = None) -> int:
        """Finishes the frame in the interpreter, and returns from it."""
        self.counts["deoptimizations"] += 1
        thread, nmethod, scope = self.thread, frame.nmethod, _scope(frame.nmethod, frame.pc)
        bits = (at.value if isinstance(at, Immediate) else thread.read(frame.place(at)) for at in scope.values)
        variables = {v.name: self.heap.from_bits(v.type, value) for v, value in zip(scope.variables, bits, strict=True)}
        result = self.resumer.resume(self.heap, nmethod.name, scope.site, scope.resume, variables, call_result)
        self.registers[RSP] = frame.return_slot
        self._give(_result_type(nmethod), result, rbp=frame.return_slot - 8)
        return DEOPT_STUB + 1

    def _give(self, type_: str, value: Any, rbp: Place) -> None:
        self.registers[RBP] = self.thread.read(rbp)
        self.thread.write(result_register(type_), to_bits(type_, value))
        if self.observer:
            self.observer.returned(type_, rbp)


def _result_type(nmethod: NMethod) -> str:
    return nmethod.signature.result if nmethod.signature else ir.VOID


def _scope(nmethod: NMethod, pc: int) -> Scope:
    if pc not in nmethod.scopes:
        raise Crash(f"the safepoint at {nmethod.describe(pc)} has no deoptimization state")
    return nmethod.scopes[pc]
