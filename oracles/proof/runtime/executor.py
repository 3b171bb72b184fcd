"""Executes one segment symbolically: every path from a join to the next joins."""

from __future__ import annotations

from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ....model.nmethod.flow import Flow
from ..core.axioms import Axioms, Path
from ..core.cpu import Cpu
from ..core.induction import Invariant
from ..core.obligations import SegmentNotes
from ..core.operations import Step
from ..core.state import State
from ..core.violations import Unsupported
from ..smt.terms import Term
from . import calls
from .control import Control

_MOST_DEBTS = 4  # that an invariant carries; each join could double them


class Edge(NamedTuple):
    segment: int
    source: int
    number: int  # among the source's successors
    target: int


class Exit(NamedTuple):
    edge: Edge
    state: State
    polled: bool
    may_have_polled: bool
    cas_succeeds: Term


@dataclass(slots=True)
class Segment:
    exits: list[Exit]
    notes: SegmentNotes


# An invariant for each join, and the segment that was executed from it. The joins are in reverse postorder.
Proposal = dict[int, tuple[Invariant, Segment]]


class Executor:
    path_type: ClassVar[type[Path]] = Path
    state_type: ClassVar[type[State]] = State

    def __init__(self, cpu: Cpu, flow: Flow, axioms: Axioms, more_joins: Iterable[int] = ()) -> None:
        self.cpu, self.flow, self.nmethod, self.axioms = cpu, flow, flow.nmethod, axioms
        self.steps: dict[int, Step] = {}
        self._joins = frozenset((*flow.joins, *more_joins))
        self._control = Control(cpu, flow, self.step_at)

    def step_at(self, pc: int) -> Step:
        if pc not in self.steps:
            self.steps[pc] = self.cpu.lift(self.flow.instructions[pc])
        return self.steps[pc]

    def path_from(self, pc: int, state: State) -> Path:
        return self.path_type(self.nmethod, self.cpu, self.axioms, SegmentNotes(), state, pc)

    def entry_state(self) -> tuple[State, SegmentNotes]:
        path = self.path_from(self.nmethod.entry, self.state_type())
        calls.enter(path)
        return path.state, path.notes

    def run(self, start: int, state: State, only: Container[int] | None = None) -> Segment:
        """Given `only`, it leaves out each path that goes through any other instruction."""
        first = self.path_from(start, state.copy())
        self.begin(first)
        segment, pending = Segment([], first.notes), [first]
        while pending:
            path = pending.pop()
            source = path.pc
            try:
                for number, onward, pc in list(self._control.ways_on(path)):
                    if pc in self._joins or (pc in self.flow.predecessors and source not in self.flow.predecessors):
                        onward.drop_paid_debts()
                        self.limit_debts(onward, pc)
                        edge = Edge(start, source, number, pc)
                        segment.exits.append(
                            Exit(edge, onward.state, onward.polled, onward.may_have_polled, onward.cas_succeeds)
                        )
                    elif only is None or pc in only:
                        onward.pc = pc
                        pending.append(onward)
            except Unsupported as reason:
                path.give_up(str(reason))
        return segment

    def begin(self, path: Path) -> None:
        """A subclass may prepare the path with which a segment starts."""

    def limit_debts(self, path: Path, join: int) -> None:
        """Debts that an invariant could not carry come due before the join."""
        if join in self.flow.loop_headers or len(path.state.debts) > _MOST_DEBTS:
            path.settle_debts()
