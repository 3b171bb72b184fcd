"""Shenandoah's gc-state, which is one of the values that a mutator can see, and may change at each safepoint."""

from __future__ import annotations

from typing import ClassVar

from .. import terms as t
from ..axioms import chosen_by_epoch
from ..path import Path
from ..solver import entails
from ..state import State, Value
from ..terms import Term
from .satb import SatbAxioms

# Stated here afresh, so that a mistake in the model's collector cannot become an axiom.
HAS_FORWARDED, MARKING, EVACUATION = 1, 2, 4


class ShenandoahAxioms(SatbAxioms):
    gc_states: tuple[int, ...]
    to_space: ClassVar[str]  # the predicate

    def phase(self, state: State) -> Term:
        return chosen_by_epoch(state, self.gc_states)

    def without(self, state: State, bit: int) -> Term:
        return t.is_zero(t.binary("bvand", self.phase(state), t.constant(bit, 8)))

    def is_not_marking(self, state: State) -> Term:
        return self.without(state, MARKING)

    def implied(self, state: State, predicate: str, subject: Term) -> Term:
        if predicate == self.to_space:
            return t.any_of(t.is_zero(subject), self.without(state, HAS_FORWARDED))
        return super().implied(state, predicate, subject)

    def survivor_facts(self, path: Path, oop: Value) -> dict[str, Term]:
        """Pauses evacuate the roots, so what is in to-space stays there."""
        facts, in_to_space = super().survivor_facts(path, oop), path.holds(self.to_space, oop.bits)
        if path.state.exact:
            return facts | {self.to_space: in_to_space}
        return facts | {self.to_space: t.TRUE} if entails(path.state.assumptions, in_to_space) else facts

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        if (offset, size) == (self.fields.get("gc_state"), 1):
            return Value(t.extend(self.phase(path.state)))
        return super().read_thread(path, offset, size)
