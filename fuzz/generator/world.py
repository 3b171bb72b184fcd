"""A program's classes, objects and statics, and the mix of features that its code will have.

Most exceptions end a run too early to test much, so each reference is either *solid*, and never
null, or *nullable*. Code dereferences a nullable one only behind a test, or as a deliberate risk.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from ...model.ir import program as ir
from ...model.ir.arithmetic import MAX_INT, MAX_LONG, MIN_INT, MIN_LONG
from .choices import Choices

# feature -> its usual weight among statements
FEATURES = {
    "load": 10,
    "store": 8,
    "arithmetic": 7,
    "repeat": 5,
    "poll": 3,
    "allocate": 2,
    "atomic": 3,
    "branch": 3,
    "null-test": 2,
    "acmp": 2,
    "counted-loop": 5,
    "general-loop": 1,
    "call": 2,
    "exit": 1,
}
_INTS = (0, 1, 2, 3, -1, 7, 31, 32, 100, -128, MAX_INT, MIN_INT)
_LONGS = (0, 1, -1, 63, 1 << 32, MAX_INT + 1, MAX_LONG, MIN_LONG)
_DOUBLES = (0.0, 1.0, -0.0, 0.5, -2.5, 1e10, -1e300, 5e-324, math.inf, math.nan)


@dataclass(slots=True)
class World:
    choices: Choices
    features: list[str] = field(default_factory=list)  # each as often as its weight
    numeric: list[str] = field(default_factory=lambda: [ir.INT])
    references: list[str] = field(default_factory=list)
    fields: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # type -> (class, field) that hold it
    nullable: set[str] = field(default_factory=set)  # names of fields, statics and locals
    classes: list[ir.Class] = field(default_factory=list)
    constants: dict[str, list[ir.Constant]] = field(default_factory=dict)
    objects: list[ir.Object] = field(default_factory=list)
    statics: dict[str, list[ir.Static]] = field(default_factory=dict)
    initial_statics: list[tuple[ir.Static, ir.Initial]] = field(default_factory=list)
    array_length: int = 4  # of every solid array; a power of two, so that a mask keeps an index in bounds
    risk: int = 0  # percent of accesses that may throw
    constant_rate: int = 0  # percent of references that are object constants
    sites: int = 0

    def new_site(self) -> int:
        self.sites += 1
        return self.sites - 1

    def literal(self, type_: str) -> ir.Literal:
        choices = self.choices
        if type_ == ir.DOUBLE:
            return ir.Literal(type_, choices.pick(_DOUBLES) if choices.chance(40) else choices.between(1, 99) / 8)
        if choices.chance(70):
            return ir.Literal(type_, choices.pick(_INTS if type_ == ir.INT else _LONGS))
        value = choices.between(MIN_INT, MAX_INT)
        return ir.Literal(type_, value if type_ == ir.INT else value * choices.below(1 << 31))

    def initial(self, type_: str, name: str = "") -> ir.Initial:
        if type_ in ir.NUMERIC:
            return self.literal(type_)
        if name in self.nullable and self.choices.chance(35):
            return ir.zero(type_)
        return self.choices.pick(self.constants[type_])

    def opaque(self, value: int) -> ir.Static:
        """A static that nothing writes: the generator knows its value, and the compiler does not."""
        static = ir.Static(ir.INT, f"k{len(self.initial_statics)}")
        self.initial_statics.append((static, ir.Literal(ir.INT, value)))
        return static


def make_world(choices: Choices) -> World:
    world = World(choices)
    # Leaving features out lets the others meet each other more often.
    for feature, weight in FEATURES.items():
        world.features += [feature] * (weight * choices.pick((1, 1, 1, 0, 2, 3)))
    world.features += ["load", "store"]
    world.numeric += [type_ for type_ in (ir.LONG, ir.DOUBLE) if choices.chance(50)]
    world.risk = choices.pick((0, 0, 0, 0, 0, 1, 2, 8))
    world.constant_rate = choices.pick((0, 5, 5, 20))
    world.array_length = choices.pick((2, 4, 4, 8))
    _add_classes(world)
    _add_objects(world)
    return world


def _add_classes(world: World) -> None:
    choices = world.choices
    names = ["Node", "Leaf"][: 1 + choices.chance(30)]
    arrays = [f"{name}[]" for name, rate in (("Node", 55), (choices.pick(world.numeric), 25)) if choices.chance(rate)]
    world.references = ["Node", "Node", *names, *arrays]
    count = 0
    for name in names:
        members = [("Node", False), ("Node", True), (ir.INT, False)]
        if name == "Node":
            members += [(type_, False) for type_ in (*world.numeric[1:], *names[1:], *arrays) if choices.chance(70)]
        start, declared = choices.below(len(members)), []
        for type_, nullable in members[start:] + members[:start]:
            member, count = f"f{count}", count + 1
            declared.append((member, type_))
            world.fields.setdefault(type_, []).append((name, member))
            if nullable:
                world.nullable.add(member)
        world.classes.append(ir.Class(name, tuple(declared)))


def _add_objects(world: World) -> None:
    choices, count = world.choices, 0
    types = list(dict.fromkeys(world.references))
    for type_ in types:
        wanted = choices.between(3, 6) if type_ == "Node" else choices.between(1, 2)
        world.constants[type_] = [ir.Constant(type_, f"o{count + number}") for number in range(wanted)]
        count += wanted
    fields = {klass.name: klass.fields for klass in world.classes}
    for constant in (constant for type_ in types for constant in world.constants[type_]):
        slots = fields.get(constant.type) or [("", ir.element_type(constant.type))] * world.array_length
        values = tuple(world.initial(type_, name) for name, type_ in slots)
        world.objects.append(ir.Object(constant.name, constant.type, values))
    for type_ in (*types, *world.numeric, "Node"):
        static = ir.Static(type_, f"s{len(world.initial_statics)}")
        if type_ in world.statics:
            world.nullable.add(static.name)
        world.statics.setdefault(type_, []).append(static)
        world.initial_statics.append((static, world.initial(type_, static.name)))
