"""Bounds for counted loops, from the tame to the ends of the int range. Each loop runs few trips."""

from __future__ import annotations

from typing import NamedTuple

from ...model.ir.arithmetic import COMPARISONS, MAX_INT, MIN_INT, wrap
from .choices import Choices

_STEPS = (1, 1, 1, 1, 2, 3, 7, 64, 1000, 1 << 20, 1 << 28, 1 << 30, MAX_INT)


class Bounds(NamedTuple):
    start: int
    op: str
    limit: int
    stride: int
    exit_at: int | None  # the counter's value at which to break, if the loop would run on


def choose_bounds(choices: Choices, trips: int, top_tested: bool) -> Bounds:
    sign = -1 if choices.chance(35) else 1
    stride = sign * choices.pick(_STEPS)
    near, far = (MIN_INT, MAX_INT)[::sign]
    start = choices.pick(
        (0, 0, choices.between(-9, 9), -sign * choices.between(2, 2000), near, wrap(far - trips * stride))
    )
    limit = choices.pick(
        (
            *[wrap(start + trips * stride - sign * choices.below(abs(stride)))] * 4,
            *[wrap(start - sign * choices.between(0, 9))] * (1 if top_tested else 3),  # already passed
            wrap(far - stride),  # as far as can be without overflow
            far - sign * choices.pick((0, 1, 1 << 29)),
            choices.between(MIN_INT, MAX_INT),
        )
    )
    op = ("<" if sign > 0 else ">") + choices.pick(("", "", "="))
    op = "!=" if choices.chance(4) else op
    counter, holds = start, COMPARISONS[op]
    for trip in range(trips + 1):
        if (top_tested or trip) and not holds(counter, limit):
            return Bounds(start, op, limit, stride, None)
        counter = wrap(counter + stride)
    return Bounds(start, op, limit, stride, wrap(start + trips * stride))
