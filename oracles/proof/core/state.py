"""The symbolic state of a thread within one nmethod."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...rules import Rule
from ..smt import terms as t
from ..smt.assumptions import Assumptions
from ..smt.terms import Term
from .values import MOVABLE, Value
from .violations import Violation

# A register's number; a stack slot, as (offset from the stack pointer at entry, size); or a named ghost.
Place = int | tuple[int, int] | str
FLAGS = "flags"
FRESH = "fresh"  # the fact, of an oop, that it was allocated in this epoch
EPOCH = "epoch"  # the ghost from which a collector's per-epoch state is drawn


class Debt(NamedTuple):
    """Before the next safepoint or return, `excuse` or the fact must hold."""

    rule: Rule
    violation: Violation
    pc: int
    excuse: Term
    fact: tuple[str, Term]
    also: Term | None = None  # an address whose card serves as well as the slot's


@dataclass(slots=True)
class State:
    """
    A place with no value holds UNDEFINED. A fact (predicate, term) holds under its condition.
    An *epoch* is the time between two safepoints; facts are about the current one.
    """

    values: dict[Place, Value] = field(default_factory=dict)
    facts: dict[tuple[str, Term], Term] = field(default_factory=dict)
    assumptions: Assumptions = field(default_factory=Assumptions)
    stack_pointer: int = 0  # relative to what it was at the entry
    debts: tuple[Debt, ...] = ()
    doubted: frozenset[Rule] = frozenset()  # code that we do not understand may have seen to these in this epoch

    def copy(self) -> State:
        return State(
            dict(self.values), dict(self.facts), self.assumptions, self.stack_pointer, self.debts, self.doubted
        )

    def assume(self, condition: Term) -> None:
        if condition is not t.TRUE:
            self.assumptions = Assumptions(condition, self.assumptions)

    def learn(self, predicate: str, term: Term, condition: Term = t.TRUE) -> None:
        if condition is not t.FALSE:
            self.facts[predicate, term] = t.any_of(self.facts.get((predicate, term), t.FALSE), condition)

    def recall(self, predicate: str, term: Term) -> Term:
        """Returns the condition under which the fact is known to hold."""
        return self.facts.get((predicate, term), t.FALSE)

    def forget(self, predicate: str) -> None:
        self.facts = {key: condition for key, condition in self.facts.items() if key[0] != predicate}

    def update(self, old: Value, new: Value) -> None:
        """Something more is known of a value, wherever its copies are."""
        for place, value in self.values.items():
            if value.bits is old.bits and value.kind is old.kind:
                self.values[place] = new
            elif value.base and value.base.bits is old.bits:
                self.values[place] = value._replace(base=new)

    def refine(self, bits: Term, **known: Any) -> None:
        """The same, for an object in any of its encodings."""
        for place, value in self.values.items():
            if value.bits is bits and value.kind in MOVABLE:
                self.values[place] = value._replace(**known)
            elif value.base and value.base.bits is bits:
                self.values[place] = value._replace(base=value.base._replace(**known))
