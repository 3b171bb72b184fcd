"""Passes that remove statements."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...model.ir import program as ir
from ...model.ir.parse import MAX_DOUBLE_PARAMETERS, MAX_GENERAL_PARAMETERS
from ...model.ir.walk import assigned_local
from .editing import initial_values, substituted, with_method, with_replacement, with_statements


def delete(program: ir.Program) -> Iterator[ir.Program]:
    """Runs of statements, long ones first and from the end, where fewer others depend on them."""
    sites = [statement.site for statement in program.statements()][::-1]
    for length in (16, 4, 1):
        for start in range(0, len(sites), length):
            yield _without(program, frozenset(sites[start : start + length]))


def _without(program: ir.Program, sites: frozenset[int]) -> ir.Program:
    return with_statements(program, lambda statement: () if statement.site in sites else None)


def unwrap(program: ir.Program) -> Iterator[ir.Program]:
    """Puts a body in the place of what holds it. A loop or call may be needed only for its safepoint."""
    for statement in program.statements():
        poll = (ir.Poll(statement.site),)
        bodies: list[ir.Block] = [poll] if isinstance(statement, ir.Call) else []
        if isinstance(statement, ir.If):
            bodies = [statement.then, statement.otherwise]
        elif isinstance(statement, (ir.Synchronized, ir.Try)):
            bodies = [statement.body]
        elif isinstance(statement, ir.Loop) and not _breaks_out(statement.body):
            bodies = [statement.body, statement.body + poll, poll + statement.body]
        for body in bodies:
            yield with_replacement(program, statement.site, body)


def _breaks_out(block: ir.Block) -> bool:
    within = [s.then + s.otherwise for s in block if isinstance(s, ir.If)]
    within += [s.body for s in block if isinstance(s, (ir.Synchronized, ir.Try))]
    return any(isinstance(s, ir.Break) for s in block) or any(map(_breaks_out, within))


def start_in_callee(program: ir.Program) -> Iterator[ir.Program]:
    for number, method in enumerate(program.methods):
        for choice in (0, -1) if method.name != program.entry else ():
            arguments = tuple(initial_values(program, parameter.type)[choice] for parameter in method.parameters)
            yield replace(program, methods=program.methods[: number + 1], entry=method.name, arguments=arguments)


def local_to_parameter(program: ir.Program) -> Iterator[ir.Program]:
    """Passes a value in, instead of assigning it."""
    entry = program.method(program.entry)
    is_called = any(isinstance(s, ir.Call) and s.method == entry.name for s in program.statements())
    for statement in () if is_called else ir.statements_in(entry.body):
        if not (isinstance(statement, ir.Assign) and isinstance(local := statement.target, ir.Local)):
            continue
        parameters = tuple(dict.fromkeys((*entry.parameters, local)))
        doubles = sum(parameter.type == ir.DOUBLE for parameter in parameters)
        if (
            doubles > MAX_DOUBLE_PARAMETERS
            or len(parameters) - doubles > MAX_GENERAL_PARAMETERS
            or local.type in ir.VECTORS
        ):
            continue
        known = dict[ir.Expr, ir.Initial](program.statics).get(statement.value, statement.value)
        shorter = with_replacement(program, statement.site, ())
        shorter = with_method(
            shorter, entry, parameters=parameters, locals=tuple(v for v in entry.locals if v != local)
        )
        for value in [known] if isinstance(known, (ir.Literal, ir.Constant)) else initial_values(program, local.type):
            arguments = dict(zip(entry.parameters, program.arguments, strict=True)) | {local: value}
            yield replace(shorter, arguments=tuple(arguments.values()))


def inline_local(program: ir.Program) -> Iterator[ir.Program]:
    """Puts a local's only value where the local is read."""
    for method in program.methods:
        assigned = [assigned_local(statement) for statement in ir.statements_in(method.body)]
        locked = {s.local for s in ir.statements_in(method.body) if isinstance(s, ir.Synchronized)}
        for statement in ir.statements_in(method.body):
            if isinstance(statement, ir.Assign) and statement.value.type != ir.NULL:
                local = statement.target
                if isinstance(local, ir.Local) and assigned.count(local) == 1 and local not in locked:
                    shorter = with_replacement(program, statement.site, ())
                    body = shorter.method(method.name).body
                    yield with_method(shorter, method, body=substituted(body, local, statement.value))
