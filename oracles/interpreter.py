"""The reference interpreter: what a program means.

It runs whole programs on a heap of its own, and finishes deoptimized frames on the machine's.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ..model.heap_access import HeapAccess, JavaThrow
from ..model.ir import program as ir
from ..model.ir.arithmetic import BITS, COMPARISONS, convert, double_op, integer_op
from ..model.nmethod import Resume
from ..model.vm import MIRROR, Layout, object_size
from .outcome import Outcome, observe

MAX_STEPS = 100_000
MAX_HEAP_BYTES = 512 << 10

Variables = dict[str, Any]


class OverLimit(Exception):
    """The program runs too long or allocates too much to be valid."""

    def __init__(self, site: int, cause: str) -> None:
        super().__init__(cause)
        self.site = site


class _Leave:
    """Why a block was left early."""

    def __init__(self, value: Any = None) -> None:
        self.value = value


_BREAK = _Leave()


@dataclass(eq=False, slots=True)
class _Object:
    type: str
    values: list[Any]


class _OwnHeap:
    def __init__(self, layout: Layout) -> None:
        self.klasses = layout.klasses
        self.named = {obj.name: _Object(obj.type, []) for obj in layout.objects}
        for obj in layout.objects:
            self.named[obj.name].values = [self.initial(value) for value in obj.values]
        self.mirror = self.named[MIRROR]

    def initial(self, value: ir.Initial) -> Any:
        return self.named[value.name] if isinstance(value, ir.Constant) else value.value

    def load(self, reference: _Object, slot: int) -> Any:
        return reference.values[slot]

    def store(self, reference: _Object, slot: int, value: Any) -> None:
        reference.values[slot] = value

    def length(self, reference: _Object) -> int:
        return len(reference.values)

    def allocate(self, type_: str, length: int) -> _Object:
        klass = self.klasses[type_]
        types = [klass.element] * length if klass.element else klass.fields.values()
        return _Object(type_, [ir.zero(slot_type).value for slot_type in types])

    def contents(self, reference: _Object) -> tuple[str, Sequence[Any]]:
        return reference.type, reference.values


@dataclass(frozen=True, slots=True)
class Reference:
    """The expected outcome, and what the run did on the way."""

    outcome: Outcome
    steps: int
    visits: Counter[int]  # site -> executions; for a loop, trips; for a method, calls
    loop_runs: list[tuple[ir.Loop, int]]  # the trips of each execution of a loop


class Interpreter:
    def __init__(self, program: ir.Program, layout: Layout, max_steps: int = MAX_STEPS) -> None:
        self.program, self.layout, self.max_steps = program, layout, max_steps
        self.methods = {method.name: method for method in program.methods}
        self.slots = {
            (klass.name, name): number
            for klass in layout.classes.values()
            for number, (name, _) in enumerate(klass.fields)
        }

    def run(self) -> Reference:
        heap = _OwnHeap(self.layout)
        run = _Run(self, heap)
        entry = self.methods[self.program.entry]
        run.site = entry.site
        for obj in self.layout.objects:
            run.reserve(obj.type, len(obj.values))
        result = thrown = None
        try:
            result = run.invoke(entry, [heap.initial(value) for value in self.program.arguments])
        except JavaThrow as throw:
            thrown = str(throw)
        outcome = observe(heap, self.layout, entry.result, result, thrown)
        return Reference(outcome, len(run.trail), Counter(run.trail), run.loop_runs)

    def resume(self, heap: HeapAccess, method: str, site: int, at: Resume, variables: Variables, result: Any) -> Any:
        resumed = self.methods[method]
        variables = _zeroed(resumed) | variables
        return _result(resumed, _Run(self, heap).resume_block(resumed.body, site, at, variables, result))


def _zeroed(method: ir.Method) -> Variables:
    return {local.name: ir.zero(local.type).value for local in method.variables}


def _result(method: ir.Method, leave: _Leave | None) -> Any:
    return leave.value if leave else ir.zero(method.result).value


def _contains(block: ir.Block, site: int) -> bool:
    return any(statement.site == site for statement in ir.statements_in(block))


class _Run:
    def __init__(self, interpreter: Interpreter, heap: HeapAccess) -> None:
        self.interpreter, self.heap, self.slots = interpreter, heap, interpreter.slots
        self.site = 0
        self.trail: list[int] = []
        self.loop_runs: list[tuple[ir.Loop, int]] = []
        self.allocated = 0

    def invoke(self, method: ir.Method, arguments: list[Any]) -> Any:
        self._step(method.site)
        variables = _zeroed(method)
        variables.update(zip((parameter.name for parameter in method.parameters), arguments, strict=True))
        return _result(method, self._block(method.body, variables))

    def resume_block(self, block: ir.Block, site: int, at: Resume, variables: Variables, result: Any) -> _Leave | None:
        index, statement = next((i, s) for i, s in enumerate(block) if _contains((s,), site))
        leave = None
        if statement.site == site:
            if at is Resume.BEFORE:
                return self._block(block[index:], variables)
            if isinstance(statement, ir.Loop):
                leave = self._iterate(statement, variables, test_first=True)
            elif isinstance(statement, ir.Call) and statement.result:
                variables[statement.result.name] = result
        elif isinstance(statement, ir.If):
            arm = statement.then if _contains(statement.then, site) else statement.otherwise
            leave = self.resume_block(arm, site, at, variables, result)
        elif isinstance(statement, ir.Loop):
            leave = self.resume_block(statement.body, site, at, variables, result)
            if leave is None:
                _advance(statement, variables)
                leave = self._iterate(statement, variables, test_first=True)
            elif leave is _BREAK:
                leave = None
        return leave or self._block(block[index + 1 :], variables)

    def reserve(self, type_: str, length: int) -> None:
        # One word more, for collectors that put one before each object.
        self.allocated += object_size(self.interpreter.layout.klasses[type_], length) + 8
        if self.allocated > MAX_HEAP_BYTES:
            raise OverLimit(self.site, f"the program allocates more than {MAX_HEAP_BYTES >> 10} KiB")

    def _step(self, site: int) -> None:
        self.site = site
        self.trail.append(site)
        if len(self.trail) > self.interpreter.max_steps:
            raise OverLimit(site, f"the program does not end within {self.interpreter.max_steps:,} steps")

    def _block(self, block: ir.Block, variables: Variables) -> _Leave | None:
        for statement in block:
            self._step(statement.site)
            if leave := _STATEMENTS[type(statement)](self, statement, variables):
                return leave
        return None

    def _assign(self, statement: ir.Assign, variables: Variables) -> None:
        target = statement.target
        if isinstance(target, ir.Local):
            variables[target.name] = self._value(statement.value, variables)
        else:
            # Java evaluates the right-hand side before it checks the target.
            base, slot = self._address(target, variables)
            value = self._value(statement.value, variables)
            self._check(target, base, slot)
            self.heap.store(base, slot, value)

    def _atomic(self, statement: ir.Atomic, variables: Variables) -> None:
        base, slot = self._address(statement.slot, variables)
        *expected, new = (self._value(operand, variables) for operand in statement.operands)
        self._check(statement.slot, base, slot)
        found = self.heap.load(base, slot)
        succeeds = not expected or expected[0] == found
        if succeeds:
            self.heap.store(base, slot, new)
        if statement.result:
            variables[statement.result.name] = int(succeeds) if statement.kind is ir.AtomicKind.CAS else found

    def _call(self, statement: ir.Call, variables: Variables) -> None:
        arguments = [self._value(argument, variables) for argument in statement.arguments]
        result = self.invoke(self.interpreter.methods[statement.method], arguments)
        if statement.result:
            variables[statement.result.name] = result

    def _if(self, statement: ir.If, variables: Variables) -> _Leave | None:
        arm = statement.then if self._holds(statement.test, variables) else statement.otherwise
        return self._block(arm, variables)

    def _loop(self, loop: ir.Loop, variables: Variables) -> _Leave | None:
        if loop.counter:
            variables[loop.counter.local.name] = self._value(loop.counter.start, variables)
        return self._iterate(loop, variables, loop.top_tested)

    def _iterate(self, loop: ir.Loop, variables: Variables, test_first: bool) -> _Leave | None:
        trips, leave = 0, None
        again = not test_first or self._holds(loop.test, variables)
        while again:
            trips += 1
            if leave := self._block(loop.body, variables):
                break
            self._step(loop.site)
            _advance(loop, variables)
            again = self._holds(loop.test, variables)
        self.loop_runs.append((loop, trips))
        return None if leave is _BREAK else leave

    def _return(self, statement: ir.Return, variables: Variables) -> _Leave:
        return _Leave(statement.value and self._value(statement.value, variables))

    def _holds(self, test: ir.Compare, variables: Variables) -> bool:
        return COMPARISONS[test.op](self._value(test.left, variables), self._value(test.right, variables))

    def _value(self, expr: ir.Expr, variables: Variables) -> Any:
        if isinstance(expr, ir.Local):
            return variables[expr.name]
        if isinstance(expr, ir.Literal):
            return expr.value
        return _EXPRESSIONS[type(expr)](self, expr, variables)

    def _address(self, slot: ir.Slot | ir.Constant, variables: Variables) -> tuple[Any, int]:
        if isinstance(slot, ir.Field):
            return self._value(slot.base, variables), self.slots[slot.base.type, slot.name]
        if isinstance(slot, ir.Element):
            return self._value(slot.base, variables), self._value(slot.index, variables)
        return self.heap.mirror, self.slots[MIRROR, slot.name]

    def _check(self, access: ir.Expr, base: Any, slot: int) -> None:
        if base is None:
            raise JavaThrow("NullPointerException")
        if isinstance(access, ir.Element) and not 0 <= slot < self.heap.length(base):
            raise JavaThrow("ArrayIndexOutOfBoundsException")

    def _load(self, expr: ir.Slot | ir.Constant, variables: Variables) -> Any:
        base, slot = self._address(expr, variables)
        self._check(expr, base, slot)
        return self.heap.load(base, slot)

    def _length(self, expr: ir.Length, variables: Variables) -> int:
        base = self._value(expr.base, variables)
        self._check(expr, base, 0)
        return self.heap.length(base)

    def _binary(self, expr: ir.Binary, variables: Variables) -> Any:
        left, right = self._value(expr.left, variables), self._value(expr.right, variables)
        if expr.type == ir.DOUBLE:
            return double_op(expr.op, left, right)
        try:
            return integer_op(expr.op, left, right, BITS[expr.type])
        except ZeroDivisionError:
            raise JavaThrow("ArithmeticException") from None

    def _convert(self, expr: ir.Convert, variables: Variables) -> Any:
        return convert(self._value(expr.operand, variables), expr.type)

    def _new(self, expr: ir.New, variables: Variables) -> Any:
        length = 0 if expr.length is None else self._value(expr.length, variables)
        if length < 0:
            raise JavaThrow("NegativeArraySizeException")
        self.reserve(expr.type, length)
        return self.heap.allocate(expr.type, length)


def _advance(loop: ir.Loop, variables: Variables) -> None:
    if counter := loop.counter:
        name = counter.local.name
        variables[name] = integer_op("+", variables[name], counter.stride, BITS[counter.local.type])


_STATEMENTS: dict[type, Callable[[_Run, Any, Variables], _Leave | None]] = {
    ir.Assign: _Run._assign,
    ir.Atomic: _Run._atomic,
    ir.Call: _Run._call,
    ir.If: _Run._if,
    ir.Loop: _Run._loop,
    ir.Return: _Run._return,
    ir.Break: lambda *_: _BREAK,
    ir.Poll: lambda *_: None,
}
_EXPRESSIONS: dict[type, Callable[[_Run, Any, Variables], Any]] = {
    ir.Static: _Run._load,
    ir.Constant: _Run._load,
    ir.Field: _Run._load,
    ir.Element: _Run._load,
    ir.Length: _Run._length,
    ir.Binary: _Run._binary,
    ir.Convert: _Run._convert,
    ir.New: _Run._new,
}
