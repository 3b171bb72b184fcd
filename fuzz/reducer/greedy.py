"""Greedy search for a smaller case with the same failure.

A pass offers candidates, each well-typed by construction. One is taken if it is smaller, still
a valid program, and still fails in the same way. The passes repeat until none helps. Effort is
counted in tests, not time, so a reduction is reproducible.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Generic, TypeVar

from ...model.ir import program as ir
from ...model.ir import walk

C = TypeVar("C")
Pass = Callable[[C], Iterator[C]]


def on_program(offer: Pass[ir.Program]) -> Pass[Any]:
    """Turns a pass over programs into one over any kind of case."""
    return lambda case: (replace(case, program=program) for program in offer(case.program))


def program_size(program: ir.Program) -> tuple[int, int]:
    """Fewer statements matter most, as a reader must think about each."""
    return program.size(), sum(1 for statement in program.statements() for _ in walk.expressions(statement))


def spread_of_variables(program: ir.Program) -> int:
    """Uses that gather on the first variables let the others, and their assignments, go."""
    return sum(
        method.variables.index(expr)
        for method in program.methods
        for statement in ir.statements_in(method.body)
        for expr in walk.expressions(statement)
        if isinstance(expr, ir.Local)
    )


@dataclass
class Search(Generic[C]):
    text_of: Callable[[C], str]
    size_of: Callable[[C, str], tuple[int, ...]]  # given the case and its text
    first_failing: Callable[[Sequence[C]], int | None]  # one test: the index of the first that still fails
    tests_left: int
    width: int = 1  # candidates per test

    def shrink(self, case: C, passes: Sequence[Pass[C]]) -> C:
        refused: set[str] = set()
        while True:
            before = case
            for offer in passes:
                case = self._apply(offer, case, refused)
            if case is before:
                return case

    def _apply(self, offer: Pass[C], case: C, refused: set[str]) -> C:
        candidates = self._candidates(offer, case, 0, refused)
        while self.tests_left and (group := list(islice(candidates, self.width))):
            self.tests_left -= 1
            found = self.first_failing([candidate for _, candidate, _ in group])
            refused.update(text for _, _, text in group[:found])
            if found is not None:
                # The pass goes on with the smaller case, from the same place in its list.
                place, case, _ = group[found]
                candidates = self._candidates(offer, case, place, refused)
        return case

    def _candidates(self, offer: Pass[C], case: C, start: int, refused: set[str]) -> Iterator[tuple[int, C, str]]:
        best, offered = self.size_of(case, self.text_of(case)), set()
        for place, candidate in islice(enumerate(offer(case)), start, None):
            text = self.text_of(candidate)
            if text not in refused and text not in offered and self.size_of(candidate, text) < best:
                offered.add(text)
                yield place, candidate, text
