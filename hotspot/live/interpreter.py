"""The barriers of the template interpreter, which are a witness that C2 has had no part in."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ...model.isa.x86.decode import decode
from ...model.isa.x86.registers import R15
from ...model.nmethod.instructions import Imm, Instruction, Mem, Reg
from .memory import Unreadable
from .vm_structs import VmStructs


class QueueFields(NamedTuple):
    """These are offsets in the thread."""

    test_at: int | None  # of the byte that was last tested before the queue is used
    index_at: int
    buffer_at: int


class Codelet:
    """The interpreter's code for one bytecode. A question that it cannot answer raises Unreadable."""

    def __init__(self, vm: VmStructs, bytecode: str) -> None:
        self.bytecode = bytecode
        self.code = list(_instructions_of(vm, bytecode))

    def _lacks(self, what: str) -> Unreadable:
        return Unreadable(f"its interpreter's {self.bytecode} has no {what}")

    def thread_operand(self, mnemonic: str, size: int) -> int:
        """Returns the offset in the thread that the first such instruction uses."""
        for instruction in self.code:
            offset = _thread_offset(instruction, size)
            if offset is not None and instruction.mnemonic == mnemonic:
                return offset
        raise self._lacks(f"'{mnemonic}' of a field of the thread")

    def queue(self, number: int) -> QueueFields:
        """An append writes the lowered index to the thread, and then adds the buffer to it."""
        tested, queues = None, []
        for first, second in pairwise(self.code):
            tested = _thread_offset(first, 1) or tested
            index, buffer = _thread_offset(first, 8), _thread_offset(second, 8)
            if index and buffer and (first.mnemonic, second.mnemonic) == ("mov", "add"):
                queues.append(QueueFields(tested, index, buffer))
        if number >= len(queues):
            raise self._lacks("append to a queue")
        return queues[number]

    def table_after_shift(self, shift: int) -> Imm | Mem:
        """Returns the constant, or the field of the thread, that is fetched right after an address is shifted."""
        for first, second in pairwise(self.code):
            match first.mnemonic, first.operands, second.operands:
                case "shr", (Reg(_, 8), Imm(count)), (Reg(), Imm() | Mem() as table) if count == shift:
                    if isinstance(table, Imm) or table.base == R15:
                        return table
        raise self._lacks(f"table for addresses that are shifted by {shift}")

    def store_buffer(self) -> tuple[int, int]:
        """Returns where the thread points to ZGC's store buffer, and where that buffer has its index."""
        for first, second in pairwise(self.code):
            buffer = _thread_offset(first, 8)
            match first.operands, second.mnemonic, second.operands:
                case (Reg(register), _), "cmp", (Mem(8, base, None, _, index), Imm(0)) if buffer and base == register:
                    return buffer, index
        raise self._lacks("store buffer")


def _thread_offset(instruction: Instruction, size: int) -> int | None:
    for operand in instruction.operands or ():
        if isinstance(operand, Mem) and (operand.size, operand.base, operand.register_index) == (size, R15, None):
            return operand.displacement
    return None


def _instructions_of(vm: VmStructs, bytecode: str) -> Iterator[Instruction]:
    codelets = vm.get(0, "AbstractInterpreter._code")
    start = vm.get(codelets, "StubQueue._stub_buffer")
    end = start + vm.get(codelets, "StubQueue._queue_end")
    while start < end and (size := vm.get(start, "InterpreterCodelet._size")):
        if vm.memory.c_string(vm.get(start, "InterpreterCodelet._description")) == bytecode:
            # The padding after the header decodes as harmless instructions.
            code = start + vm.size_of("InterpreterCodelet")
            yield from decode(vm.memory.read(code, start + size - code), code).values()
            return
        start += size
