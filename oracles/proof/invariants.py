"""Proposes an invariant for each join. Nothing here is trusted: a bad guess only fails the check.

A join keeps what its forward edges agree on. A loop header starts out the same way, and is
weakened and its loop executed again whenever a back edge does not match it.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from . import terms as t
from .axioms import EPOCH, Axioms
from .executor import Executor, Exit, Segment
from .induction import Invariant, Match, match, taint_when_lost
from .solver import entails
from .state import CLEAN, FLAGS, UNDEFINED, Assumptions, Kind, Place, State, Taint, Value, junk
from .terms import Term

MAX_WEAKENINGS = 24  # per loop header

Proposal = dict[int, tuple[Invariant, Segment]]  # by join, in reverse postorder


@dataclass(slots=True)
class _Lessons:
    """What a header's back edges have shown. It outlasts the terms of any one round."""

    changes: list[dict[Place, Value]] = field(default_factory=list)
    taints: dict[Place, Taint] = field(default_factory=dict)
    lost: set[tuple[str, Place | None]] = field(default_factory=set)  # facts of a phi, or of anything else

    def learn(self, axioms: Axioms, invariant: Invariant, edge: State, mismatch: Match) -> None:
        claimed, changed = invariant.state.values, {}
        for place in {**claimed, **edge.values}:
            before, after = claimed.get(place, UNDEFINED), edge.values.get(place, UNDEFINED)
            if after != before or place in mismatch.places:
                same_base = before.base and after.base and before.base.bits is after.base.bits
                changed[place] = after._replace(base=None) if same_base else after
                self.taints[place] = self.taints.get(place, CLEAN) | taint_when_lost(axioms, edge, after)
        self.changes.append(changed)
        held = _held_variables(edge)
        for predicate, subject in mismatch.facts:
            places = [place for place, value in claimed.items() if value.pointee.bits is subject]
            if subject not in invariant.phis:
                if subject.variables <= held:  # else the fact goes with its subject, and says nothing of others
                    self.lost.add((predicate, None))
                # If a place turns out to vary, the back edge's own value decides.
                brought = {place: edge.values.get(place, UNDEFINED).pointee.bits for place in places}
                places = [p for p in places if not entails(edge.assumptions, axioms.holds(edge, predicate, brought[p]))]
            self.lost.update((predicate, place) for place in places)


def _held_variables(state: State) -> frozenset[Term]:
    return frozenset[Term]().union(*(v.bits.variables | v.pointee.bits.variables for v in state.values.values()))


def propose(executor: Executor, entry: State) -> Proposal:
    joins, axioms = executor.flow.joins, executor.axioms
    position = {pc: number for number, pc in enumerate(joins)}
    lessons: defaultdict[int, _Lessons] = defaultdict(_Lessons)
    incoming: defaultdict[int, list[Exit]] = defaultdict(list)
    proposal: Proposal = {}
    number = 0
    while number < len(joins):
        pc = joins[number]
        states = [entry] if number == 0 else [exit_.state for exit_ in incoming[pc]]
        number += 1
        if not states:
            continue
        invariant = _Merge(axioms, states, lessons[pc]).run()
        segment = executor.run(pc, invariant.state)
        proposal[pc] = invariant, segment
        for exit_ in segment.exits:
            header = exit_.edge.target
            if position[header] >= number:
                incoming[header].append(exit_)
            elif header in proposal and len(lessons[header].changes) < MAX_WEAKENINGS:
                mismatch = match(axioms, exit_.state, proposal[header][0])
                if mismatch.places or mismatch.facts:
                    lessons[header].learn(axioms, proposal[header][0], exit_.state, mismatch)
                    number = position[header]
                    for undone in [join for join in proposal if position[join] >= number]:
                        for old in proposal.pop(undone)[1].exits:
                            target = old.edge.target
                            incoming[target] = [e for e in incoming[target] if e.edge.segment != undone]
                    break
    return proposal


