"""Whole programs for a real JDK. Their loops are not bound to end on every input; the interpreter settles that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ....model.ir import program as ir
from ....model.ir.intrinsics import OLDEST_RELEASE
from ....model.ir.reachability import without_garbage
from ....model.ir.walk import expressions
from ...cases.sizes import MEAN_STATEMENTS
from .. import mixes
from ..choices import Choices
from ..core.assembly import assemble_program
from ..core.feature import Feature, prepare
from ..core.heap import make_world
from ..core.methods import general_method
from ..core.world import Dialect, World
from ..features.hot_loops import HotLoopSettings
from ..features.long_arrays import lengthen_arrays
from .inputs import late_inputs, warm_inputs
from .kernels import elementwise_method, kernel_method
from .probes import probe_input, probe_method

_Kind = Callable[[World, list[Feature]], ir.Program]
_KERNEL_SIZES = (1, 1, 1, 1, 1, 6, 12, 20)  # 1 is one loop, with a body of one to three statements
_ANY_JDK = Dialect(OLDEST_RELEASE)
_VECTOR_PERCENT, _VALUE_PERCENT = 15, 60  # of programs, where the dialect has those


def generate_jdk_program(choices: Choices, dialect: Dialect = _ANY_JDK) -> ir.Program:
    """One program in five is as large and general as the model's. The others are kernels, on numbers or the heap."""
    return _generate(choices, dialect, (_general_program, 1), (_numeric_kernel, 2), (_heap_kernel, 2))


def generate_kernel(choices: Choices, dialect: Dialect = _ANY_JDK) -> ir.Program:
    return _generate(choices, dialect, (_numeric_kernel, 11), (_heap_kernel, 6), (_elementwise_kernel, 3))


def _generate(choices: Choices, dialect: Dialect, *kinds: tuple[_Kind, int]) -> ir.Program:
    general_mix = mixes.general_mix(choices)
    world = make_world(choices, general_mix, dialect)
    draw_program = choices.weighted(*kinds)
    if dialect.has_vector_api and choices.chance(_VECTOR_PERCENT):
        draw_program = _vector_program
    program = draw_program(world, general_mix)
    return _without_unused_statics(replace(program, inputs=(*warm_inputs(world), *late_inputs(world, program))))


def generate_probe(choices: Choices) -> ir.Program:
    """Draws a poll probe. It takes no risks, since an exception would end its long run."""
    world = make_world(choices, mixes.general_mix(choices))
    world.risk, world.max_repeats = 0, 12_000
    drawn = _some_of(choices, mixes.listed(mixes.PROBE), 3)
    program = assemble_program(world, [*_base_mix(), *drawn], probe_method, size=1)
    return _without_unused_statics(replace(program, inputs=(*warm_inputs(world), probe_input(world))))


def _general_program(world: World, general_mix: list[Feature]) -> ir.Program:
    choices = world.choices
    mix = _set_up(world, max_repeats=choices.pick((24, 100, 300)), fence_rate=10)
    added = _some_of(choices, mixes.listed(mixes.JDK_GENERAL), 4)
    mix += mixes.for_jdks(general_mix) + added * 2 + _of_values(world) * 4
    size = choices.between(MEAN_STATEMENTS // 2, MEAN_STATEMENTS * 5 // 3)
    return assemble_program(world, mix, general_method, size)


def _vector_program(world: World, general_mix: list[Feature]) -> ir.Program:
    """Its loops are short, since the Vector API is slow until C2 has compiled it."""
    mix = (
        _set_up(world, max_repeats=12, fence_rate=0) + mixes.for_jdks(general_mix) + mixes.listed(mixes.VECTOR_API) * 8
    )
    return assemble_program(world, mix, general_method, world.choices.between(6, 16))


def _of_values(world: World) -> list[Feature]:
    is_chosen = world.dialect.has_value_classes and world.choices.chance(_VALUE_PERCENT)
    return mixes.listed(mixes.VALUE_CLASSES) if is_chosen else []


def _numeric_kernel(world: World, general_mix: list[Feature]) -> ir.Program:
    mix = _set_up(world, max_repeats=world.choices.pick((200, 1000, 2500, 2500, 6000, 20_000)), fence_rate=0)
    return _kernel(world, mix, mixes.listed(mixes.NUMERIC_KERNEL))


def _elementwise_kernel(world: World, general_mix: list[Feature]) -> ir.Program:
    mix = _set_up(world, max_repeats=2500, fence_rate=0)
    lengthen_arrays(world)
    return assemble_program(world, mix, elementwise_method, world.choices.between(1, 3))


def _heap_kernel(world: World, general_mix: list[Feature]) -> ir.Program:
    """It may also draw the occasional features that its world was made for."""
    mix = _set_up(world, max_repeats=world.choices.pick((100, 500, 500, 1500)), fence_rate=50)
    occasional = mixes.for_jdks(feature for feature in mixes.OCCASIONAL if feature in general_mix)
    return _kernel(world, mix + _of_values(world), mixes.listed(mixes.HEAP_KERNEL) + occasional)


def _kernel(world: World, mix: list[Feature], candidates: list[Feature]) -> ir.Program:
    choices = world.choices
    drawn = _some_of(choices, candidates, choices.between(2, 6))
    return assemble_program(world, mix + drawn, kernel_method, choices.pick(_KERNEL_SIZES))


def _set_up(world: World, max_repeats: int, fence_rate: int) -> list[Feature]:
    """Prepares the world for the features that every program but a probe has, and returns them."""
    world.max_repeats = max_repeats
    world.state(HotLoopSettings).fence_rate = fence_rate
    mix = _base_mix() + mixes.listed(mixes.JDK_EXCEPT_PROBES)
    prepare(world, mix)
    return mix


def _base_mix() -> list[Feature]:
    return mixes.for_jdks(mixes.listed(mixes.ALWAYS)) + mixes.listed(mixes.JDK_ALWAYS)


def _some_of(choices: Choices, features: Sequence[Feature], count: int) -> list[Feature]:
    return [choices.pick(features) for _ in range(count)]


def _without_unused_statics(program: ir.Program) -> ir.Program:
    """Drops statics and objects that nothing uses, as each costs time in javac and in every run.

    If the program writes to objects, all statics that hold references stay, because they show what was written.
    """
    statements = program.statements()
    used = {expr for statement in statements for expr in expressions(statement) if isinstance(expr, ir.Static)}
    writes_objects = any(
        _writes_an_object(statement) for method in program.methods for statement in ir.statements_in(method.body)
    )
    statics = [
        (static, value)
        for static, value in program.statics
        if static in used or (writes_objects and ir.is_reference(static.type))
    ]
    return without_garbage(replace(program, statics=tuple(statics)))


def _writes_an_object(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Assign):
        return isinstance(statement.target, (ir.Field, ir.Element, ir.SegmentElement))
    return isinstance(statement, (ir.Atomic, ir.Access, ir.ArrayCopy, ir.LibraryCall))
