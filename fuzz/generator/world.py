"""A program's classes, objects and statics, and the mix of features that its code will have.

Most exceptions end a run too early to test much, so each reference is either *solid*, and never
null, or *nullable*. Code dereferences a nullable one only behind a test, or as a deliberate risk.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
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
# Each of these is in only some programs: feature -> (percent of programs, weight there)
OCCASIONAL_FEATURES = {
    "weak": (25, 6),
    "race": (15, 6),
    "clone": (25, 4),
    "array-copy": (20, 4),
    "off-heap": (10, 3),
    "vector": (15, 5),
    "lock": (15, 3),
    "local-object": (15, 3),
}
_INTS = (0, 1, 2, 3, -1, 7, 31, 32, 100, -128, MAX_INT, MIN_INT)
_LONGS = (0, 1, -1, 63, 1 << 32, MAX_INT + 1, MAX_LONG, MIN_LONG)
LANES_LENGTH = 23  # room for the widest vector at any of 8 indices
_DOUBLES = (0.0, 1.0, -0.0, 0.5, -2.5, 1e10, -1e300, 5e-324, math.inf, math.nan)


@dataclass(slots=True)
class World:
    choices: Choices
    features: list[str] = field(default_factory=list)  # each as often as its weight
    numeric: list[str] = field(default_factory=lambda: [ir.INT])
    references: list[str] = field(default_factory=list)
    fields: dict[str, list[tuple[str, str]]] = field(default_factory=dict)  # type -> (class, field) that hold it
    nullable: set[str] = field(default_factory=set)  # names of fields and statics
    classes: list[ir.Class] = field(default_factory=list)
    constants: dict[str, list[ir.Constant]] = field(default_factory=dict)
    objects: list[ir.Object] = field(default_factory=list)
    statics: dict[str, list[ir.Static]] = field(default_factory=dict)
    initial_statics: list[tuple[ir.Static, ir.Initial]] = field(default_factory=list)
    volatile: set[str] = field(default_factory=set)  # names of fields
    weak: list[ir.Static] = field(default_factory=list)  # each holds a Reference to a Node
    raced: list[ir.Static | ir.Field] = field(default_factory=list)  # what the second mutator writes
    lanes: list[ir.Static] = field(default_factory=list)  # int arrays of LANES_LENGTH
    array_length: int = 4  # of every solid array
    risk: int = 0  # percent of accesses that may throw
    constant_rate: int = 0  # percent of references that are object constants
    sites: int = 0

    @property
    def index_mask(self) -> int:
        """It keeps an index in bounds."""
        return (1 << self.array_length.bit_length() - 1) - 1

    def field_of(self, base: ir.Expr, name: str, type_: str) -> ir.Field:
        return ir.Field(type_, base, name, name in self.volatile)

    def add_static(self, type_: str, prefix: str, value: ir.Initial, volatile: bool = False) -> ir.Static:
        static = ir.Static(type_, f"{prefix}{len(self.initial_statics)}", volatile)
        self.initial_statics.append((static, value))
        return static

    def add_object(self, type_: str, values: Iterable[ir.Initial]) -> ir.Constant:
        """Code names only those in `constants`."""
        self.objects.append(ir.Object(f"o{len(self.objects)}", type_, tuple(values)))
        return ir.Constant(type_, self.objects[-1].name)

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

    def opaque(self, value: int, type_: str = ir.INT) -> ir.Static:
        """A static that nothing writes: the generator knows its value, and the compiler does not."""
        return self.add_static(type_, "k", ir.Literal(type_, value))


def make_world(choices: Choices) -> World:
    world = World(choices)
    # Leaving features out lets the others meet each other more often.
    for feature, weight in FEATURES.items():
        world.features += [feature] * (weight * choices.pick((1, 1, 1, 0, 2, 3)))
    for feature, (percent, weight) in OCCASIONAL_FEATURES.items():
        world.features += [feature] * (weight * choices.pick((1, 2)) if choices.chance(percent) else 0)
    world.features += ["load", "store"]
    world.numeric += [type_ for type_ in (ir.LONG, ir.DOUBLE) if choices.chance(50)]
    world.risk = choices.pick((0, 0, 0, 0, 0, 1, 2, 8))
    world.constant_rate = choices.pick((0, 5, 5, 20))
    world.array_length = choices.pick((2, 3, 4, 4, 5, 8))
    _add_classes(world)
    _add_objects(world)
    if "weak" in world.features:
        _add_references(world)
    if "race" in world.features:
        _add_raced_slots(world)
    for _ in range(choices.between(1, 2) if "vector" in world.features else 0):
        array = world.add_object("int[]", [world.literal(ir.INT) for _ in range(LANES_LENGTH)])
        world.lanes.append(world.add_static(array.type, "lanes", array))
    return world


def _add_classes(world: World) -> None:
    choices = world.choices
    names = ["Node", "Leaf"][: 1 + choices.chance(30)]
    copies = "clone" in world.features or "array-copy" in world.features
    rates = ("Node", 90 if copies else 55), (choices.pick(world.numeric), 25)
    arrays = [f"{name}[]" for name, rate in rates if choices.chance(rate)]
    volatile_rate = choices.pick((0, 0, 0, 30))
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
        volatile = tuple(member for member, _ in declared if volatile_rate and choices.chance(volatile_rate))
        world.volatile.update(volatile)
        world.classes.append(ir.Class(name, tuple(declared), volatile))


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


def _add_references(world: World) -> None:
    """Most referents are reachable in no other way, or only from another referent."""
    choices, referents = world.choices, list[ir.Initial]()
    for _ in range(choices.between(1, 3)):
        fields = world.classes[0].fields
        values = [
            choices.pick(referents) if referents and t == "Node" and choices.chance(40) else world.initial(t, name)
            for name, t in fields
        ]
        referents.append(world.add_object("Node", values))
    for number, referent in enumerate((*referents, choices.pick([*referents, *world.constants["Node"][:2]]))):
        type_ = f"{ir.PHANTOM if number and choices.chance(25) else ir.WEAK}<Node>"
        world.weak.append(world.add_static(type_, "w", world.add_object(type_, [referent])))


def _add_raced_slots(world: World) -> None:
    """They have a class of their own, which is never cloned."""
    members = (("g0", "Node"), ("g1", world.choices.pick(world.numeric)))
    world.classes.append(ir.Class("Shared", members, tuple(name for name, _ in members)))
    shared = world.add_object("Shared", [world.initial(type_) for _, type_ in members])
    world.raced = [ir.Field(type_, shared, name, True) for name, type_ in members]
    world.raced.append(world.add_static("Node", "v", world.initial("Node"), volatile=True))
