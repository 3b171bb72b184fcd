"""Whole programs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...model.ir import program as ir
from ..cases.sizes import MEAN_STATEMENTS
from .choices import Choices
from .methods import MethodGenerator
from .statements import Callee
from .timing import second_mutator
from .world import World, make_world


def generate_program(choices: Choices, mean_statements: int = MEAN_STATEMENTS) -> ir.Program:
    world = make_world(choices)
    program = program_in(
        world, choices.between(mean_statements // 2, mean_statements * 5 // 3), partial(MethodGenerator, world)
    )
    return replace(program, mutator=second_mutator(world))


def program_in(world: World, size: int, generator: Callable[[str, list[Callee]], MethodGenerator]) -> ir.Program:
    choices, callees = world.choices, list[Callee]()
    for number in range(choices.below(3) if "call" in world.features else 0):
        callees.append(generator(f"m{number}", callees).generate(choices.between(3, 3 + size // 4)))
    main = generator("main", callees).generate(max(size // 2, size - world.sites)).method
    methods = [main]
    for callee, _ in reversed(callees):
        calls = (s for method in methods for s in ir.statements_in(method.body) if isinstance(s, ir.Call))
        if any(call.method == callee.name for call in calls):
            methods.insert(0, callee)
    arguments = tuple(world.initial(parameter.type) for parameter in main.parameters)
    declarations = tuple(world.classes), tuple(world.objects), tuple(world.initial_statics)
    return ir.Program(*declarations, tuple(methods), "main", arguments)