class _Merge:
    def __init__(self, axioms: Axioms, edges: list[State], lessons: _Lessons) -> None:
        self.axioms, self.edges, self.lessons = axioms, edges, lessons
        shared = reduce(Assumptions.shared_with, (edge.assumptions for edge in edges))
        self.state = State(assumptions=shared, rsp=edges[0].rsp)
        self.phis: dict[tuple[Term | None, ...], Term] = {}

    def run(self) -> Invariant:
        edges, changes = self.edges, self.lessons.changes
        for place in {place: None for values in (*(edge.values for edge in edges), *changes) for place in values}:
            values = [edge.values.get(place, UNDEFINED) for edge in edges]
            later = [change.get(place) for change in changes]
            if values.count(values[0]) == len(values) and not any(later):
                self.state.values[place] = values[0]
            elif not isinstance(place, str) or place in (FLAGS, EPOCH) or UNDEFINED not in (*values, *later):
                self.state.values[place] = self._merge(place, values, later) or self._lose(place, values)
        # A fact about a value that is gone would only slow every later join.
        held = _held_variables(self.state)
        for key in {key: None for edge in edges for key in edge.facts if key[1].variables <= held}:
            conditions = [edge.facts.get(key) for edge in edges]
            if (key[0], None) in self.lessons.lost:
                continue
            if conditions[0] and conditions.count(conditions[0]) == len(edges):
                self.state.facts[key] = conditions[0]
            elif self._everywhere(key[0], [key[1]] * len(edges)):
                self.state.facts[key] = t.TRUE
        if self.phis and not changes:
            self._restate_for_phis(held)
        return Invariant(self.state, frozenset(self.phis.values()))

    def _restate_for_phis(self, held: frozenset[Term]) -> None:
        """A fact about a slot outlasts the merging of its object's copies."""
        brought = [{phi: key[n] or phi for key, phi in self.phis.items()} for n in range(len(self.edges))]
        for edge, values in zip(self.edges, brought, strict=True):
            phis = {bits: phi for phi, bits in values.items() if bits.value is None}
            for predicate, subject in edge.facts:
                if subject.args and not subject.variables <= held and not subject.variables.isdisjoint(phis):
                    key = predicate, t.substitute(subject, phis)
                    is_new = key not in self.state.facts and key[1].variables <= held
                    if is_new and self._everywhere(predicate, [t.substitute(key[1], each) for each in brought]):
                        self.state.facts[key] = t.TRUE

    def _everywhere(self, predicate: str, subjects: list[Term]) -> bool:
        goals = [
            self.axioms.holds(edge, predicate, subject) for edge, subject in zip(self.edges, subjects, strict=True)
        ]
        return t.FALSE not in goals and all(
            entails(e.assumptions, goal) for e, goal in zip(self.edges, goals, strict=True)
        )

    def _lose(self, place: Place, values: list[Value]) -> Value:
        taints = (taint_when_lost(self.axioms, edge, value) for edge, value in zip(self.edges, values, strict=True))
        return junk(reduce(or_, taints, self.lessons.taints.get(place, CLEAN)))

    def _merge(self, place: Place, values: list[Value], later: list[Value | None]) -> Value | None:
        """None if the values have no kind in common."""
        every = [*values, *filter(None, later)]
        kinds = {value.kind for value in every if not value.is_null} or {Kind.DATA}
        has_null = any(value.is_null for value in every)
        base = None
        if kinds & {Kind.JUNK, Kind.COLOURED, Kind.ADDRESS} or any(value.compared for value in every):
            return None
        if Kind.DERIVED in kinds and kinds <= {Kind.DERIVED, Kind.OOP} and not has_null:
            later_bases = [value and (value.base if value.kind is Kind.DERIVED else value) for value in later]
            kind, base = Kind.DERIVED, self._merge(place, [value.pointee for value in values], later_bases)
        elif kinds <= {Kind.OOP, Kind.UNTYPED}:
            kind = Kind.OOP if Kind.OOP in kinds else Kind.UNTYPED
        elif kinds == {Kind.DATA, Kind.UNTYPED}:
            kind = Kind.UNTYPED
        elif len(kinds) == 1 and (kinds <= {Kind.DATA, Kind.NARROW} or not has_null):
            kind = next(iter(kinds))
        else:
            return None
        types = {value.type for value in every if not value.is_null}
        type_ = types.pop() if len(types) == 1 else None
        origin = next((value.origin for value in every if value.origin), 0)
        bits, intact = [value.bits for value in values], min(value.intact for value in every)
        if bits.count(bits[0]) == len(bits) and not any(later):
            return Value(bits[0], kind, type_, origin, base, intact=intact)
        key = (*bits, *(value and value.bits for value in later))
        if key not in self.phis:
            self.phis[key] = t.variable()
            for predicate in self.axioms.phi_predicates if kind in (Kind.OOP, Kind.NARROW, Kind.UNTYPED) else ():
                if (predicate, place) not in self.lessons.lost and self._everywhere(predicate, bits):
                    self.state.facts[predicate, self.phis[key]] = t.TRUE
        return Value(self.phis[key], kind, type_, origin, base, intact=intact)
