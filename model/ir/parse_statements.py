"""Turns the syntax of one method into typed statements."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from . import program as ir
from .arithmetic import BITS, wrap
from .parse_expressions import binary
from .program_scope import ProgramScope
from .syntax import Syntax, error

MAX_VARIABLES = 200
BUILT_IN = (*ir.AtomicKind, "arraycopy")


class MethodReader:
    def __init__(self, scope: ProgramScope, syntax: Any) -> None:
        _, name, declared, body = syntax.children
        self.scope = scope
        self.names = replace(scope.globals, values=dict(scope.globals.values))
        parameters, self.result = scope.signatures[name]
        for written, parameter in zip(declared.children, parameters, strict=True):
            self.names.declare(written.children[1], parameter)
        self.locals: list[ir.Local] = []
        self.loop_depth = 0
        site = scope.new_site(syntax)
        scope.label(name, site)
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
        local = ir.Local(self.names.type(type_, also=ir.VECTORS), str(name))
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
            self.scope.label(parts[0], statement.site)
            return statement
        if syntax.data == "declare" and parts[2] is None:
            self._declare(parts[0], parts[1])
            return None
        site = self.scope.new_site(syntax)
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
                if _loads_referent(parts[0]):
                    return self._referent_load(site, None, parts[0])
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
            case "synchronized":
                local = self.names.lookup(parts[0])
                if not isinstance(local, ir.Local) or not ir.is_reference(local.type):
                    raise error(syntax, "'synchronized' needs a local that holds a reference")
                return ir.Synchronized(site, local, self._block(parts[1]))
            case "try_block":
                if parts[0] != "try":
                    hint = "; 'try' takes no 'catch', and drops any exception" if parts[0] == "catch" else ""
                    raise error(syntax, f"unexpected '{{' after '{parts[0]}'{hint}")
                return ir.Try(site, self._block(parts[1]))
            case "break_statement":
                if not self.loop_depth:
                    raise error(syntax, "'break' outside a loop")
                return ir.Break(site)
            case "return_statement":
                if (parts[0] is None) != (self.result == ir.VOID):
                    raise error(syntax, f"this method returns {self.result}")
                return ir.Return(site, parts[0] and self.names.typed(parts[0], self.result))
            case "poll":
                return ir.Poll(site)
        raise AssertionError(f"nothing reads the grammar's statement '{syntax.data}'")

    def _target(self, syntax: Syntax) -> ir.Local | ir.Slot:
        target = self.names.expression(syntax)
        if not isinstance(target, ir.Local | ir.Slot):
            raise error(syntax, "only a local, static, field, array element or off-heap word can be written")
        return target

    def _assign(self, site: int, target: ir.Local | ir.Slot, value: Syntax) -> ir.Statement:
        if value.data == "call" and isinstance(target, ir.Local):
            return self._call(site, target, value)
        if _loads_referent(value) and isinstance(target, ir.Local):
            return self._referent_load(site, target, value)
        return ir.Assign(site, target, self.names.typed(value, target.type))

    def _referent_load(self, site: int, result: ir.Local | None, syntax: Any) -> ir.ReferentLoad:
        written, name, given = syntax.children
        base, compares = self.names.expression(written), name == "refersTo"
        if ir.strength_of(base.type) not in ((ir.WEAK, ir.PHANTOM) if compares else (ir.WEAK,)):
            raise error(name, f"{base.type} has no such method '{name}'")
        _count_arguments(name, given, int(compares))
        referent = ir.referent_type(base.type)
        _check_result(name, result, ir.INT if compares else referent)
        return ir.ReferentLoad(site, result, base, self.names.typed(given.children[0], referent) if compares else None)

    def _array_copy(self, site: int, name: Any, given: Any) -> ir.ArrayCopy:
        _count_arguments(name, given, 5)
        array = self.names.expression(given.children[0]).type
        if not ir.is_array(array):
            raise error(name, f"{array} is not an array")
        operands = tuple(map(self.names.typed, given.children, (array, ir.INT, array, ir.INT, ir.INT)))
        if operands[2].type != array:
            raise error(name, f"{operands[2].type} is not an array")
        return ir.ArrayCopy(site, operands)

    def _call(self, site: int, result: ir.Local | None, syntax: Any) -> ir.Statement:
        name, given = syntax.children
        statement: ir.Statement
        if name == "arraycopy":
            statement, yields = self._array_copy(site, name, given), ir.VOID
        elif name in BUILT_IN:
            kind = ir.AtomicKind(name)
            _count_arguments(name, given, 2 if kind is ir.AtomicKind.XCHG else 3)
            slot = self._target(given.children[0])
            if isinstance(slot, ir.Local) or not ir.is_reference(slot.type):
                raise error(name, f"'{name}' needs a static, field or element that holds a reference")
            operands = tuple(self.names.typed(operand, slot.type) for operand in given.children[1:])
            statement = ir.Atomic(site, result, kind, slot, operands)
            yields = ir.INT if kind is ir.AtomicKind.CAS else slot.type
        else:
            arguments = (self.names.typed(*pair) for pair in self.scope.match_arguments(name, given))
            statement = ir.Call(site, result, str(name), tuple(arguments))
            yields = self.scope.signatures[name][1]
        _check_result(name, result, yields)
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


def _loads_referent(syntax: Syntax) -> bool:
    return syntax.data == "invoke" and syntax.children[1] in ("get", "refersTo")


def _count_arguments(name: Any, given: Any, count: int) -> None:
    if len(given.children) != count:
        raise error(name, f"'{name}' takes {count} arguments, not {len(given.children)}")


def _check_result(name: Any, result: ir.Local | None, yields: str) -> None:
    if result and result.type != yields:
        raise error(name, f"'{name}' yields {yields}, not {result.type}")
