"""Compiler options."""

from __future__ import annotations

from ...model.compiler.options import MAX_REGISTERS, MIN_REGISTERS, Optimization, Options
from .choices import Choices


def generate_options(choices: Choices) -> Options:
    # Short strips let a loop of a few trips cross several.
    strip_length = choices.pick((2, 2, 3, 3, 4, 1, 10, 1000))
    return Options(
        optimizations=frozenset(optimization for optimization in Optimization if choices.chance(70)),
        registers=choices.pick((MAX_REGISTERS, MAX_REGISTERS, 10, 8, 7, MIN_REGISTERS)),
        strip_length=strip_length,
        short_loop=choices.pick((strip_length // 10, strip_length // 2, strip_length)),
        scheduling_seed=choices.below(1000),
    )
