"""Proves that a loop ends within the poll budget, by its counter.

The counter moves by a constant stride on every back edge. The induction hypothesis says that it has
not wrapped, is less than `budget` strides from its start, and is either at that start or was brought
by a back edge. Z3 shows that one more trip keeps all that.

An invariant keeps only the tests that dominate its join. That is too little for a strip, which starts
where the outer loop's test left the counter, or for a post-loop, which is entered from the main loop
or round it. So each phi that matters gets its *history*: it holds what one of its edges brought, and
that edge's tests were met.

A variable stands for the latest value made at its place. In a reducible graph, whatever comes before a
join cannot run again between that join and code that it dominates, so a forward edge's tests still hold
there. A back edge's tests were about the trip before, so the loop's own variables are renamed in them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ..core.axioms import Axioms
from ..core.induction import match
from ..runtime.executor import Exit, Proposal
from ..smt import terms as t
from ..smt.solver import SolverLimit, contradict_as_integers, entails
from ..smt.terms import Term

_HISTORY_DEPTHS = (1, 2)  # joins to look back through; the cheaper attempt comes first
_INT_BITS = 32
_SHIFTS = ("bvlshr", "bvashr")
_MAX_TESTS = 40  # per edge, so that long methods take linear time


def stride_of(before: Term, after: Term) -> tuple[int, int] | None:
    """(width, stride), if `after` is `before` plus a constant."""
    for width in (32, 64):
        stride = t.difference(t.low(after, width), t.low(before, width))
        if stride:
            return width, stride
    return None


class LoopBounds:
    """Its bounds hold only where the graph is reducible."""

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
        self._entry = next(iter(proposal))
        self._bindings: dict[object, dict[Term, Term]] = {}

    def stride(self, phi: Term) -> tuple[int, int] | None:
        """With its width, if every back edge has the same."""
        strides = {stride_of(phi, self._value(phi, edge)) for edge in self.backward.get(self.owner[phi], ())}
        return strides.pop() if len(strides) == 1 else None

    def is_bounded(self, header: int, budget: int) -> bool:
        if header == self._entry:
            return False  # the caller's edge into it is not among ours
        counters = []
        for phi in _by_age(self.proposal[header][0].phis):
            counter = self.stride(phi)
            if counter and all(self._tests(edge, phi.variables) for edge in self.backward[header]):
                counters.append((phi, *counter))
        if any(self._ends_in_time(*counter, budget, depth) for depth in _HISTORY_DEPTHS for counter in counters):
            return True
        return budget > _INT_BITS and any(map(self._shrinks, _by_age(self.proposal[header][0].phis)))

    def _shrinks(self, phi: Term) -> bool:
        """Says whether each trip at least halves an int, until nothing is left. C2 prints numbers so."""
        before = t.low(phi, _INT_BITS)
        for edge in self.backward[self.owner[phi]]:
            after = t.low(self._value(phi, edge), _INT_BITS)
            if after.variables != {phi} or not any(term.op in _SHIFTS for term in t.subterms([after])):
                return False
            half = t.binary("bvlshr", _magnitude(before), t.constant(1, _INT_BITS))
            goal = t.all_of(t.negation(t.is_zero(after)), t.negation(t.less(half, _magnitude(after), sign=False)))
            try:
                if not entails(edge.state.assumptions, goal):
                    return False
            except SolverLimit:
                return False
        return True

    def _ends_in_time(self, phi: Term, width: int, stride: int, budget: int, depth: int) -> bool:
        counter, start = t.low(phi, width), t.variable(width)
        furthest = t.constant(min(budget * abs(stride) - 1, (1 << width) - 1), width)

        def in_range(value: Term, floor: Term) -> Term:
            behind, ahead = (floor, value) if stride > 0 else (value, floor)
            gone = t.binary("bvsub", *((value, start) if stride > 0 else (start, value)))
            return t.negation(t.any_of(t.less(ahead, behind, sign=True), t.less(furthest, gone, sign=False)))

        header = self.owner[phi]
        goes_on = t.any_of(*(t.all_of(*self._tests(edge, phi.variables)) for edge in self.backward[header]))
        limits = frozenset(variable for variable in goes_on.variables if not self._is_made_within(header, variable))
        hypothesis = [
            self._came_forward(phi, start, limits, depth),
            in_range(counter, start),
            t.any_of(t.equal(counter, start), self._came_back(phi, counter)),
        ]
        return contradict_as_integers([*hypothesis, goes_on, t.negation(in_range(t.plus(counter, stride), counter))])

    def _came_forward(self, phi: Term, value: Term, wanted: frozenset[Term], depth: int) -> Term:
        """`value` is what a forward edge brought to the phi. Says too what is known there of the wanted variables."""
        ways = []
        for edge in self.forward[self.owner[phi]]:
            brought = t.low(self._value(phi, edge), value.width)
            scope = wanted | brought.variables
            # One step further: a post-loop's start was tested against the main loop's limit, and that against its own.
            compared = t.all_of(*self._tests(edge, brought.variables)).variables
            tests = self._tests(edge, scope | compared)
            older = [other for other in _by_age(scope) if depth and other in self.owner]
            histories = [self._history(other, value.width, scope, depth - 1) for other in older]
            ways.append(t.all_of(t.equal(value, brought), *tests, *histories))
        return t.any_of(*ways)

    def _history(self, phi: Term, width: int, wanted: frozenset[Term], depth: int) -> Term:
        if self.owner[phi] == self._entry:
            return t.TRUE
        value, earlier = t.low(phi, width), frozenset(v for v in wanted if not self._is_made_within(self.owner[phi], v))
        came = t.any_of(self._came_forward(phi, value, earlier, depth), self._came_back(phi, value))
        if not depth:
            return came
        # A strip ends at a limit that is made from the outer loop's counter, so that one's history bounds it.
        return t.all_of(came, *(self._history(other, width, frozenset(), 0) for other in self._outer_limits(phi)))

    def _outer_limits(self, phi: Term) -> list[Term]:
        """Lists the phis from before its loop that the back edges compare it with."""
        header = self.owner[phi]
        tests = t.all_of(*(test for edge in self.backward.get(header, ()) for test in self._tests(edge, phi.variables)))
        return [
            each for each in _by_age(tests.variables) if each in self.owner and not self._is_made_within(header, each)
        ]

    def _came_back(self, phi: Term, value: Term) -> Term:
        header, ways = self.owner[phi], []
        for edge in self.backward.get(header, ()):
            brought = t.low(self._value(phi, edge), value.width)
            tests = t.all_of(*self._tests(edge, brought.variables))
            own = [v for v in _by_age(tests.variables | brought.variables) if self._is_made_within(header, v)]
            before = {variable: t.variable(variable.width) for variable in own}
            ways.append(t.all_of(t.equal(value, t.substitute(brought, before)), t.substitute(tests, before)))
        return t.any_of(*ways)

    def _is_made_within(self, join: int, variable: Term) -> bool:
        """At the join or after it. Joins are executed in order, and a loop anew each time that its header changes."""
        return variable.serial >= min(phi.serial for phi in self.proposal[join][0].phis)

    def _tests(self, edge: Exit, variables: frozenset[Term]) -> list[Term]:
        """The latest of the edge's conditions that mention any of these."""
        related = [test for test in edge.state.assumptions if not variables.isdisjoint(test.variables)]
        return related[:_MAX_TESTS]

    def _value(self, phi: Term, exit_: Exit) -> Term:
        if exit_.edge not in self._bindings:
            self._bindings[exit_.edge] = match(self.axioms, exit_.state, self.proposal[exit_.edge.target][0]).bindings
        return self._bindings[exit_.edge].get(phi) or t.variable()


def _magnitude(number: Term) -> Term:
    zero = t.constant(0, number.width)
    return t.choice(t.less(number, zero, sign=True), t.binary("bvsub", zero, number), number)


def _by_age(variables: Iterable[Term]) -> list[Term]:
    return sorted(variables, key=lambda variable: variable.serial)
