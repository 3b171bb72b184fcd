"""Looks for a path from the entry on which a rule really breaks.

A failed obligation may only mean that an invariant was too weak. So the search walks back from
it, one edge at a time, dropping each tail on which the invariant at its start already rules the
violation out. A tail counts only when it also follows a path that was executed from the entry,
with no invariant at all.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import TypeVar

from ..core.state import EPOCH, State
from ..runtime.executor import Edge, Exit, Proposal
from ..smt.solver import WORK, SolverLimit, can_add
from .exact import ExactExecutor, ExactState

W = TypeVar("W")
Edges = tuple[Edge, ...]
MAX_EFFORT = 2000  # of one search; a unit executes a segment
_WORK_PER_EFFORT = 3000
_EFFORT_OF_QUERY = 10
_TRIES_PER_ARRIVAL, _RESTARTS = 3, 8
_TRIPS_IF_SKIPPABLE = 2  # more would only keep a search that took a wrong turn from going back
_PREFIXES = 2  # ways from the entry that are tried for each join


class PathSearch:
    def __init__(self, executor: ExactExecutor, proposal: Proposal, most_work: int) -> None:
        self.executor, self.proposal, self.most_work = executor, proposal, most_work
        self.incoming: defaultdict[int, list[Exit]] = defaultdict(list)
        for _, segment in proposal.values():
            for exit_ in segment.exits:
                self.incoming[exit_.edge.target].append(exit_)
        self.allow(MAX_EFFORT)
        self._work_at_start = WORK.done
        self._prefixes: dict[int, list[tuple[Edges, State]]] = {}

    def allow(self, effort: int) -> None:
        self._effort, self._work_before = effort, WORK.done

    def is_spent(self) -> bool:
        """Says whether all of its searches together have taken as much of Z3's work as they may."""
        return WORK.done - self._work_at_start > self.most_work

    def _has_effort_left(self) -> bool:
        return self._effort > (WORK.done - self._work_before) // _WORK_PER_EFFORT and not self.is_spent()

    def follow(self, state: State, edges: Sequence[Edge]) -> State | None:
        self._effort -= len(edges) + _EFFORT_OF_QUERY
        for edge in edges:
            after = self.executor.follow(edge, state)
            if after is None:
                return None
            state = after
        return state

    def distances(self, goal: int, usable: Callable[[Exit], bool]) -> dict[int, int]:
        """Counts the segments to the goal, from each join that leads there."""
        distance, order = {goal: 0}, [goal]
        for pc in order:
            for edge in (exit_.edge for exit_ in self.incoming[pc] if usable(exit_)):
                if edge.segment not in distance:
                    distance[edge.segment] = distance[pc] + 1
                    order.append(edge.segment)
        return distance

    def explore(
        self, start: int, state: State, goal: int, usable: Callable[[Exit], bool] = lambda _: True
    ) -> Iterator[tuple[Edges, State]]:
        """Yields each arrival at the goal on a satisfiable path. It heads straight there, and loops where it must."""
        distance, has_arrived = self.distances(goal, usable), False
        for attempt in range(_RESTARTS):
            if has_arrived:
                return
            # A wrong turn is found out late. Trying every way through the barriers since would never get back to it.
            tries, random = Counter[tuple[int, int]](), Random(attempt)
            pending: list[tuple[Edges, State, State]] = [((), state, state)]
            while pending and self._has_effort_left():
                edges, before, here = pending.pop()
                pc = edges[-1].target if edges else start
                arrival = pc, sum(edge.target == pc for edge in edges)
                is_needless = arrival[1] > _TRIPS_IF_SKIPPABLE and pc in self.executor.skippable
                if is_needless or tries[arrival] == _TRIES_PER_ARRIVAL or not self._can_follow(before, here):
                    continue
                tries[arrival] += 1
                if pc == goal:
                    has_arrived = True
                    yield edges, here
                self._effort -= 1
                exits = [e for e in self.executor.run(pc, here).exits if e.edge.target in distance and usable(e)]
                if attempt:
                    random.shuffle(exits)
                # An edge that the path has taken before comes last, or a loop that may end never would.
                exits.sort(key=lambda e: (edges.count(e.edge), distance[e.edge.target] // (1 + attempt)), reverse=True)
                pending += [((*edges, exit_.edge), here, exit_.state) for exit_ in exits]
            if max(tries.values(), default=0) < _TRIES_PER_ARRIVAL:
                return  # every way has been tried

    def find(self, goal: int, breaks: Callable[[State, bool], W | None]) -> tuple[Edges, W] | None:
        """`breaks` is given the state at the join `goal` and whether it came from the entry. It returns a witness."""

        def attempt(state: State, edges: Edges, from_entry: bool) -> W | None:
            arrived = self.follow(state, edges)
            return None if arrived is None else breaks(arrived, from_entry)

        pending: list[tuple[Edges, frozenset[Edge]]] = [((), frozenset())]
        try:
            while pending and self._has_effort_left():
                tail, failed_ways = pending.pop()
                start = tail[0].segment if tail else goal
                if attempt(ExactState.of(self.proposal[start][0].state), tail, False) is None:
                    continue
                # Stepping back along a way that has just failed gives nothing new to try from the entry.
                ways = [] if tail and tail[0] in failed_ways else self._ways_to(start)
                for prefix, state in ways:
                    if (witness := attempt(state, tail, True)) is not None:
                        return prefix + tail, witness
                    failed_ways = frozenset(prefix)
                earlier = [exit_.edge for exit_ in self.incoming[start] if tail.count(exit_.edge) < 2]
                earlier.sort(key=lambda edge: (edge in failed_ways, edge in tail), reverse=True)
                pending += [((edge, *tail), failed_ways) for edge in earlier]
        except SolverLimit:
            self._effort = 0  # its other queries would be as hard
        return None

    def find_via(self, waypoint: int, goal: int, breaks: Callable[[State, bool], W | None]) -> tuple[Edges, W] | None:
        """Does as `find` does, but goes forward: to the waypoint's segment, through that, and on to the goal."""
        if (start := self.segment_of(waypoint)) is None:
            return None
        try:
            for prefix, state in self._ways_to(start):
                for exit_ in self.executor.run(start, state).exits:
                    if exit_.state.values[EPOCH] is state.values[EPOCH] or not self._can_follow(state, exit_.state):
                        continue
                    for edges, arrived in islice(self.explore(exit_.edge.target, exit_.state, goal), _PREFIXES):
                        if (witness := breaks(arrived, True)) is not None:
                            return (*prefix, exit_.edge, *edges), witness
        except SolverLimit:
            self._effort = 0
        return None

    def segment_of(self, pc: int) -> int | None:
        predecessors = self.executor.flow.predecessors
        while pc not in self.proposal and predecessors.get(pc) and pc not in self.executor.flow.loop_headers:
            pc = predecessors[pc][0]
        return pc if pc in self.proposal else None

    def _can_follow(self, before: State, state: State) -> bool:
        added = list(islice(state.assumptions, state.assumptions.depth - before.assumptions.depth))
        return can_add(added, before.assumptions)

    def _ways_to(self, join: int) -> list[tuple[Edges, State]]:
        if not self._prefixes.get(join):
            entry, state = self.executor.nmethod.entry, self.executor.entry_state()[0]
            self._prefixes[join] = list(islice(self.explore(entry, state, join), _PREFIXES))
        return self._prefixes[join]
