"""Whole programs for a real JDK. Their loops are not bound to end on every input; the interpreter settles that."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ....model.ir import program as ir
from ....model.ir.reachability import without_garbage
from ....model.ir.walk import expressions
from ...cases.sizes import MEAN_STATEMENTS
from ..choices import Choices
from ..programs import program_in
from ..world import OCCASIONAL_FEATURES, World, make_world
from . import probes
from .hot_loops import HotLoops
from .inputs import input_of, late_inputs, warm_inputs
from .kernels import Kernels
from .stage import Stage

_NUMERIC_FEATURES = (
    *("reduction", "second-counter", "fixed-update", "fixed-update", "sweep", "sweep", "gather", "division"),
    *("extremum", "guarded", "guarded", "arithmetic", "hot-loop", "hot-loop", "kernel", "kernel"),
    *("kernel", "counter-exit", "try", "try"),
)
_HEAP_FEATURES = (
    *("load", "load", "store", "store", "repeat", "atomic", "acmp", "acmp", "search", "search", "null-test"),
    *("allocate", "poll", "call", "sweep", "idle-lock", "guarded", "hot-loop", "try"),
)
_KERNEL_SIZES = (1, 1, 1, 1, 1, 6, 12, 20)  # 1 is one loop, with a body of one to three statements


def generate_jdk_program(choices: Choices) -> ir.Program:
    """One in five is as large and mixed as the model's. The others are kernels, on numbers or on the heap."""
    world, kind = _world(choices), choices.pick(("mixed", "numbers", "numbers", "heap", "heap"))
    if kind == "mixed":
        stage = Stage(world, choices.pick((24, 100, 300)), fence_rate=10)
        world.features += _some(choices, (*_NUMERIC_FEATURES, "search", "fence", "idle-lock"), 4) * 2
        size = choices.between(MEAN_STATEMENTS // 2, MEAN_STATEMENTS * 5 // 3)
        program = program_in(world, size, partial(HotLoops, stage))
    else:
        if kind == "heap":
            features = (*_HEAP_FEATURES, *(name for name in OCCASIONAL_FEATURES if name in world.features))
            stage = Stage(world, choices.pick((100, 500, 500, 1500)), fence_rate=50)
        else:
            features, stage = _NUMERIC_FEATURES, Stage(world, choices.pick((200, 1000, 2500, 2500, 6000, 20_000)))
        world.features = _some(choices, features, choices.between(2, 6))
        program = program_in(world, choices.pick(_KERNEL_SIZES), partial(Kernels, stage))
    return _without_spare_parts(replace(program, inputs=(*warm_inputs(stage), *late_inputs(stage, program))))


def generate_probe(choices: Choices) -> ir.Program:
    world = _world(choices)
    world.risk, world.features = 0, _some(choices, probes.FEATURES, 3)
    stage = Stage(world, 12_000)
    generator = probes.Probes(stage, "main", ())
    program = program_in(world, 1, lambda *_: generator)
    wide = [(static, ir.Literal(static.type, value)) for static, value in generator.long_run.items()]
    return _without_spare_parts(
        replace(program, inputs=(*warm_inputs(stage), input_of(stage, ir.InputKind.PROBE, wide)))
    )


def _world(choices: Choices) -> World:
    """C2 makes its own vectors, from loops over arrays."""
    world = make_world(choices)
    world.features = [feature for feature in world.features if feature != "vector"]
    return world


def _without_spare_parts(program: ir.Program) -> ir.Program:
    """Each costs time in javac and in every run. An unused static still shows what was stored in its objects."""
    statements = list(program.statements())
    used = {expr for statement in statements for expr in expressions(statement) if isinstance(expr, ir.Static)}
    writes_objects = any(
        isinstance(s, ir.Atomic | ir.ArrayCopy)
        or (isinstance(s, ir.Assign) and isinstance(s.target, ir.Field | ir.Element))
        for method in program.methods
        for s in ir.statements_in(method.body)
    )
    statics = (
        pair for pair in program.statics if pair[0] in used or (writes_objects and ir.is_reference(pair[0].type))
    )
    return without_garbage(replace(program, statics=tuple(statics)))


def _some(choices: Choices, features: tuple[str, ...], count: int) -> list[str]:
    return [choices.pick(features) for _ in range(count)]
