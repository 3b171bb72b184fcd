"""Writes a whole program as one Java class, which can make its initial heap anew for each run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...model.ir import program as ir
from ...model.ir.hierarchy import Hierarchy
from ...model.ir.printer import supertypes_clause, volatile_prefix
from ...model.ir.walk import all_expressions, named_objects
from .methods import JavaMethods, indented, virtual_name
from .names import java_name


def numbered_inputs(program: ir.Program) -> list[ir.Input]:
    """Returns the inputs in the order in which the harness numbers them. The first is the plain run."""
    kinds = list(ir.InputKind)
    return [ir.Input(ir.InputKind.WARM, ()), *sorted(program.inputs, key=lambda input_: kinds.index(input_.kind))]


def lower(program: ir.Program, name: str, expected: Mapping[str, str], warm_up_runs: int, release: int) -> list[str]:
    """Returns the lines of a subclass of CheckedProgram, in which only the nested UnderTest is the program's code.

    `expected` holds the arguments of the calls of CheckedProgram.expect, and `release` is the number of the JDK.
    """
    return _JavaClass(program, name, release).lines(expected, warm_up_runs)


class _JavaClass(JavaMethods):
    def __init__(self, program: ir.Program, name: str, release: int) -> None:
        super().__init__(name, Hierarchy(program.classes), release)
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
        name, hierarchy = java_name(klass.name), self.hierarchy
        interfaces = list(map(java_name, klass.interfaces))
        body = [
            f"{volatile_prefix(field in klass.volatile)}{self.type(type_)} {java_name(field)};"
            for field, type_ in hierarchy.own_fields(klass)
        ]
        body += [
            self._virtual(method, klass) for method in self.program.methods if ir.owner_of(method.name) == klass.name
        ]
        if klass.kind is ir.ClassKind.INTERFACE:
            return [f"interface {name} {{", *indented(body), "}"]
        if klass.kind is ir.ClassKind.VALUE:
            fields = [ir.Local(type_, field) for field, type_ in klass.fields]
            stores = "".join(f"this.{self.value(field)} = {self.value(field)}; " for field in fields)
            body.append(f"{name}({self.parameters_of(fields)}) {{ {stores}}}")
        if not klass.parent:
            interfaces.append("Outcome.Value" if klass.kind is ir.ClassKind.VALUE else "Outcome.Part")
        if not klass.parent and any(hierarchy.is_subtype(cloned, klass.name) for cloned in self.cloned):
            interfaces.append("Cloneable")
            body.append(f"public {name} clone() throws CloneNotSupportedException {{ return ({name}) super.clone(); }}")
        adds = [self._add(f"{klass.name}.{field}", type_, java_name(field)) for field, type_ in klass.fields]
        if hierarchy.is_related(klass.name):
            adds.insert(0, self._add("the number of an object's class", ir.INT, str(self.program.classes.index(klass))))
        body += ["public void describe(Outcome outcome) {", *indented(adds), "}"]
        # With no subclass, one that is not final still makes the compiler depend on there being none.
        modifier = "" if hierarchy.is_related(klass.name) or klass.kind is ir.ClassKind.VALUE else "final "
        supertypes = supertypes_clause(klass.parent and java_name(klass.parent), interfaces)
        return [f"static {modifier}{klass.kind} {name}{supertypes} {{", *indented(body), "}"]

    def _virtual(self, method: ir.Method, owner: ir.Class) -> str:
        """The method's code is in UnderTest, with all the rest that is compiled."""
        others = method.parameters[1:]
        modifier = "default" if owner.kind is ir.ClassKind.INTERFACE else "public"
        head = f"{modifier} {self.type(method.result)} {virtual_name(method.name)}({self.parameters_of(others)})"
        call = f"UnderTest.{java_name(method.name)}({', '.join(['this', *map(self.value, others)])});"
        return f"{head} throws Exception {{ {'' if method.result == ir.VOID else 'return '}{call} }}"

    def _is_made_anew(self, obj: ir.Object) -> bool:
        """Neither a Reference nor a value object can be reset."""
        return bool(ir.strength_of(obj.type)) or self.hierarchy.is_value(obj.type)

    def _globals(self) -> Iterator[str]:
        for obj in self.named:
            # To C2 a static final is an immediate oop.
            head = f"{self.type(obj.type)} {java_name(obj.name)}"
            yield f"static {head};" if self._is_made_anew(obj) else f"static final {head} = {self._new(obj)};"
        for static, _ in self.program.statics:
            yield f"static {volatile_prefix(static.volatile)}{self.type(static.type)} {java_name(static.name)};"
        for parameter, argument in zip(self.parameters, self.program.arguments, strict=True):
            if isinstance(argument, ir.Constant):
                yield f"static {self.type(parameter.type)} argument${parameter.name};"
        if self.has_off_heap:
            yield f"static final long offHeap = OffHeap.UNSAFE.allocateMemory({8 * ir.OFF_HEAP_WORDS});"

    def _under_test(self) -> list[str]:
        methods = [self.method(method) for method in self.program.methods]
        helpers = list(self.library.helpers.values())
        return ["static final class UnderTest {", *indented(spaced([helpers, *methods])), "}"]

    def _new(self, obj: ir.Object) -> str:
        if ir.strength_of(obj.type):
            return self.new_reference(obj.type, self.value(obj.values[0]))
        if self.hierarchy.is_value(obj.type):
            return self.value(ir.NewValue(obj.type, obj.values))
        return self.value(ir.New(obj.type, ir.Literal(ir.INT, len(obj.values)) if ir.is_array(obj.type) else None))

    def _reset(self) -> Iterator[str]:
        program, named = self.program, {obj.name for obj in self.named}
        for obj in sorted(program.objects, key=lambda obj: (bool(ir.strength_of(obj.type)), self._is_made_anew(obj))):
            type_, name = self.type(obj.type), java_name(obj.name)
            if self._is_made_anew(obj):
                yield f"{'' if obj.name in named else f'{type_} '}{name} = {self._new(obj)}; apart();"
            elif obj.name not in named:
                yield f"{type_} {name} = ({type_}) place({self._new(obj)});"
        fields = {klass.name: klass.fields for klass in program.classes}
        for obj in program.objects:
            name = java_name(obj.name)
            if ir.is_array(obj.type) and obj.values:
                pattern = ", ".join(_shortest_pattern(list(map(self.value, obj.values))))
                yield f"Elements.repeat({name}, new {self.type(obj.type)} {{{pattern}}});"
            elif not self._is_made_anew(obj) and obj.values:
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
        line = f"{call};" if entry.result == ir.VOID else self._add("the result", entry.result, call)
        procedures = (each.procedure for each in self.program.statements() if isinstance(each, ir.LibraryCall))
        if ir.Procedure.YIELD in procedures:
            return f"new Carrier() {{ void work() throws Exception {{ {line} }} }}.carry();"
        return line

    def _describe(self) -> Iterator[str]:
        roots: list[ir.Static | ir.Object] = [*(static for static, _ in self.program.statics), *self.named]
        yield from (self._add(root.name, root.type, java_name(root.name)) for root in roots)
        yield "outcome.addObjects();"
        if self.has_off_heap:
            add = self._add("an off-heap word", ir.LONG, "OffHeap.UNSAFE.getLong(offHeap + 8L * i$)")
            yield f"for (int i$ = 0; i$ < {ir.OFF_HEAP_WORDS}; i$++) {add}"

    def _add(self, label: str, type_: str, value: str) -> str:
        if type_ in ir.VECTORS:
            return self._add(f"the sum of the lanes of {label}", ir.INT, self.library.sum_of_lanes(value))
        form = " (as bits)" if type_ in ir.FLOATING else " (as an object's number)" if ir.is_reference(type_) else ""
        return f'outcome.add("{label}{form}", {value});'


def spaced(sections: list[list[str]]) -> list[str]:
    """Joins the sections that are not empty, with a blank line between each two."""
    return [line for section in sections if section for line in ("", *section)][1:]


def _shortest_pattern(values: list[str]) -> list[str]:
    """Long arrays are mostly a few values, repeated."""
    return next((values[:period] for period in range(1, 32) if values[period:] == values[:-period]), values)
