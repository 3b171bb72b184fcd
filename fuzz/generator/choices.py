"""The generator's only source of randomness."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from math import floor
from random import Random
from typing import TypeVar

T = TypeVar("T")


class Choices:
    """Every choice is made by `below(n)`, which gives a number from 0 to n - 1.

    Smaller numbers make simpler programs, so that Hypothesis can shrink them. A seed stands for a program only as long
    as the same choices are made in the same order, so even a choice whose result goes unused is part of the stream.
    """

    def __init__(self, below: Callable[[int], int]) -> None:
        self.below = below

    @staticmethod
    def seeded(seed: str) -> Choices:
        return _SeededChoices(seed)

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, *options: tuple[T, int]) -> T:
        """Picks one option from pairs of an option and its weight."""
        return self.pick(repeated_by_weight(options))


class _SeededChoices(Choices):
    """Campaigns make hundreds of choices per program, so the two commonest kinds are spelled out to save a call."""

    def __init__(self, seed: str) -> None:
        random = self._random = Random(seed).random
        super().__init__(lambda bound: floor(random() * bound))

    def chance(self, percent: int) -> bool:
        return self._random() * 100 >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        return options[floor(self._random() * len(options))]


def repeated_by_weight(options: Iterable[tuple[T, int]]) -> list[T]:
    """Lists each option as many times as its weight."""
    repeated: list[T] = []
    for option, weight in options:
        repeated += [option] * weight
    return repeated
