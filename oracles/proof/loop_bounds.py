"""Proves that a loop ends within the poll budget, by its counter.

The counter moves by a constant stride on every back edge. The induction hypothesis says that
it has not wrapped, is less than `budget` strides from its start, and, past the first trip, met
the tests that led back here. Z3 shows that one more trip keeps all that.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from . import terms as t
from .axioms import Axioms
from .executor import Exit
from .induction import match
from .invariants import Proposal
from .solver import SolverLimit, find_model
from .terms import Term

_LEMMA_DEPTHS = (1, 3)


def stride_of(before: Term, after: Term) -> tuple[int, int] | None:
    """(width, stride), if `after` is `before` plus a constant."""
    for width in (32, 64):
        stride = t.difference(t.low(after, width), t.low(before, width))
        if stride:
            return width, stride
    return None


class LoopBounds:
    """Needs a reducible graph: there, a header's older variables keep their values while its loop runs."""

    def __init__(self, axioms: Axioms, proposal: Proposal) -> None:
        self.axioms, self.proposal = axioms, proposal
        self.owner = {phi: pc for pc, (invariant, _) in proposal.items() for phi in invariant.phis}
        position = {pc: number for number, pc in enumerate(proposal)}
        self.forward: defaultdict[int, list[Exit]] = defaultdict(list)
        self.backward: defaultdict[int, list[Exit]] = defaultdict(list)
        for pc, (_, segment) in proposal.items():
            for exit_ in segment.exits:
                target = exit_.edge.target
                (self.forward if position[target] > position[pc] else self.backward)[target].append(exit_)
        self._bindings: dict[object, dict[Term, Term]] = {}

    def is_bounded(self, header: int, budget: int) -> bool:
        with suppress(SolverLimit):
            for phi in sorted(self.proposal[header][0].phis, key=lambda phi: phi.serial):
                counter, *others = {stride_of(phi, self._value(phi, edge)) for edge in self.backward[header]}
                for depth in () if others else _LEMMA_DEPTHS:
                    if counter and self._ends_in_time(phi, *counter, budget, depth):
                        return True
        return False

    def _value(self, phi: Term, exit_: Exit) -> Term:
        if exit_.edge not in self._bindings:
            self._bindings[exit_.edge] = match(self.axioms, exit_.state, self.proposal[exit_.edge.target][0]).bindings
        return self._bindings[exit_.edge].get(phi) or t.variable()

    def _ends_in_time(self, phi: Term, width: int, stride: int, budget: int, depth: int) -> bool:
        header = self.owner[phi]
        came_back = self._came_back(phi, width)
        if came_back is t.TRUE:
            return False
        counter, entries = t.low(phi, width), self.forward[header]
        start = t.low(self._value(phi, entries[0]), width) if len(entries) == 1 else t.variable(width)
        scope = came_back.variables | start.variables
        started = self._came_forward(phi, start, scope, depth)
        furthest = t.constant(min(budget * abs(stride) - 1, (1 << width) - 1), width)

        def in_range(value: Term, floor: Term) -> Term:
            behind, ahead = (floor, value) if stride > 0 else (value, floor)
            gone = t.binary("bvsub", *((value, start) if stride > 0 else (start, value)))
            return t.negation(t.any_of(t.less(ahead, behind, sign=True), t.less(furthest, gone, sign=False)))

        hypothesis = [started, in_range(counter, start), t.any_of(t.equal(counter, start), came_back)]
        for edge in self.backward[header]:
            known = self._known(edge, scope, depth, but=phi)
            if (
                find_model([t.all_of(*hypothesis, known, t.negation(in_range(t.plus(counter, stride), counter)))])
                is not None
            ):
                return False
        return True

    def _known(self, edge: Exit, scope: frozenset[Term], depth: int, but: Term) -> Term:
        """What the edge's path condition, and the joins before it, say of these variables."""
        phis = sorted((v for v in scope if v in self.owner and v.serial < but.serial), key=lambda v: v.serial)
        lemmas = (self._lemma(phi, scope, depth - 1) for phi in phis if depth and self.owner[phi] != self.owner[but])
        return t.all_of(*_within(edge.state.assumptions, scope), *lemmas)

    def _lemma(self, phi: Term, scope: frozenset[Term], depth: int) -> Term:
        """A phi has the value that one of its edges brought, and that edge's condition held."""
        return t.any_of(self._came_forward(phi, t.low(phi, 32), scope, depth), self._came_back(phi, 32))

    def _came_forward(self, phi: Term, value: Term, scope: frozenset[Term], depth: int) -> Term:
        ways = []
        for edge in self.forward[self.owner[phi]]:
            brought = t.low(self._value(phi, edge), value.width)
            ways.append(t.all_of(t.equal(value, brought), self._known(edge, scope | brought.variables, depth, but=phi)))
        return t.any_of(*ways)

    def _came_back(self, phi: Term, width: int) -> Term:
        """The back edges' tests of the phi's next value, restated of the phi itself."""
        header, ways, placeholder = self.owner[phi], [], t.variable(width)
        oldest = min(other.serial for other in self.proposal[header][0].phis)
        for edge in self.backward[header]:
            brought, tests = t.low(self._value(phi, edge), width), []
            for condition in edge.state.assumptions:
                if brought.variables and brought.variables <= condition.variables:
                    restated = t.substitute(condition, {brought: placeholder})
                    if all(v is placeholder or v.serial < oldest for v in restated.variables):
                        tests.append(t.substitute(restated, {placeholder: t.low(phi, width)}))
            ways.append(t.all_of(*tests))
        return t.any_of(*ways)


def _within(conditions: Iterable[Term], scope: frozenset[Term]) -> list[Term]:
    return [condition for condition in conditions if condition.variables <= scope]
