"""Bounds for counted loops, from ordinary ones to the ends of the counter's range. Each loop runs few trips."""

from __future__ import annotations

from typing import NamedTuple

from ....model.ir.arithmetic import COMPARISONS, MAX_INT, wrap
from ..choices import Choices

_SMALL_STEPS = (1, 1, 1, 1, 1, 1, 2, 3, 7)
_STEPS = (*_SMALL_STEPS, 64, 1000, 1 << 20, 1 << 28, 1 << 30, MAX_INT)


class Bounds(NamedTuple):
    """The counter begins at `start`, and moves by `stride` while `counter op limit` holds."""

    start: int
    op: str
    limit: int
    stride: int
    exit_at: int | None = None  # the counter's value at which to break, if the loop would run on


def choose_bounds(
    choices: Choices, trips: int, top_tested: bool, bits: int = 32, ordinary: bool = False, at_edges: bool = False
) -> Bounds:
    """Draws bounds for at most `trips` trips. Ordinary bounds mostly end the loop by themselves, after all of them.

    With `at_edges` they never do, and the stride is small enough for every optimization.
    """
    sign = -1 if choices.chance(35) else 1
    stride = sign * choices.pick(_SMALL_STEPS if ordinary or at_edges else _STEPS)
    least, greatest = -(1 << (bits - 1)), (1 << (bits - 1)) - 1
    near, far = (least, greatest) if sign > 0 else (greatest, least)  # The counter moves towards `far`.
    start = choices.pick(
        (0, 0, choices.between(-9, 9), -sign * choices.between(2, 2000), near, wrap(far - trips * stride, bits))
    )
    op = ("<" if sign > 0 else ">") + choices.pick(("", "", "="))
    slack = choices.below(abs(stride)) + (1 if op.endswith("=") else 0)
    limit = choices.weighted(
        (
            wrap(start + trips * stride - sign * slack, bits),
            18 if ordinary else 0 if at_edges else 4,
        ),  # reached after all trips
        (wrap(start - sign * choices.between(0, 9), bits), 1 if top_tested else 3),  # already passed
        (near + sign * choices.below(abs(stride)), 1 if top_tested else 2),  # no room to back off
        (far - stride, 1),  # as far as can be without overflow
        (far - sign * choices.pick((0, 1, 1 << 29)), 1),
        (choices.between(-MAX_INT, MAX_INT) << (bits - 32), 1),
    )
    if choices.chance(4):
        op = "!="
    counter, holds = start, COMPARISONS[op]
    for trip in range(trips + 1):
        if (top_tested or trip > 0) and not holds(counter, limit):
            return Bounds(start, op, limit, stride)
        counter = wrap(counter + stride, bits)
    return Bounds(start, op, limit, stride, wrap(start + trips * stride, bits))


def array_bounds(choices: Choices, length: int, margin: int) -> Bounds:
    """Draws bounds that go over the indices of an array, and `margin` beyond each end."""
    step, low, high = choices.pick((1, 1, 1, 2)), -margin, length - 1 + margin
    inclusive = choices.chance(35)
    if choices.chance(35):
        return Bounds(high, ">=", low, -step) if inclusive else Bounds(high, ">", low - 1, -step)
    return Bounds(low, "<=", high, step) if inclusive else Bounds(low, "<", high + 1, step)
