"""Hypothesis strategies. They drive the very generator that campaigns use."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from hypothesis import strategies as st

from ..model.compiler.options import Optimization, Options
from ..model.ir.program import Program
from .cases.case import Case
from .cases.registry import COLLECTORS, chosen_collectors
from .cases.sizes import MEAN_STATEMENTS
from .generator.builds import generate_options
from .generator.choices import Choices
from .generator.programs import generate_program
from .generator.schedules import ScheduleGenerator
from .judging.harness import Harness


@lru_cache(maxsize=256)
def _below(bound: int) -> st.SearchStrategy[int]:
    return st.integers(0, bound - 1)


def _choices(draw: st.DrawFn) -> Choices:
    return Choices(lambda bound: draw(_below(bound)))


@st.composite
def programs(draw: st.DrawFn, mean_statements: int = MEAN_STATEMENTS) -> Program:
    return generate_program(_choices(draw), mean_statements)


@st.composite
def options(draw: st.DrawFn) -> Options:
    return generate_options(_choices(draw))


@st.composite
def cases(
    draw: st.DrawFn,
    collectors: Sequence[str] = tuple(COLLECTORS),
    fault: str | None = None,
    mean_statements: int = MEAN_STATEMENTS,
) -> Case:
    """A program, a collector, a build and a schedule: what `replay.replay` judges."""
    program = draw(programs(mean_statements))
    collector = draw(st.sampled_from(chosen_collectors(collectors, fault)))
    harness, build = Harness(program, collector), draw(options())
    generator = ScheduleGenerator(program, harness.reference.visits, harness.parts.runtime, Optimization.OSR in build)
    return Case(program, collector, build, fault, generator.generate(_choices(draw)))
