"""Passes over everything in a program that is not a statement."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from typing import TypeVar

from ...model.ir import program as ir
from ...model.ir.hierarchy import Hierarchy
from ...model.ir.reachability import without_garbage
from ...model.ir.walk import all_expressions, assigned_local, expressions
from .editing import with_method, with_statements

T = TypeVar("T")

_SHORT_ARRAY = 16  # elements


def _mentioned(block: ir.Block) -> set[ir.Expr | None]:
    return {e for s in ir.statements_in(block) for e in (assigned_local(s), *expressions(s))}


def _is_override(method: ir.Method, program: ir.Program) -> bool:
    is_subtype, selector = Hierarchy(program.classes).is_subtype, ir.selector_of(method.name)
    others = (other.name for other in program.methods if other is not method and ir.selector_of(other.name) == selector)
    return any(is_subtype(ir.owner_of(method.name), ir.owner_of(other)) for other in others)


def drop_unused(program: ir.Program) -> Iterator[ir.Program]:
    """Drops one kind of declaration at a time, since even what is unused shifts registers, offsets and identities."""
    called = {program.entry, *(s.method for s in program.statements() if isinstance(s, ir.Call))}
    selectors = set(map(ir.selector_of, called))
    yield replace(program, methods=tuple(m for m in program.methods if ir.selector_of(m.name) in selectors))
    for override in (m for m in program.methods if m.name not in called and _is_override(m, program)):
        yield replace(program, methods=tuple(method for method in program.methods if method is not override))
    for method in program.methods:
        used = _mentioned(method.body)
        yield with_method(program, method, locals=tuple(local for local in method.locals if local in used))
    blocks = program.mutator, *(input_.stores for input_ in program.inputs), *(m.body for m in program.methods)
    used = set[ir.Expr | None]().union(*map(_mentioned, blocks))
    yield replace(program, statics=tuple(pair for pair in program.statics if pair[0] in used))
    # One that no statement names may still be what shows the failure.
    for static in (static for static, _ in program.statics if static not in used):
        yield replace(program, statics=tuple(pair for pair in program.statics if pair[0] != static))
    hierarchy = Hierarchy(program.classes)
    accessed = {
        (hierarchy.declarer(expr.base.type, expr.name), expr.name) for expr in used if isinstance(expr, ir.Field)
    }
    for klass in program.classes:
        for index, (name, _) in enumerate(klass.fields):
            if hierarchy.declarer(klass.name, name) == klass.name and (klass.name, name) not in accessed:
                yield _without_field(program, klass, index)
    yield without_garbage(program)
    types = {node.type for method in program.methods for node in method.variables} | {m.result for m in program.methods}
    types |= {node.type for node in (*used, *program.objects, *dict(program.statics)) if node}
    types |= {expr.klass for expr in used if isinstance(expr, ir.InstanceOf)}
    types |= {type_ for klass in program.classes for _, type_ in klass.fields if type_ != klass.name}
    types |= {ir.referent_type(type_) for type_ in types if ir.strength_of(type_)}
    types |= {klass.parent for klass in program.classes if klass.parent}
    kept = [klass for klass in program.classes if not types.isdisjoint((klass.name, klass.name + "[]"))]
    names = {klass.name for klass in kept}
    classes = (replace(klass, interfaces=tuple(filter(names.__contains__, klass.interfaces))) for klass in kept)
    yield replace(program, classes=tuple(classes))


def _without_field(program: ir.Program, owner: ir.Class, index: int) -> ir.Program:
    """The field has the same index in each subclass."""
    hierarchy = Hierarchy(program.classes)

    def shorter(items: tuple[T, ...], type_: str) -> tuple[T, ...]:
        return items[:index] + items[index + 1 :] if hierarchy.is_subtype(type_, owner.name) else items

    if any(isinstance(expr, ir.NewValue) and expr.type == owner.name for expr in all_expressions(program)):
        return program
    classes = []
    for klass in program.classes:
        fields = shorter(klass.fields, klass.name)
        classes.append(replace(klass, fields=fields, volatile=tuple(filter(dict(fields).__contains__, klass.volatile))))
    objects = (replace(obj, values=shorter(obj.values, obj.type)) for obj in program.objects)
    return replace(program, classes=tuple(classes), objects=tuple(objects))


def drop_parameters(program: ir.Program) -> Iterator[ir.Program]:
    for method in (method for method in program.methods if not ir.owner_of(method.name)):
        used = _mentioned(method.body)
        for index, parameter in enumerate(method.parameters):
            yield _without_parameter(program, method, index, becomes_local=parameter in used)


def _without_parameter(program: ir.Program, method: ir.Method, index: int, becomes_local: bool) -> ir.Program:
    def edit(s: ir.Statement) -> ir.Block | None:
        if isinstance(s, ir.Call) and s.method == method.name:
            return (replace(s, arguments=s.arguments[:index] + s.arguments[index + 1 :]),)
        return None

    parameters, arguments = method.parameters, program.arguments
    locals_ = (parameters[index], *method.locals) if becomes_local else method.locals
    program = with_method(
        with_statements(program, edit), method, parameters=parameters[:index] + parameters[index + 1 :], locals=locals_
    )
    if method.name == program.entry:
        return replace(program, arguments=arguments[:index] + arguments[index + 1 :])
    return program


def zero_initial_values(program: ir.Program) -> Iterator[ir.Program]:

    def zeroed(values: tuple[ir.Initial, ...]) -> Iterator[tuple[ir.Initial, ...]]:
        yield tuple(ir.zero(value.type) for value in values)
        for at, value in enumerate(values):
            yield (*values[:at], ir.zero(value.type), *values[at + 1 :])

    def simpler(obj: ir.Object) -> Iterator[tuple[ir.Initial, ...]]:
        """A long array stays a repeated pattern. To zero its elements one by one would use up all tests."""
        if not ir.is_array(obj.type) or len(obj.values) <= _SHORT_ARRAY:
            return zeroed(obj.values)
        distinct = list(dict.fromkeys(obj.values))[:_SHORT_ARRAY]
        patterns = [*([value] for value in (ir.zero(ir.element_type(obj.type)), *distinct)), distinct[:2]]
        return (tuple(islice(cycle(pattern), len(obj.values))) for pattern in patterns)

    for arguments in zeroed(program.arguments):
        yield replace(program, arguments=arguments)
    statics = dict(program.statics)
    for values in zeroed(tuple(statics.values())):
        yield replace(program, statics=tuple(zip(statics, values, strict=True)))
    for obj in program.objects:
        # Cuts of each size, or an array that must stay long would lose one element in each round of all passes.
        cuts = range(len(obj.values).bit_length() if ir.is_array(obj.type) else 0)
        shorter = (obj.values[: -(1 << cut)] for cut in reversed(cuts))
        for values in (*shorter, *simpler(obj)):
            yield replace(program, objects=tuple(replace(o, values=values) if o is obj else o for o in program.objects))
