"""The `poll-distance` rule: every cycle must poll, be exempt, or end within the poll budget."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..runtime.executor import Executor, Exit, Proposal
from ..smt import terms as t
from ..smt.solver import entails
from .bounds import LoopBounds
from .intrinsics import body_of, intrinsic_of


class UnpolledLoops:
    """A cycle is charged to the first of its joins, which is its header."""

    def __init__(self, executor: Executor, proposal: Proposal) -> None:
        self.executor, self.proposal = executor, proposal
        self._bounds = LoopBounds(executor.axioms, proposal)
        self._back_exits = [exit_ for exits in self._bounds.backward.values() for exit_ in exits]
        self._excuses = {exit_.edge: excuse for exit_ in self._back_exits if (excuse := self._excuse_for(exit_))}
        self._position = {pc: number for number, pc in enumerate(proposal)}
        self.exempt = tuple(sorted(set(self._excuses.values())))

    def _excuse_for(self, back: Exit) -> str | None:
        if back.polled:
            return None
        executor, nmethod = self.executor, self.executor.nmethod
        source, header = back.edge.source, back.edge.target
        is_retry = executor.flow.is_cas_retry(source, header)
        if is_retry and entails(back.state.assumptions, t.negation(back.cas_succeeds)):
            return f"the CAS retry loop at {nmethod.describe(header)}"
        if nmethod.capabilities.has_intrinsics and (
            name := intrinsic_of(executor, body_of(executor.flow, source, header))
        ):
            return f"the loop of {name} at {nmethod.describe(header)}"
        return None

    def goes_on_unpolled(self, header: int, exit_: Exit) -> bool:
        """Says whether the exit may be part of a cycle through this header that has no poll."""
        is_within = self._position[exit_.edge.target] >= self._position[header]
        return is_within and not exit_.polled and exit_.edge not in self._excuses

    def without_bound(self) -> list[int]:
        """Lists the headers of the loops that may go round with no poll, and are not proved to end in time."""
        headers = [pc for pc in self._bounds.backward if pc in self._reached(pc, partial(self.goes_on_unpolled, pc))]
        if headers and self._is_reducible():
            return [pc for pc in headers if not self._bounds.is_bounded(pc, self.executor.nmethod.poll_budget)]
        return headers

    def _is_reducible(self) -> bool:
        """Says whether every loop is entered through its header alone."""
        entry = self.executor.nmethod.entry
        return all(
            edge.target in (entry, edge.segment)
            or edge.segment not in self._reached(entry, partial(_avoids, edge.target))
            for edge in (exit_.edge for exit_ in self._back_exits)
        )

    def _reached(self, start: int, usable: Callable[[Exit], bool]) -> set[int]:
        reached, pending = set(), [start]
        while pending:
            for exit_ in filter(usable, self.proposal[pending.pop()][1].exits):
                if exit_.edge.target not in reached:
                    reached.add(exit_.edge.target)
                    pending.append(exit_.edge.target)
        return reached


def _avoids(pc: int, exit_: Exit) -> bool:
    return exit_.edge.target != pc
