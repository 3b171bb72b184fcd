"""Reads terms off the machine code of a *snippet*: a tiny method, compiled so that a lemma can be stated on it.

Each path is followed from the entry to its first call, return or back edge. Only registers and flags are tracked. A
load gives a new variable unless the lemma names that address, and an operation with no meaning here makes every
register a new variable. So a lemma must check what its terms depend on.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ....model.nmethod import NMethod, Routine
from ....model.nmethod.instructions import Imm, Mem, Operand, Reg
from ..core import operations as ops
from ..core.arithmetic import compute, is_met
from ..core.cpu import Cpu
from ..core.operations import Operation
from ..smt import terms as t
from ..smt.terms import Term


@dataclass(slots=True)
class SnippetPath:
    registers: dict[int, Term]
    flags: Term = field(default_factory=t.variable)
    conditions: tuple[Term, ...] = ()
    loads: tuple[Mem, ...] = ()
    call: Routine | None = None  # what it ends in, if in a call
    loops: bool = False  # It ends in a back edge, whose test is the last condition.

    def write(self, target: Operand, result: Term) -> None:
        if isinstance(target, Reg):
            self.registers[target.number] = t.extend(result) if target.size >= 4 else t.variable()


@dataclass(frozen=True, slots=True)
class Snippet:
    """The terms that stand for its inputs are 64 bits wide."""

    nmethod: NMethod
    cpu: Cpu
    arguments: Mapping[int, Term] = field(default_factory=dict)  # by register
    memory: Mapping[Mem, Term] = field(default_factory=dict)
    immediates: Mapping[int, Term] = field(default_factory=dict)  # constants of the snippet that could be any other

    def paths(self) -> Iterator[SnippetPath]:
        flow = self.cpu.flow_of(self.nmethod)
        pending = [(self.nmethod.entry, SnippetPath(dict(self.arguments)))]
        while pending:
            pc, path = pending.pop()
            instruction, successors = flow.instructions[pc], flow.successors(pc)
            step = self.cpu.lift(instruction)
            if step.transfer is ops.Transfer.CALL or not successors:
                yield replace(path, call=None if step.transfer is ops.Transfer.RETURN else flow.routine(instruction))
                continue
            for operation in step.operations:
                self._execute(path, operation)
            ways = [(successors[0], path)]
            if step.condition:
                taken = is_met(step.condition, path.flags)
                ways = [
                    (onward, replace(path, registers=dict(path.registers), conditions=(*path.conditions, condition)))
                    for onward, condition in zip(successors, (t.negation(taken), taken), strict=False)
                ]
            for onward, way in ways:
                if (pc, onward) in flow.back_edges:
                    yield replace(way, loops=True)
                else:
                    pending.append((onward, way))

    def _execute(self, path: SnippetPath, operation: Operation) -> None:
        match operation:
            case ops.Push() | ops.AdjustStack():
                pass  # The stack is not tracked.
            case ops.Pop(target):
                path.write(target, t.variable())
            case ops.Opaque(targets=()):
                path.flags = t.variable()
            case ops.Move(target, source):
                # A move of an immediate fills its register, whichever encoding the assembler chose.
                is_named = isinstance(source, Imm) and source.value in self.immediates
                path.write(target, self._read(path, source, 8 if is_named else target.size))
            case ops.MoveIf(condition, target, source):
                kept, chosen = (self._read(path, operand, target.size) for operand in (target, source))
                path.write(target, t.choice(is_met(condition, path.flags), chosen, kept))
            case ops.Compare(operator, left, right):
                _, path.flags = compute(operator, *(self._read(path, each, left.size) for each in (left, right)))
            case ops.Compute(operator, target, sources, sets_flags):
                result, flags = compute(operator, *(self._read(path, each, target.size) for each in sources))
                path.flags = flags if sets_flags else path.flags
                path.write(target, result)
            case _:
                path.registers, path.flags = {}, t.variable()

    def _read(self, path: SnippetPath, operand: Operand, size: int) -> Term:
        if isinstance(operand, Imm):
            return t.low(self.immediates.get(operand.value) or t.constant(operand.value), 8 * size)
        if isinstance(operand, Reg):
            return t.low(path.registers.setdefault(operand.number, t.variable()), 8 * size)
        path.loads += (operand,)
        return t.low(self.memory.get(operand) or t.variable(), 8 * size)
