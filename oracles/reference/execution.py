"""How the reference interpreter executes statements. It can start at any of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NoReturn, assert_never

from ...model.heap_access import Activation, BackEdge, HeapAccess, JavaThrow
from ...model.ir import program as ir
from ...model.ir.arithmetic import BITS, integer_op
from ...model.ir.races import RacedNames, is_raced
from ...model.nmethod import Resume
from .evaluation import OUT_OF_BOUNDS, Evaluation, OverLimit, Variables, not_null
from .interpreter_base import InterpreterBase


class Leave:
    """Says why a block was left early: it is BREAK, or else it carries the value of a `return`."""

    def __init__(self, value: Any = None) -> None:
        self.value = value


BREAK = Leave()
STEPS_PER_CATCH = 500  # about what it costs a JVM


class Execution(Evaluation):
    def __init__(
        self,
        interpreter: InterpreterBase,
        heap: HeapAccess,
        osr_site: int | None = None,
        raced: RacedNames | None = None,
    ) -> None:
        super().__init__(interpreter, heap)
        self.osr_site, self.raced = osr_site, interpreter.raced if raced is None else raced
        self.trail: list[int] = []
        self.loop_runs: list[tuple[ir.Loop, int]] = []
        self._waiting: list[tuple[int, Resume, Variables]] = []  # each frame that is in a call or a referent load

    @property
    def steps(self) -> int:
        return len(self.trail)

    def invoke(self, method: ir.Method, arguments: list[Any]) -> Any:
        self._step(method.site)
        variables = _zeroed(method)
        variables.update(zip((parameter.name for parameter in method.parameters), arguments, strict=True))
        return _result(method, self.block(method.body, variables))

    def resume(self, method: ir.Method, frame: Activation) -> Any:
        variables = _zeroed(method) | frame.variables
        if frame.site == method.site:
            return _result(method, self.block(method.body, variables))
        self._reallocate(method, frame, variables)
        return _result(method, self._resume_block(method.body, frame, variables))

    def live_locals(self) -> Iterator[Any]:
        for site, at, variables in self._waiting:
            yield from (variables[name] for name in self.interpreter.live[site, at])

    def _reallocate(self, method: ir.Method, frame: Activation, variables: Variables) -> None:
        """Makes the objects whose allocation the compiler eliminated, and takes the locks that went with it."""
        eliminated = {name.partition(".")[0] for name in frame.variables if "." in name}
        for local in (local for local in method.locals if local.name in eliminated):
            reference = variables[local.name] = self.heap.allocate(local.type, 0)
            for slot, (field, _) in enumerate(self.interpreter.layout.classes[local.type].fields):
                self.heap.store(reference, slot, variables.pop(f"{local.name}.{field}"))
            for held in ir.statements_in(method.body):
                if isinstance(held, ir.Synchronized) and held.local == local and _contains(held.body, frame.site):
                    self.heap.lock(reference)

    def _resume_block(self, block: ir.Block, frame: Activation, variables: Variables) -> Leave | None:
        """Runs the block from the frame's site, which is somewhere within it."""
        index, statement = next((i, s) for i, s in enumerate(block) if _contains((s,), frame.site))
        if statement.site == frame.site and frame.at is Resume.BEFORE:
            return self.block(block[index:], variables)
        return self._finish(statement, frame, variables) or self.block(block[index + 1 :], variables)

    def _finish(self, statement: ir.Statement, frame: Activation, variables: Variables) -> Leave | None:
        """Does the rest of a statement that compiled code has begun."""
        match statement:
            case ir.Loop():
                return self._finish_loop(statement, frame, variables)
            case ir.If():
                arm = statement.then if _contains(statement.then, frame.site) else statement.otherwise
                return self._resume_block(arm, frame, variables)
            case ir.Synchronized():
                leave = self._resume_block(statement.body, frame, variables)
                self.heap.unlock(variables[statement.local.name])
                return leave
            case ir.Call():
                if statement.result:
                    variables[statement.result.name] = frame.call_result
                return None
            case ir.Poll() | ir.Assign() | ir.Atomic() | ir.ReferentLoad() | ir.ArrayCopy() | ir.Break() | ir.Return():
                return None  # compiled code does these whole or not at all
            case ir.Try():
                raise NotImplementedError("the model has no exception handlers")
            case _:
                assert_never(statement)

    def _finish_loop(self, loop: ir.Loop, frame: Activation, variables: Variables) -> Leave | None:
        """The frame stands either at the loop's test or within its body."""
        if loop.site != frame.site:
            if leave := self._resume_block(loop.body, frame, variables):
                return None if leave is BREAK else leave
            self._advance(loop, variables)
        return self._iterate(loop, variables, test_first=True)

    def _step(self, site: int) -> None:
        self.site = site
        self.trail.append(site)
        if len(self.trail) > self.interpreter.max_steps:
            self.give_up(site)

    def give_up(self, site: int) -> NoReturn:
        raise OverLimit(site, f"the program does not end within {self.interpreter.max_steps:,} steps")

    def block(self, block: ir.Block, variables: Variables) -> Leave | None:
        for statement in block:
            self._step(statement.site)
            if leave := EXECUTORS[type(statement)](self, statement, variables):
                return leave
        return None

    def _before_access(self, access: ir.Expr, base: Any, slot: int) -> None:
        """Throws if the access is illegal, and otherwise lets the second mutator's stores take their turn."""
        self.check(access, base, slot)
        if is_raced(access, self.raced):
            self.heap.race(self.site)

    def _assign(self, statement: ir.Assign, variables: Variables) -> None:
        target, source = statement.target, statement.value
        if not isinstance(target, ir.Local):
            # Java evaluates the right-hand side before it checks the target.
            base, slot = self.address(target, variables)
            value = self.value(source, variables)
            self._before_access(target, base, slot)
            self.write(target, base, slot, value)
        elif self.raced and isinstance(source, (ir.Static, ir.Field)):
            base, slot = self.address(source, variables)
            self._before_access(source, base, slot)
            variables[target.name] = self.heap.load(base, slot)
        else:
            variables[target.name] = self.value(source, variables)

    def _atomic(self, statement: ir.Atomic, variables: Variables) -> None:
        base, slot = self.address(statement.slot, variables)
        *expected, new = (self.value(operand, variables) for operand in statement.operands)
        self._before_access(statement.slot, base, slot)
        found = self.heap.load(base, slot)
        succeeds = not expected or expected[0] == found
        if succeeds:
            self.heap.store(base, slot, new)
        if statement.result:
            variables[statement.result.name] = int(succeeds) if statement.kind is ir.AtomicKind.CAS else found

    def _call(self, statement: ir.Call, variables: Variables) -> None:
        arguments = [self.value(argument, variables) for argument in statement.arguments]
        self._waiting.append((statement.site, Resume.AFTER, variables))
        result = self.invoke(self.interpreter.methods[statement.method], arguments)
        self._waiting.pop()
        if statement.result:
            variables[statement.result.name] = result

    def _referent_load(self, statement: ir.ReferentLoad, variables: Variables) -> None:
        reference = self.value(statement.base, variables)
        other = statement.other and self.value(statement.other, variables)
        self._waiting.append((statement.site, Resume.BEFORE, variables))
        if statement.other:
            result = int(self.heap.refers_to(statement.site, not_null(reference), other))
        else:
            result = self.heap.get_referent(statement.site, not_null(reference))
        self._waiting.pop()
        if statement.result:
            variables[statement.result.name] = result

    def _array_copy(self, statement: ir.ArrayCopy, variables: Variables) -> None:
        source, start, target, position, count = (self.value(operand, variables) for operand in statement.operands)
        room = min(self.heap.length(not_null(source)) - start, self.heap.length(not_null(target)) - position)
        if min(start, position, count) < 0 or count > room:
            raise JavaThrow(OUT_OF_BOUNDS)
        values = [self.heap.load(source, index) for index in range(start, start + count)]
        for index, value in enumerate(values, position):
            self._step(statement.site)
            self.heap.store(target, index, value)

    def _synchronized(self, statement: ir.Synchronized, variables: Variables) -> Leave | None:
        reference = not_null(variables[statement.local.name])
        self.heap.lock(reference)
        leave = self.block(statement.body, variables)
        self.heap.unlock(reference)
        return leave

    def _try(self, statement: ir.Try, variables: Variables) -> Leave | None:
        depth = len(self._waiting)
        try:
            return self.block(statement.body, variables)
        except JavaThrow:
            del self._waiting[depth:]
            self.trail += [statement.site] * STEPS_PER_CATCH
            self._step(statement.site)
            return None

    def _if(self, statement: ir.If, variables: Variables) -> Leave | None:
        arm = statement.then if self.holds(statement.test, variables) else statement.otherwise
        return self.block(arm, variables)

    def _loop(self, loop: ir.Loop, variables: Variables) -> Leave | None:
        if loop.counter:
            variables[loop.counter.local.name] = self.value(loop.counter.start, variables)
        return self._iterate(loop, variables, loop.top_tested)

    def _iterate(self, loop: ir.Loop, variables: Variables, test_first: bool) -> Leave | None:
        trips, leave = 0, None
        again = not test_first or self.holds(loop.test, variables)
        while again:
            trips += 1
            if leave := self.block(loop.body, variables):
                break
            self._step(loop.site)
            self._advance(loop, variables)
            again = self.holds(loop.test, variables)
        self.loop_runs.append((loop, trips))
        return None if leave is BREAK else leave

    def _advance(self, loop: ir.Loop, variables: Variables) -> None:
        if counter := loop.counter:
            name = counter.local.name
            variables[name] = integer_op("+", variables[name], counter.stride, BITS[counter.local.type])
        if loop.site == self.osr_site:
            raise BackEdge(variables)

    def _return(self, statement: ir.Return, variables: Variables) -> Leave:
        return Leave(statement.value and self.value(statement.value, variables))


def _zeroed(method: ir.Method) -> Variables:
    return {local.name: ir.zero(local.type).value for local in method.variables}


def _result(method: ir.Method, leave: Leave | None) -> Any:
    return leave.value if leave else ir.zero(method.result).value


def _contains(block: ir.Block, site: int) -> bool:
    return any(statement.site == site for statement in ir.statements_in(block))


# A table is faster than `match`, and a test proves it complete.
EXECUTORS: dict[type, Callable[[Execution, Any, Variables], Leave | None]] = {
    ir.Assign: Execution._assign,
    ir.Atomic: Execution._atomic,
    ir.Call: Execution._call,
    ir.ReferentLoad: Execution._referent_load,
    ir.ArrayCopy: Execution._array_copy,
    ir.Synchronized: Execution._synchronized,
    ir.Try: Execution._try,
    ir.If: Execution._if,
    ir.Loop: Execution._loop,
    ir.Return: Execution._return,
    ir.Break: lambda *_: BREAK,
    ir.Poll: lambda *_: None,
}
