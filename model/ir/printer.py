"""Prints a program as text. Parsing the text gives the same program, up to the numbering of sites."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import assert_never

from . import program as ir


def format_program(program: ir.Program, labels: Mapping[int, str] | None = None) -> str:
    declarations = []
    for klass in program.classes:
        members = "".join(f"{volatile_prefix(name in klass.volatile)}{type_} {name}; " for name, type_ in klass.fields)
        declarations.append(f"class {klass.name} {{ {members}}}")
    declarations += [_object(obj, program) for obj in program.objects]
    declarations += [
        f"static {volatile_prefix(s.volatile)}{s.type} {s.name} = {format_expr(value)};" for s, value in program.statics
    ]
    sections = ["\n".join(declarations)] if declarations else []
    sections += ["\n".join(_method(method, labels or {})) for method in program.methods]
    if program.mutator:
        sections.append("\n".join(["mutator {", *_block(program.mutator, {}, "    "), "}"]))
    for input_ in program.inputs:
        sections.append("\n".join([f"{input_.kind} {{", *_block(input_.stores, {}, "    "), "}"]))
    sections.append(f"run {program.entry}({_listed(program.arguments)});")
    return "\n\n".join(sections) + "\n"


def volatile_prefix(is_volatile: bool) -> str:
    return "volatile " if is_volatile else ""


def _object(obj: ir.Object, program: ir.Program) -> str:
    if ir.is_array(obj.type) or ir.strength_of(obj.type):
        return f"object {obj.type} {obj.name} = {{{_listed(obj.values)}}};"
    fields = next(klass.fields for klass in program.classes if klass.name == obj.type)
    entries = (
        f"{name}: {format_expr(value)}"
        for (name, type_), value in zip(fields, obj.values, strict=True)
        if format_expr(value) != format_expr(ir.zero(type_))  # by text, as -0.0 == 0.0
    )
    return f"object {obj.type} {obj.name} = {{{', '.join(entries)}}};"


def _method(method: ir.Method, labels: Mapping[int, str]) -> Iterator[str]:
    parameters = ", ".join(f"{parameter.type} {parameter.name}" for parameter in method.parameters)
    yield f"{method.result} {method.name}({parameters}) {{"
    if method.locals:
        yield "    " + " ".join(f"{local.type} {local.name};" for local in method.locals)
    yield from _block(method.body, labels, "    ")
    yield "}"


def _block(block: ir.Block, labels: Mapping[int, str], indent: str) -> Iterator[str]:
    for statement in block:
        start = indent + (f"{labels[statement.site]}: " if statement.site in labels else "")
        if isinstance(statement, ir.SimpleStatement):
            yield f"{start}{headline(statement)};"
            continue
        match statement:
            case ir.If():
                yield f"{start}{headline(statement)} {{"
                yield from _block(statement.then, labels, indent + "    ")
                if statement.otherwise:
                    yield indent + "} else {"
                    yield from _block(statement.otherwise, labels, indent + "    ")
                yield indent + "}"
            case ir.Loop(top_tested=False):
                yield f"{start}do {{"
                yield from _block(statement.body, labels, indent + "    ")
                yield f"{indent}}} while ({_test(statement.test)});"
            case ir.Loop() | ir.Synchronized() | ir.Try():
                yield f"{start}{headline(statement)} {{"
                yield from _block(statement.body, labels, indent + "    ")
                yield indent + "}"
            case _:
                assert_never(statement)


def headline(statement: ir.Statement) -> str:
    """Returns the statement on one line, without its body."""
    match statement:
        case ir.Assign(_, target, value):
            return f"{format_expr(target)} = {format_expr(value)}"
        case ir.Atomic(_, result, kind, slot, operands):
            return _invocation(result, kind, (slot, *operands))
        case ir.Call(_, result, method, arguments):
            return _invocation(result, method, arguments)
        case ir.ReferentLoad(_, result, base, other):
            return _invocation(result, f"{_operand(base)}.{'refersTo' if other else 'get'}", (other,) if other else ())
        case ir.ArrayCopy(_, operands):
            return _invocation(None, "arraycopy", operands)
        case ir.Synchronized(_, local):
            return f"synchronized ({local.name})"
        case ir.Try():
            return "try"
        case ir.If(_, test):
            return f"if ({_test(test)})"
        case ir.Loop(_, test, counter=ir.Counter(local, start, stride)):
            step = format_expr(ir.Literal(local.type, stride))
            return f"for ({local.name} = {format_expr(start)}; {_test(test)}; {local.name} += {step})"
        case ir.Loop(_, test, _, top_tested):
            return f"{'' if top_tested else 'do ... '}while ({_test(test)})"
        case ir.Return(_, value):
            return "return" if value is None else f"return {format_expr(value)}"
        case ir.Break():
            return "break"
        case ir.Poll():
            return "poll"
        case _:
            assert_never(statement)


def _invocation(result: ir.Local | None, name: str, arguments: tuple[ir.Expr, ...]) -> str:
    return f"{result.name + ' = ' if result else ''}{name}({_listed(arguments)})"


def _listed(exprs: tuple[ir.Expr, ...]) -> str:
    return ", ".join(map(format_expr, exprs))


def _test(test: ir.Compare) -> str:
    return f"{_operand(test.left)} {test.op} {_operand(test.right)}"


def _operand(expr: ir.Expr) -> str:
    text = format_expr(expr)
    return f"({text})" if needs_parentheses(expr) else text


def needs_parentheses(operand: ir.Expr) -> bool:
    """Says whether the expression must be in parentheses within another, in our text and in Java alike."""
    if isinstance(operand, (ir.Local, ir.Literal, ir.Constant, ir.Static, ir.Field, ir.Element, ir.OffHeap)):
        return False
    if isinstance(operand, (ir.Binary, ir.New, ir.NewReference)):
        return True
    if isinstance(operand, (ir.Length, ir.Convert, ir.Clone)):
        return False
    assert_never(operand)


def format_expr(expr: ir.Expr) -> str:
    match expr:
        case ir.Local() | ir.Static() | ir.Constant():
            return expr.name
        case ir.Literal(ir.NULL):
            return "null"
        case ir.Literal(ir.DOUBLE, value):
            return repr(value).replace("nan", "NaN").replace("inf", "Infinity")
        case ir.Literal(type_, value):
            return f"{value}L" if type_ == ir.LONG else str(value)
        case ir.Field(_, base, name):
            return f"{_operand(base)}.{name}"
        case ir.Element(type_, base, index):
            lanes = f" : {ir.VECTORS[type_]}" if type_ in ir.VECTORS else ""
            return f"{_operand(base)}[{format_expr(index)}{lanes}]"
        case ir.OffHeap(_, index):
            return f"offheap[{format_expr(index)}]"
        case ir.Clone(_, base):
            return f"{_operand(base)}.clone()"
        case ir.NewReference(type_, operand):
            return f"new {type_}({format_expr(operand)})"
        case ir.Length(_, base):
            return f"{_operand(base)}.length"
        case ir.Binary(_, op, left, right):
            return f"{_operand(left)} {op} {_operand(right)}"
        case ir.Convert(type_, operand):
            return f"({type_}) {_operand(operand)}"
        case ir.New(type_, length):
            return f"new {type_}()" if length is None else f"new {type_[:-1]}{format_expr(length)}]"
        case _:
            assert_never(expr)
