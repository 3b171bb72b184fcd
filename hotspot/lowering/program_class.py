"""Writes a whole program as one Java class, which can make its initial heap anew for each run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...model.ir import program as ir
from ...model.ir.printer import volatile_prefix
from ...model.ir.walk import all_expressions, named_objects
from .expressions import java_name
from .methods import JavaMethods, indented

IMPORTS = ("java.lang.invoke.VarHandle", "java.lang.ref.PhantomReference", "java.lang.ref.WeakReference")


def numbered_inputs(program: ir.Program) -> list[ir.Input]:
    """Returns the inputs in the order in which the harness numbers them. The first is the plain run."""
    kinds = list(ir.InputKind)
    return [ir.Input(ir.InputKind.WARM, ()), *sorted(program.inputs, key=lambda input_: kinds.index(input_.kind))]


def lower(
    program: ir.Program, name: str, expected: Mapping[str, str], warm_up_runs: int, has_refers_to: bool
) -> list[str]:
    """Returns the lines of a subclass of CheckedProgram, in which only the nested UnderTest is the program's code.

    `expected` holds the arguments of the calls of CheckedProgram.expect.
    """
    return _JavaClass(program, name, has_refers_to).lines(expected, warm_up_runs)


class _JavaClass(JavaMethods):
    def __init__(self, program: ir.Program, name: str, has_refers_to: bool) -> None:
        super().__init__(name, has_refers_to)
        self.program, self.inputs = program, numbered_inputs(program)
        exprs = all_expressions(program)
        self.named = named_objects(program, exprs)
        self.has_off_heap = any(isinstance(expr, ir.OffHeap) for expr in exprs)
        self.cloned = {expr.type for expr in exprs if isinstance(expr, ir.Clone)}
        self.parameters = program.method(program.entry).parameters

    def lines(self, expected: Mapping[str, str], warm_up_runs: int) -> list[str]:
        counts = [sum(input_.kind is kind for input_ in self.inputs) for kind in (ir.InputKind.WARM, ir.InputKind.LATE)]
        setup = [f"super({counts[0]}, {counts[1]}, {warm_up_runs});"]
        statements = list(self.program.statements())
        traits = {
            "hasReferents": any(ir.strength_of(obj.type) for obj in self.program.objects),
            "getsReferents": any(isinstance(each, ir.ReferentLoad) and each.other is None for each in statements),
        }
        setup += [f'super.entry = "{java_name(self.program.entry)}";']
        setup += [f"super.{trait} = true;" for trait, holds in traits.items() if holds]
        setup += [f'expect("{key}", "{outcome}");' for key, outcome in expected.items()]
        sections = [
            *map(self._class, self.program.classes),
            list(self._globals()),
            self._under_test(),
            ["void reset() {", *indented(self._reset()), "}"],
            ["void run(Outcome outcome) throws Exception {", *indented([self._run()]), "}"],
            ["void describe(Outcome outcome) {", *indented(self._describe()), "}"],
            [f"{self.class_name}() {{", *indented(setup), "}"],
        ]
        return [f"final class {self.class_name} extends CheckedProgram {{", *indented(spaced(sections)), "}"]

    def _class(self, klass: ir.Class) -> list[str]:
        name, is_cloned = java_name(klass.name), klass.name in self.cloned
        body = [
            f"{volatile_prefix(f in klass.volatile)}{self.type(type_)} {java_name(f)};" for f, type_ in klass.fields
        ]
        if is_cloned:
            body.append(f"public {name} clone() throws CloneNotSupportedException {{ return ({name}) super.clone(); }}")
        adds = [_add(f"{klass.name}.{field}", type_, java_name(field)) for field, type_ in klass.fields]
        body += ["public void describe(Outcome outcome) {", *indented(adds), "}"]
        interfaces = "Outcome.Part, Cloneable" if is_cloned else "Outcome.Part"
        return [f"static final class {name} implements {interfaces} {{", *indented(body), "}"]

    def _globals(self) -> Iterator[str]:
        for obj in self.named:
            # To C2 a static final is an immediate oop. A Reference cannot be reset, so it is made anew.
            head = f"{self.type(obj.type)} {java_name(obj.name)}"
            yield f"static {head};" if ir.strength_of(obj.type) else f"static final {head} = {self._new(obj)};"
        for static, _ in self.program.statics:
            yield f"static {volatile_prefix(static.volatile)}{self.type(static.type)} {java_name(static.name)};"
        for parameter, argument in zip(self.parameters, self.program.arguments, strict=True):
            if isinstance(argument, ir.Constant):
                yield f"static {self.type(parameter.type)} argument${parameter.name};"
        if self.has_off_heap:
            yield f"static final long offHeap = OffHeap.UNSAFE.allocateMemory({8 * ir.OFF_HEAP_WORDS});"

    def _under_test(self) -> list[str]:
        methods = [self.method(method) for method in self.program.methods]
        handles = [f"static final VarHandle {name} = {value};" for name, value in self.handles.items()]
        return ["static final class UnderTest {", *indented(spaced([handles, *methods])), "}"]

    def _new(self, obj: ir.Object) -> str:
        if ir.strength_of(obj.type):
            return self.new_reference(obj.type, self.value(obj.values[0]))
        return self.value(ir.New(obj.type, ir.Literal(ir.INT, len(obj.values)) if ir.is_array(obj.type) else None))

    def _reset(self) -> Iterator[str]:
        program, named = self.program, {obj.name for obj in self.named}
        for obj in sorted(program.objects, key=lambda obj: bool(ir.strength_of(obj.type))):
            if obj.name not in named or ir.strength_of(obj.type):
                declared = "" if obj.name in named else f"{self.type(obj.type)} "
                yield f"{declared}{java_name(obj.name)} = {self._new(obj)}; apart();"
        fields = {klass.name: klass.fields for klass in program.classes}
        for obj in program.objects:
            name = java_name(obj.name)
            if ir.is_array(obj.type) and obj.values:
                pattern = ", ".join(_shortest_pattern(list(map(self.value, obj.values))))
                yield f"Elements.repeat({name}, new {self.type(obj.type)} {{{pattern}}});"
            elif obj.type in fields and obj.values:
                pairs = zip(fields[obj.type], obj.values, strict=True)
                yield " ".join(f"{name}.{java_name(field)} = {self.value(value)};" for (field, _), value in pairs)
        yield from (self.assignment(static, value) for static, value in program.statics)
        for parameter, argument in zip(self.parameters, program.arguments, strict=True):
            if isinstance(argument, ir.Constant):
                yield f"argument${parameter.name} = {self.value(argument)};"
        if self.has_off_heap:
            yield f"OffHeap.UNSAFE.setMemory(offHeap, {8 * ir.OFF_HEAP_WORDS}, (byte) 0);"
        for number, input_ in enumerate(self.inputs[1:], 1):
            stores = (self.assignment(s.target, s.value) for s in input_.stores if isinstance(s, ir.Assign))
            yield f"if (input == {number}) {{ {' '.join(stores)} }}  // {input_.kind}"

    def _run(self) -> str:
        entry = self.program.method(self.program.entry)
        arguments = (
            f"argument${parameter.name}" if isinstance(argument, ir.Constant) else self.value(argument)
            for parameter, argument in zip(self.parameters, self.program.arguments, strict=True)
        )
        call = f"UnderTest.{java_name(entry.name)}({', '.join(arguments)})"
        return f"{call};" if entry.result == ir.VOID else _add("the result", entry.result, call)

    def _describe(self) -> Iterator[str]:
        roots: list[ir.Static | ir.Object] = [*(static for static, _ in self.program.statics), *self.named]
        yield from (_add(root.name, root.type, java_name(root.name)) for root in roots)
        yield "outcome.addObjects();"
        if self.has_off_heap:
            add = _add("an off-heap word", ir.LONG, "OffHeap.UNSAFE.getLong(offHeap + 8L * i$)")
            yield f"for (int i$ = 0; i$ < {ir.OFF_HEAP_WORDS}; i$++) {add}"


def _add(label: str, type_: str, value: str) -> str:
    form = " (as bits)" if type_ == ir.DOUBLE else " (as an object's number)" if ir.is_reference(type_) else ""
    return f'outcome.add("{label}{form}", {value});'


def spaced(sections: list[list[str]]) -> list[str]:
    """Joins the sections that are not empty, with a blank line between each two."""
    return [line for section in sections if section for line in ("", *section)][1:]


def _shortest_pattern(values: list[str]) -> list[str]:
    """Long arrays are mostly a few values, repeated."""
    return next((values[:period] for period in range(1, 32) if values[period:] == values[:-period]), values)
