"""Keeps the checker's own record of each segment, so that it need take nothing from the search but the invariants.

The search must execute the segments in order to guess, and a second execution would make other variables than those in
its invariants. So it executes them through this class, and gets only copies.
"""

from __future__ import annotations

from collections.abc import Mapping

from ..core.induction import Invariant
from ..core.state import State
from ..runtime.executor import Executor, Exit, Proposal, Segment


class RecordingExecutor:
    def __init__(self, executor: Executor) -> None:
        self.flow, self.axioms = executor.flow, executor.axioms
        self._executor = executor
        self._latest: dict[int, tuple[State, Segment]] = {}

    def exits_from(self, start: int, state: State) -> list[Exit]:
        """Executes the whole segment from this state."""
        segment = self._executor.run(start, state)
        self._latest[start] = state.copy(), segment
        return [exit_._replace(state=exit_.state.copy()) for exit_ in segment.exits]

    def proposal_of(self, invariants: Mapping[int, Invariant]) -> Proposal:
        """Pairs each invariant with its segment. It leaves out one from which the segment was not last executed."""
        proposal: Proposal = {}
        for pc in self.flow.joins:
            if pc in invariants and pc in self._latest and self._latest[pc][0] == invariants[pc].state:
                state, segment = self._latest[pc]
                proposal[pc] = Invariant(state, invariants[pc].phis), segment
        return proposal
