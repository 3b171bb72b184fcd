"""The oops outside the heap: in the stopped thread, and in code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

ARMED = 0  # a guard that equals no epoch


@dataclass(eq=False, slots=True)
class CodeRoots:
    """The collector's view of an nmethod. It is armed while `guard` differs from the collector's epoch."""

    oops: list[int]
    epoch: int  # in which the oops were last healed
    guard: int
    patched: bool = True  # the machine has yet to write these to the instruction stream
    cold: bool = False  # only running it keeps it alive, as if it alone held one of its oops
    doomed: bool = False  # it is cold, and has not run since marking began
    unloading: bool = False


@dataclass(slots=True)
class Roots:
    """What some frames of a stopped thread hold. The collector updates both in place."""

    oops: list[int]
    on_stack: Sequence[CodeRoots] = ()


def fixed(oops: list[int], fix: Callable[[int], int]) -> list[int]:
    by_oop = {oop: fix(oop) for oop in dict.fromkeys(oops)}
    return [*map(by_oop.__getitem__, oops)]
