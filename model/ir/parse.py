"""Text to a well-typed Program."""

from __future__ import annotations

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from . import program as ir
from .arithmetic import BITS, wrap
from .parse_expressions import Names, binary
from .syntax import Syntax, TextError, error, read_syntax

MAX_STATEMENTS = 2000
MAX_METHODS = 32
MAX_VARIABLES = 200
# HotSpot passes this many arguments in registers; the model has no stack arguments.
MAX_GENERAL_PARAMETERS, MAX_DOUBLE_PARAMETERS = 6, 8


@dataclass(frozen=True, slots=True)
class ParsedProgram:
    program: ir.Program
    labels: dict[str, int]  # label or method name -> site
    lines: dict[int, int]  # site -> line


def parse_program(text: str) -> ParsedProgram:
    return _ProgramReader().read(read_syntax(text), text.rstrip().count("\n") + 1)


class _ProgramReader:
    def __init__(self) -> None:
        self.globals = Names()
        self.signatures: dict[str, tuple[tuple[ir.Local, ...], str]] = {}
        self.labels: dict[str, int] = {}
        self.lines: dict[int, int] = {}

    def read(self, tree: Syntax, last_line: int) -> ParsedProgram:
        def every(kind: str) -> list[Any]:
            return [child for child in tree.children if child.data == kind]

        classes = self._classes(every("klass"))
        for syntax in every("object"):
            type_, name = syntax.children[:2]
            self.globals.declare(name, ir.Constant(self.globals.type(type_), str(name)))
        objects = tuple(map(self._object, every("object")))
        statics = tuple(map(self._static, every("static")))
        for syntax in every("method"):
            self._signature(syntax)
        methods = self._callees_first([_MethodReader(self, syntax).method for syntax in every("method")])
        runs = every("run")
        if len(runs) != 1:
            line = runs[1].meta.line if runs else last_line
            raise TextError(line, "a program needs exactly one 'run METHOD(ARGUMENTS);' line")
        entry, given = runs[0].children
        arguments = tuple(self._initial(*pair) for pair in self.match_arguments(entry, given))
        program = ir.Program(classes, objects, statics, methods, str(entry), arguments)
        return ParsedProgram(program, self.labels, self.lines)

    def new_site(self, syntax: Syntax) -> int:
        site = len(self.lines)
        if site >= MAX_STATEMENTS + len(self.signatures):
            raise error(syntax, f"more than {MAX_STATEMENTS} statements")
        self.lines[site] = syntax.meta.line
        return site

    def label(self, token: Any, site: int) -> None:
        if token in self.labels:
            raise error(token, f"'{token}' already names a statement or a method")
        self.labels[str(token)] = site

    def match_arguments(self, name: Any, given: Any) -> list[tuple[Syntax, str]]:
        if name not in self.signatures:
            raise error(name, f"unknown method '{name}'")
        parameters = self.signatures[name][0]
        if len(given.children) != len(parameters):
            raise error(name, f"'{name}' takes {len(parameters)} arguments, not {len(given.children)}")
        return [(syntax, wanted.type) for syntax, wanted in zip(given.children, parameters, strict=True)]

    def _classes(self, syntaxes: list[Any]) -> tuple[ir.Class, ...]:
        known = self.globals.classes
        for name in (syntax.children[0] for syntax in syntaxes):
            if name in known or name == ir.VOID:
                raise error(name, f"'{name}' is already a type")
            known[str(name)] = {}
        for name, *members in (syntax.children for syntax in syntaxes):
            for type_, field in (member.children for member in members):
                if field in known[name]:
                    raise error(field, f"{name} already has a field '{field}'")
                known[name][str(field)] = self.globals.type(type_)
        return tuple(ir.Class(name, tuple(fields.items())) for name, fields in known.items())

    def _initial(self, syntax: Syntax, type_: str) -> ir.Initial:
        value = self.globals.typed(syntax, type_)
        if not isinstance(value, (ir.Literal, ir.Constant)):
            raise error(syntax, "expected a literal or the name of an object")
        return value

    def _object(self, syntax: Any) -> ir.Object:
        _, name, *entries = syntax.children
        type_ = self.globals.lookup(name).type
        if not ir.is_reference(type_):
            raise error(syntax, f"an object cannot be of type {type_}")
        if ir.is_array(type_):
            if any(entry.children[0] for entry in entries):
                raise error(syntax, "the elements of an array have no names")
            elements = (self._initial(entry.children[1], ir.element_type(type_)) for entry in entries)
            return ir.Object(str(name), type_, tuple(elements))
        fields = self.globals.classes[type_]
        given: dict[str, ir.Initial] = {}
        for entry in entries:
            field, value = entry.children
            if field not in fields or field in given:
                raise error(entry, f"expected 'FIELD: VALUE', once for any field of {type_}")
            given[field] = self._initial(value, fields[field])
        return ir.Object(str(name), type_, tuple(given.get(f, ir.zero(t)) for f, t in fields.items()))

    def _static(self, syntax: Any) -> tuple[ir.Static, ir.Initial]:
        type_, name, value = syntax.children
        static = ir.Static(self.globals.type(type_), str(name))
        self.globals.declare(name, static)
        return static, self._initial(value, static.type) if value else ir.zero(static.type)

    def _signature(self, syntax: Any) -> None:
        result, name, declared, _ = syntax.children
        if name in self.signatures or name in tuple(ir.AtomicKind):
            raise error(name, f"'{name}' is already defined")
        if len(self.signatures) == MAX_METHODS:
            raise error(name, f"more than {MAX_METHODS} methods")
        pairs = (parameter.children for parameter in declared.children)
        parameters = tuple(ir.Local(self.globals.type(type_), str(token)) for type_, token in pairs)
        doubles = sum(parameter.type == ir.DOUBLE for parameter in parameters)
        if doubles > MAX_DOUBLE_PARAMETERS or len(parameters) - doubles > MAX_GENERAL_PARAMETERS:
            limits = f"{MAX_DOUBLE_PARAMETERS} double and {MAX_GENERAL_PARAMETERS} other parameters"
            raise error(name, f"a method takes at most {limits}")
        self.signatures[str(name)] = parameters, self.globals.type(result, allow_void=True)

    def _callees_first(self, methods: list[ir.Method]) -> tuple[ir.Method, ...]:
        callees = {
            method.name: {s.method for s in ir.statements_in(method.body) if isinstance(s, ir.Call)}
            for method in methods
        }
        try:
            TopologicalSorter({name: sorted(called) for name, called in callees.items()}).prepare()
        except CycleError as cycle:
            names = cycle.args[1][::-1]
            line = self.lines[self.labels[names[0]]]
            raise TextError(line, f"recursion is not allowed: {' -> '.join(names)}") from None
        # Keep the written order where it already is right, so that printing and parsing agree.
        placed: dict[str, ir.Method] = {}
        while len(placed) < len(methods):
            ready = next(m for m in methods if m.name not in placed and callees[m.name] <= placed.keys())
            placed[ready.name] = ready
        return tuple(placed.values())


