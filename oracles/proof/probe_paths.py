"""Reads terms off the machine code of a probe: a tiny method, compiled so that a lemma can be stated on it.

Each path is followed from the entry to its first call, return or back edge. Only registers and flags are
tracked. A load gives a new variable unless the lemma names that address, and an instruction with no
meaning here makes every register a new variable. So a lemma must check what its terms depend on.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ...model.nmethod import NMethod, Routine
from ...model.nmethod.decode import Imm, Instruction, Mem, Operand, Reg
from ...model.nmethod.flow import Flow
from . import semantics
from . import terms as t
from .terms import Term

_WITHOUT_EFFECT = ("nop", "push")  # rsp is not tracked


@dataclass(slots=True)
class ProbePath:
    registers: dict[int, Term]
    flags: Term = field(default_factory=t.variable)
    conditions: tuple[Term, ...] = ()
    loads: tuple[Mem, ...] = ()
    call: Routine | None = None  # what it ends in, if in a call
    loops: bool = False  # it ends in a back edge, whose test is the last condition

    def forget(self) -> None:
        self.registers, self.flags = {}, t.variable()


@dataclass(frozen=True, slots=True)
class Probe:
    """The terms that stand for its inputs are 64 bits wide."""

    nmethod: NMethod
    arguments: Mapping[int, Term] = field(default_factory=dict)  # by register
    memory: Mapping[Mem, Term] = field(default_factory=dict)
    immediates: Mapping[int, Term] = field(default_factory=dict)  # constants of the probe that could be any other

    def paths(self) -> Iterator[ProbePath]:
        flow = Flow(self.nmethod)
        pending = [(self.nmethod.entry, ProbePath(dict(self.arguments)))]
        while pending:
            pc, path = pending.pop()
            instruction, successors = flow.instructions[pc], flow.successors(pc)
            name = instruction.mnemonic
            if name == "call" or not successors:
                yield replace(path, call=None if name == "ret" else flow.routine(instruction))
                continue
            if name[0] != "j":
                self._execute(path, instruction)
                ways = [(successors[0], path)]
            elif name[1:] in semantics.CONDITIONS:
                taken = semantics.condition(path.flags, name[1:])
                ways = [
                    (onward, replace(path, registers=dict(path.registers), conditions=(*path.conditions, condition)))
                    for onward, condition in zip(successors, (t.negation(taken), taken), strict=False)
                ]
            else:
                ways = [(successors[0], path)]
            for onward, way in ways:
                if (pc, onward) in flow.back_edges:
                    yield replace(way, loops=True)
                else:
                    pending.append((onward, way))

    def _execute(self, path: ProbePath, instruction: Instruction) -> None:
        name, operands = instruction.mnemonic, instruction.operands or ()
        if name in _WITHOUT_EFFECT:
            return
        if not operands or isinstance(operands[0], Imm) or operands[0].size > 8:
            return path.forget()
        target, result, flags = operands[0], None, None
        width = 8 * target.size
        if name == "pop":
            result = t.variable()
        elif name in ("mov", "movabs"):
            # A move of an immediate fills its register, whichever encoding the assembler chose.
            is_named = isinstance(operands[1], Imm) and operands[1].value in self.immediates
            result = self._read(path, operands[1], 64 if is_named else width)
        elif name.startswith("cmov") and name[4:] in semantics.CONDITIONS:
            kept, chosen = (self._read(path, operand, width) for operand in operands)
            result = t.choice(semantics.condition(path.flags, name[4:]), chosen, kept)
        elif name in semantics.COMPARING:
            flags = semantics.COMPARING[name](*(self._read(path, operand, width) for operand in operands))[1]
        elif name in semantics.UPDATING and len(operands) <= 2:
            result, flags = semantics.UPDATING[name](*(self._read(path, operand, width) for operand in operands))
        else:
            return path.forget()
        path.flags = flags or path.flags
        if result and isinstance(target, Reg):
            path.registers[target.number] = t.extend(result) if width >= 32 else t.variable()

    def _read(self, path: ProbePath, operand: Operand, width: int) -> Term:
        if isinstance(operand, Imm):
            return t.low(self.immediates.get(operand.value) or t.constant(operand.value), width)
        if isinstance(operand, Reg):
            return t.low(path.registers.setdefault(operand.number, t.variable()), width)
        path.loads += (operand,)
        return t.low(self.memory.get(operand) or t.variable(), width)
