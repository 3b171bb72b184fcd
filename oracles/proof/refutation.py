"""Looks for a path from the entry on which a rule really breaks.

A failed obligation may only mean that an invariant was too weak. So the search walks back from
it, one edge at a time, dropping each path on which the invariant at its start already rules the
violation out. A path counts only once it has been executed from the entry with no invariant at all.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from .executor import Edge, Executor
from .invariants import Proposal
from .solver import SolverLimit
from .state import State

W = TypeVar("W")
MAX_EFFORT = 1500  # segments executed, per nmethod and rule
_EFFORT_OF_QUERY = 10


class PathSearch:
    def __init__(self, executor: Executor, proposal: Proposal) -> None:
        self.executor, self.proposal = executor, proposal
        self.incoming: defaultdict[int, list[Edge]] = defaultdict(list)
        self.shortest: dict[int, tuple[Edge, ...]] = {executor.nmethod.entry: ()}
        for pc, (_, segment) in proposal.items():
            for exit_ in segment.exits:
                self.incoming[exit_.edge.target].append(exit_.edge)
                if pc in self.shortest:
                    self.shortest.setdefault(exit_.edge.target, (*self.shortest[pc], exit_.edge))
        self.effort_left = MAX_EFFORT

    def follow(self, state: State, edges: Sequence[Edge]) -> State | None:
        self.effort_left -= len(edges) + _EFFORT_OF_QUERY
        for edge in edges:
            exits = self.executor.run(edge.segment, state).exits
            taken = next((exit_ for exit_ in exits if exit_.edge == edge), None)
            if taken is None:
                return None
            state = taken.state
        return state

    def find(self, goal: int, breaks: Callable[[State, bool], W | None]) -> tuple[tuple[Edge, ...], W] | None:
        """`breaks` is given the state at the join `goal` and whether it came from the entry. It returns a witness."""

        def attempt(state: State, edges: tuple[Edge, ...], from_entry: bool) -> W | None:
            arrived = self.follow(state, edges)
            try:
                return None if arrived is None else breaks(arrived, from_entry)
            except SolverLimit:
                self.effort_left = 0  # its other queries would be as hard
                return None

        pending: list[tuple[Edge, ...]] = [()]
        tried: set[tuple[Edge, ...]] = set()
        while pending and self.effort_left > 0:
            tail = pending.pop()
            start = tail[0].segment if tail else goal
            if start not in self.shortest:
                continue
            assumed = self.proposal[start][0].state.copy()
            assumed.exact = True
            if attempt(assumed, tail, False) is None:
                continue
            whole = self.shortest[start] + tail
            if whole not in tried:
                tried.add(whole)
                witness = attempt(self.executor.entry_state(exact=True)[0], whole, True)
                if witness is not None:
                    return whole, witness
            # The edge that the shortest path takes has just failed, so the others go first.
            unused = [edge for edge in self.incoming[start] if tail.count(edge) < 2]
            pending += [
                (edge, *tail)
                for edge in sorted(unused, key=lambda edge: (edge in tail) + 2 * (edge in whole), reverse=True)
            ]
        return None
