"""Execution for a refutation: along one path from the entry, with no invariant.

A proof may forget whatever it likes, as that can only make it fail. A refutation may forget nothing that could excuse
the code, and must respect all that holds in a real execution. It also keeps the story of each value.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import NamedTuple

from ..core.access import Access
from ..core.axioms import Path
from ..core.obligations import Obligation
from ..core.state import EPOCH, Place, State
from ..core.values import Taint, Value, junk
from ..runtime.executor import Edge, Executor
from ..smt import terms as t
from ..smt.terms import Term
from .skipped_trips import Strides, skip_trips

_LONGEST_ARRAY = 1 << 30


class Event(NamedTuple):
    """Something that happened to the oop that was made at `origin`, or else the start of an epoch."""

    origin: int
    pc: int
    what: str
    earlier: Event | None
    epoch: Term | None = None


@dataclass(slots=True)
class ToldObligation(Obligation):
    story: Event | None = None


@dataclass(slots=True)
class ExactState(State):
    story: Event | None = None

    @staticmethod
    def of(state: State, story: Event | None = None) -> ExactState:
        contents = dict(state.values), dict(state.facts), state.assumptions, state.stack_pointer
        return ExactState(*contents, state.debts, state.doubted, story)

    def copy(self) -> ExactState:
        return ExactState.of(self, self.story)

    def recall(self, predicate: str, term: Term) -> Term:
        """A fact about another term counts too, whenever the two are equal."""
        if self.facts.get((predicate, term)) is t.TRUE:
            return t.TRUE
        known = ((other, condition) for (name, other), condition in self.facts.items() if name == predicate)
        return t.any_of(*(t.all_of(t.equal(term, other), condition) for other, condition in known))


class ExactPath(Path):
    __slots__ = ()
    state: ExactState

    def record(self, obligation: Obligation, is_debt: bool = False) -> None:
        story = self.state.story
        if is_debt:
            story = Event(0, self.pc, "by here it is too late", story)
        contents = (getattr(obligation, each.name) for each in fields(obligation))
        super().record(ToldObligation(*contents, story=story))  # type: ignore[misc]

    def begin_epoch(self) -> None:
        super().begin_epoch()
        self.state.story = Event(0, self.pc, "", self.state.story, self.get(EPOCH).bits)

    def tell(self, origin: int, what: str) -> None:
        if origin:
            self.state.story = Event(origin, self.pc, what, self.state.story)

    def destroy(self, places: set[Place]) -> None:
        self.state.values.update(dict.fromkeys(places, junk(Taint.CLOBBERED, self.pc)))

    def kept_across_safepoint(self, condition: Term) -> Term:
        return condition

    def may_be_written(self, address: Term, base: Value, written: Access | None) -> bool:
        """The compiler may know that a write cannot hit a slot, so only one that surely does counts."""
        return written is not None and written.address is address

    def may_alias_new_objects(self, base: Value | None) -> bool:
        return False

    def is_worth_comparing(self, one: Value, other: Value) -> bool:
        return True

    def slot_name(self, access: Access, content: Value) -> str:
        """C2 may load a slot again, and still log what it loaded first."""
        return f"term {access.address.serial} {content.bits.serial}"

    def note_condition(self, make: Callable[[], Term]) -> None:
        self.state.assume(make())

    def note_never_null(self, oop: Value) -> None:
        self.state.assume(t.negation(t.is_zero(oop.bits)))

    def note_same_reference(self, old: Value, new: Value) -> None:
        self.state.assume(t.equal(t.is_zero(old.bits), t.is_zero(new.bits)))

    def note_access_through_null(self) -> None:
        """Unsafe does not test its base, so a program that passes it null would crash here."""
        if self.capabilities.has_unsafe_accesses:
            self.state.assume(t.FALSE)

    def note_loaded_int(self, bits: Term, offset: int, access: Access | None) -> None:
        """An array's length, or a local that an OSR entry takes over, is not an input that can be anything."""
        if access:
            klass = self.axioms.klasses.named(access.base.type)
            may_be_array = klass is None or bool(klass.element) or access.type is None
            if offset != self.nmethod.header.length_offset or not may_be_array:
                return
        self.state.assume(t.less(bits, t.constant(_LONGEST_ARRAY), sign=False))


class ExactExecutor(Executor):
    """Its states are all exact ones."""

    path_type, state_type = ExactPath, ExactState

    def __init__(self, executor: Executor, skippable: Mapping[int, Strides]) -> None:
        super().__init__(executor.cpu, executor.flow, executor.axioms)
        self.steps = executor.steps
        self.skippable = skippable  # by header, the loops whose earlier trips may be skipped

    def begin(self, path: Path) -> None:
        if path.pc in self.skippable:
            skip_trips(path.state, self.skippable[path.pc])

    def limit_debts(self, path: Path, join: int) -> None:
        """A debt stays open for as long as the code has time to pay it."""

    def follow(self, edge: Edge, state: State) -> State | None:
        """Executes only the one path of the segment that leads to the edge."""
        way, pc = {edge.source}, edge.source
        while pc != edge.segment:
            way.add(pc := self.flow.predecessors[pc][0])
        exits = self.run(edge.segment, state, way).exits
        return next((exit_.state for exit_ in exits if exit_.edge == edge), None)
