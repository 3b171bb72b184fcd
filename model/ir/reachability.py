"""Which of a program's objects can matter."""

from __future__ import annotations

from dataclasses import replace

from . import program as ir
from .walk import expressions


def without_garbage(program: ir.Program) -> ir.Program:
    objects, reached = {obj.name: obj for obj in program.objects}, set()
    pending = [expr for statement in program.statements() for expr in expressions(statement)]
    pending += (*program.arguments, *(value for _, value in program.statics))
    while pending:
        value = pending.pop()
        if isinstance(value, ir.Constant) and value.name not in reached:
            reached.add(value.name)
            pending += objects[value.name].values
    return replace(program, objects=tuple(obj for obj in program.objects if obj.name in reached))
