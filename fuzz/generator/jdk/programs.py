"""Whole programs for a real JDK. Their loops are not bound to end on every input; the interpreter settles that."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ....model.ir import program as ir
from ..choices import Choices
from ..programs import MEAN_STATEMENTS, program_in
from ..world import World, make_world
from . import probes
from .hot_loops import HotLoops
from .inputs import input_of, late_inputs, warm_inputs
from .kernels import Kernels
from .stage import Stage

_NUMERIC_FEATURES = (
    *("reduction", "recurrence", "second-counter", "fixed-update", "sweep", "sweep", "gather", "division"),
    *("extremum", "guarded", "guarded", "arithmetic", "hot-loop", "hot-loop"),
)
_HEAP_FEATURES = ("search", "search", "fence", "fence", "idle-lock", "sweep", "recurrence", "guarded", "hot-loop")


def generate_jdk_program(choices: Choices) -> ir.Program:
    """One in three is as large and mixed as the model's. The others are kernels, on numbers or on the heap."""
    world, kind = _world(choices), choices.below(3)
    if kind == 0:
        stage = Stage(world, choices.pick((24, 100, 300)))
        world.features += [*_some(choices, (*_NUMERIC_FEATURES, *_HEAP_FEATURES), 4) * 2]
        size = choices.between(MEAN_STATEMENTS // 2, MEAN_STATEMENTS * 5 // 3)
        program = program_in(world, size, partial(HotLoops, stage))
    else:
        on_heap = (*dict.fromkeys(world.features), *_HEAP_FEATURES)
        world.features = _some(choices, on_heap if kind == 1 else _NUMERIC_FEATURES, choices.between(2, 6))
        stage = Stage(
            world, choices.pick((100, 500, 500, 1500) if kind == 1 else (200, 1000, 2500, 2500, 6000, 20_000))
        )
        program = program_in(world, choices.pick((1, 1, 1, 6, 12, 20)), partial(Kernels, stage))
    return replace(program, inputs=(*warm_inputs(stage), *late_inputs(stage, program)))


def generate_probe(choices: Choices) -> ir.Program:
    world = _world(choices)
    world.risk, world.features = 0, _some(choices, probes.FEATURES, 3)
    stage = Stage(world, 12_000)
    generator = probes.Probes(stage, "main", ())
    program = program_in(world, 1, lambda *_: generator)
    wide = [(static, ir.Literal(static.type, value)) for static, value in generator.long_run.items()]
    return replace(program, inputs=(*warm_inputs(stage), input_of(stage, ir.InputKind.PROBE, wide)))


def _world(choices: Choices) -> World:
    """C2 makes its own vectors, from loops over arrays."""
    world = make_world(choices)
    world.features = [feature for feature in world.features if feature != "vector"]
    return world


def _some(choices: Choices, features: tuple[str, ...], count: int) -> list[str]:
    return [choices.pick(features) for _ in range(count)]
