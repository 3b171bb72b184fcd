"""Writes a program's methods and their statements in Java."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, assert_never

from ...model.ir import program as ir
from .expressions import JavaExpressions, constant_test, java_name, literal

_ATOMICS = {
    ir.AtomicKind.CAS: "compareAndSet",
    ir.AtomicKind.CMPXCHG: "compareAndExchange",
    ir.AtomicKind.XCHG: "getAndSet",
}


class _Code(NamedTuple):
    """Javac refuses a statement that its rules cannot reach, so the lowering follows those rules."""

    lines: list[str]
    completes: bool = True  # control can reach the end of the lines
    breaks: bool = False  # they hold a reachable `break` out of the enclosing loop


def indented(lines: Iterable[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]


class JavaMethods(JavaExpressions):
    def __init__(self, class_name: str, has_refers_to: bool) -> None:
        super().__init__(has_refers_to)
        self.class_name = class_name
        self.handles: dict[str, str] = {}  # the VarHandles that the methods use: name -> value

    def method(self, method: ir.Method) -> list[str]:
        parameters = ", ".join(f"{self.type(p.type)} {java_name(p.name)}" for p in method.parameters)
        body = self._block(method.body)
        lines = [f"{self.type(v.type)} {java_name(v.name)} = {self.zero(v.type)};" for v in method.locals] + body.lines
        if body.completes and method.result != ir.VOID:
            lines.append(f"return {self.zero(method.result)};")
        head = f"static {self.type(method.result)} {java_name(method.name)}({parameters}) throws Exception {{"
        return [head, *indented(lines), "}"]

    def assignment(self, target: ir.Local | ir.Slot, value: ir.Expr) -> str:
        match target:
            case ir.OffHeap():
                return f"OffHeap.UNSAFE.putLong({self.address(target)}, {self.value(value)});"
            case ir.Element() if target.type in ir.VECTORS:
                return f"Lanes.store({self.listed((target.base, target.index, value))});"
            case ir.Local() | ir.Static() | ir.Field() | ir.Element():
                return f"{self.value(target)} = {self.value(value)};"
            case _:
                assert_never(target)

    def _block(self, block: ir.Block) -> _Code:
        lines, breaks = [], False
        for statement in block:
            code = self._statement(statement)
            lines += code.lines
            breaks |= code.breaks
            if not code.completes:
                return _Code(lines, False, breaks)
        return _Code(lines, True, breaks)

    def _statement(self, statement: ir.Statement) -> _Code:
        match statement:
            case ir.Assign(_, target, value):
                return _Code([self.assignment(target, value)])
            case ir.Atomic():
                return _Code([self._atomic(statement)])
            case ir.Call(_, result, method, arguments):
                return _Code([f"{self._receiver(result)}{java_name(method)}({self.listed(arguments)});"])
            case ir.ReferentLoad():
                return _Code([self._referent_load(statement)])
            case ir.ArrayCopy(_, operands):
                return _Code([f"System.arraycopy({self.listed(operands)});"])
            case ir.Synchronized(_, local, block):
                body = self._block(block)
                return body._replace(lines=[f"synchronized ({self.value(local)}) {{", *indented(body.lines), "}"])
            case ir.Try(_, block):
                body = self._block(block)
                lines = ["try {", *indented(body.lines), "} catch (RuntimeException dropped$) {", "}"]
                return _Code(lines, breaks=body.breaks)
            case ir.If():
                return self._if(statement)
            case ir.Loop():
                return self._loop(statement)
            case ir.Break():
                return _Code(["break;"], completes=False, breaks=True)
            case ir.Return(_, result_value):
                return _Code([f"return {self.value(result_value)};" if result_value else "return;"], completes=False)
            case ir.Poll():
                return _Code(["CheckedProgram.poll();"])
            case _:
                assert_never(statement)

    def _receiver(self, result: ir.Local | None) -> str:
        return f"{self.value(result)} = " if result else ""

    def _if(self, branch: ir.If) -> _Code:
        then, otherwise = self._block(branch.then), self._block(branch.otherwise)
        lines = [f"if ({self.test(branch.test)}) {{", *indented(then.lines)]
        if otherwise.lines:
            lines += ["} else {", *indented(otherwise.lines)]
        return _Code([*lines, "}"], then.completes or otherwise.completes, then.breaks or otherwise.breaks)

    def _loop(self, loop: ir.Loop) -> _Code:
        body, constant, counter = self._block(loop.body), constant_test(loop.test), loop.counter
        test = "true" if constant else self.test(loop.test)
        if not loop.top_tested:
            lines = ["do {", *indented(body.lines), f"}} while ({test});"]
            return _Code(lines, body.breaks or (body.completes and not constant))
        start = self.assignment(counter.local, counter.start) if counter else ""
        if constant is False:
            return _Code([start] if start else [])
        head = f"while ({test}) {{"
        if counter:
            stride = literal(ir.Literal(counter.local.type, counter.stride))
            head = f"for ({start} {test}; {self.value(counter.local)} += {stride}) {{"
        return _Code([head, *indented(body.lines), "}"], body.breaks or not constant)

    def _atomic(self, atomic: ir.Atomic) -> str:
        slot, cast = atomic.slot, f"({self.type(atomic.slot.type)}) "
        handle, place = self._handle(slot)
        # A call links quickly, and inlines, only if each argument has the handle's own type.
        operands = [f"{cast}null" if operand.type == ir.NULL else self.value(operand) for operand in atomic.operands]
        call = f"{handle}.{_ATOMICS[atomic.kind]}({', '.join([*map(self.value, place), *operands])})"
        if not atomic.result:
            return f"{call};"
        if atomic.kind is ir.AtomicKind.CAS:
            return f"{self._receiver(atomic.result)}{call} ? 1 : 0;"
        return f"{self._receiver(atomic.result)}{cast}{call};"

    def _handle(self, slot: ir.Slot) -> tuple[str, tuple[ir.Expr, ...]]:
        """Declares a VarHandle for the slot. Returns its name, and the arguments that tell it which slot is meant."""
        match slot:
            case ir.Element():
                name = f"elements$of${slot.type}"
                self.handles[name] = f"Handles.elements({self.type(slot.base.type)}.class)"
                return name, (slot.base, slot.index)
            case ir.Field():
                owner = self.type(slot.base.type)
                name = f"{owner}${slot.name}"
                self.handles[name] = f'Handles.field({owner}.class, "{java_name(slot.name)}")'
                return name, (slot.base,)
            case ir.Static():
                name = f"static${slot.name}"
                self.handles[name] = f'Handles.field({self.class_name}.class, "{java_name(slot.name)}")'
                return name, ()
            case ir.OffHeap():
                raise AssertionError("atomics work on references, and an off-heap word holds none")
            case _:
                assert_never(slot)

    def _referent_load(self, load: ir.ReferentLoad) -> str:
        base = self.operand(load.base)
        if load.other is None:
            get = f"({self.value(load.result)} = {base}.get())" if load.result else f"{base}.get()"
            return f"CheckedProgram.saw({get} != null);"
        if self.has_refers_to:
            test = f"{base}.refersTo({self.value(load.other)})"
        else:
            test = f"CheckedProgram.refersTo({self.listed((load.base, load.other))})"
        return f"{self._receiver(load.result)}CheckedProgram.saw({test});"
