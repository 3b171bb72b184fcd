"""The generator's only source of randomness."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


class Choices:
    """
    Built on `below(n)`, a number from 0 to n - 1. Smaller numbers make simpler programs, so that
    Hypothesis can shrink them.
    """

    def __init__(self, below: Callable[[int], int]) -> None:
        self.below = below

    @staticmethod
    def seeded(seed: str) -> Choices:
        random = Random(seed).random
        return Choices(lambda bound: int(random() * bound))

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]
