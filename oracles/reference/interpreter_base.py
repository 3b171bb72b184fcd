"""The part of an interpreter that its executions consult: the program, its step limit, and tables made from it."""

from __future__ import annotations

from functools import cached_property

from ...model.ir import program as ir
from ...model.ir.liveness import MethodLiveness
from ...model.ir.races import raced_names
from ...model.nmethod import Resume
from ...model.vm import Layout

MAX_STEPS = 100_000


class InterpreterBase:
    def __init__(self, program: ir.Program, layout: Layout, max_steps: int = MAX_STEPS) -> None:
        self.program, self.layout, self.max_steps = program, layout, max_steps
        self.methods = {method.name: method for method in program.methods}
        self.raced = raced_names(program)
        self.slots = {
            (klass.name, name): number
            for klass in layout.classes.values()
            for number, (name, _) in enumerate(klass.fields)
        }

    @cached_property
    def live(self) -> dict[tuple[int, Resume], frozenset[str]]:
        """Maps each point where a frame can be resumed to the locals that may still be read."""
        return {key: live for method in self.program.methods for key, live in MethodLiveness(method).live.items()}