class _MethodReader:
    def __init__(self, reader: _ProgramReader, syntax: Any) -> None:
        _, name, declared, body = syntax.children
        self.reader = reader
        self.names = Names(reader.globals.classes, dict(reader.globals.values))
        parameters, self.result = reader.signatures[name]
        for written, parameter in zip(declared.children, parameters, strict=True):
            self.names.declare(written.children[1], parameter)
        self.locals: list[ir.Local] = []
        self.loop_depth = 0
        site = reader.new_site(syntax)
        reader.label(name, site)
        block = self._block(body)
        self.method = ir.Method(site, str(name), parameters, self.result, tuple(self.locals), block)

    def _block(self, syntax: Any) -> ir.Block:
        if syntax is None:
            return ()
        written = syntax.children if syntax.data == "block" else [syntax]
        return tuple(statement for statement in map(self._statement, written) if statement)

    def _loop_body(self, syntax: Syntax) -> ir.Block:
        self.loop_depth += 1
        body = self._block(syntax)
        self.loop_depth -= 1
        return body

    def _declare(self, type_: Syntax, name: Any) -> ir.Local:
        local = ir.Local(self.names.type(type_), str(name))
        # Locals are method-wide, but Java's habit is to declare `i` anew for each loop.
        if local not in self.locals:
            if len(self.locals) == MAX_VARIABLES:
                raise error(name, f"more than {MAX_VARIABLES} locals")
            self.names.declare(name, local)
            self.locals.append(local)
        return local

    def _statement(self, syntax: Any) -> ir.Statement | None:
        parts = syntax.children
        if syntax.data == "labelled":
            statement = self._statement(parts[1])
            if statement is None:
                raise error(syntax, "a declaration without a value cannot have a label")
            self.reader.label(parts[0], statement.site)
            return statement
        if syntax.data == "declare" and parts[2] is None:
            self._declare(parts[0], parts[1])
            return None
        site = self.reader.new_site(syntax)
        match syntax.data:
            case "declare":
                return self._assign(site, self._declare(parts[0], parts[1]), parts[2])
            case "assign":
                return self._assign(site, self._target(parts[0]), parts[1])
            case "step":
                target = self._target(parts[0])
                amount = self.names.expression(parts[2]) if parts[2:] else ir.Literal(ir.INT, 1)
                total = binary(parts[1][:-1], target, amount, syntax)
                value = total if total.type == target.type else ir.Convert(target.type, total)
                return ir.Assign(site, target, value)
            case "effect":
                if parts[0].data != "call":
                    raise error(syntax, "not a statement: expected an assignment, a call, break, return or poll")
                return self._call(site, None, parts[0])
            case "branch":
                return ir.If(site, self.names.test(parts[0]), self._block(parts[1]), self._block(parts[2]))
            case "for_loop":
                counter = self._counter(*parts[:3], *parts[4:6])
                return ir.Loop(site, self.names.test(parts[3]), self._loop_body(parts[6]), counter=counter)
            case "while_loop":
                return ir.Loop(site, self.names.test(parts[0]), self._loop_body(parts[1]))
            case "do_loop":
                body = self._loop_body(parts[0])
                return ir.Loop(site, self.names.test(parts[1]), body, top_tested=False)
            case "leave":
                if not self.loop_depth:
                    raise error(syntax, "'break' outside a loop")
                return ir.Break(site)
            case "give":
                if (parts[0] is None) != (self.result == ir.VOID):
                    raise error(syntax, f"this method returns {self.result}")
                return ir.Return(site, parts[0] and self.names.typed(parts[0], self.result))
        return ir.Poll(site)

    def _target(self, syntax: Syntax) -> ir.Local | ir.Slot:
        target = self.names.expression(syntax)
        if not isinstance(target, (ir.Local, ir.Static, ir.Field, ir.Element)):
            raise error(syntax, "only a local, static, field or array element can be written")
        return target

    def _assign(self, site: int, target: ir.Local | ir.Slot, value: Syntax) -> ir.Statement:
        if value.data == "call" and isinstance(target, ir.Local):
            return self._call(site, target, value)
        return ir.Assign(site, target, self.names.typed(value, target.type))

    def _call(self, site: int, result: ir.Local | None, syntax: Any) -> ir.Statement:
        name, given = syntax.children
        statement: ir.Statement
        if name in tuple(ir.AtomicKind):
            kind = ir.AtomicKind(name)
            count = 2 if kind is ir.AtomicKind.XCHG else 3
            if len(given.children) != count:
                raise error(name, f"'{name}' takes {count} arguments, not {len(given.children)}")
            slot = self._target(given.children[0])
            if isinstance(slot, ir.Local) or not ir.is_reference(slot.type):
                raise error(name, f"'{name}' needs a static, field or element that holds a reference")
            operands = tuple(self.names.typed(operand, slot.type) for operand in given.children[1:])
            statement = ir.Atomic(site, result, kind, slot, operands)
            yields = ir.INT if kind is ir.AtomicKind.CAS else slot.type
        else:
            arguments = (self.names.typed(*pair) for pair in self.reader.match_arguments(name, given))
            statement = ir.Call(site, result, str(name), tuple(arguments))
            yields = self.reader.signatures[name][1]
        if result and result.type != yields:
            raise error(name, f"'{name}' yields {yields}, not {result.type}")
        return statement

    def _counter(self, type_: Any, name: Any, start: Syntax, stepped: Any, stride: Any) -> ir.Counter:
        local = self._declare(type_, name) if type_ else self.names.lookup(name)
        if not isinstance(local, ir.Local) or local.type not in BITS or stepped != name:
            raise error(name, "a 'for' loop starts and steps one int or long local")
        op, *amount = stride.children
        step = self.names.typed(amount[0], local.type) if amount else ir.Literal(ir.INT, 1)
        if op[0] not in "+-" or not isinstance(step, ir.Literal) or not isinstance(step.value, int):
            raise error(stride, "a 'for' loop adds or subtracts a literal stride; use 'while' for any other")
        signed = wrap(step.value if op[0] == "+" else -step.value, BITS[local.type])
        return ir.Counter(local, self.names.typed(start, local.type), signed)
