"""Shenandoah with Brooks pointers.

An oop may be *written* through if it is in to-space; *read* through if it was resolved since
this thread's last write; and *stored* if it was resolved in this epoch. Two oops with different
bits may be one object, until both have been resolved and compared again.
"""

from __future__ import annotations

from ....model.nmethod import ELEMENTS_OFFSET, LENGTH_OFFSET
from ...rules import Rule
from ..core.access import Access
from ..core.axioms import Path
from ..core.state import FRESH, Debt, State
from ..core.values import Kind, Value
from ..core.violations import Violation
from ..smt import terms as t
from ..smt.terms import Term
from .satb import LOGGED
from .shenandoah import EVACUATION, ShenandoahAxioms

GC_STATES = (0, 2, 5, 9, 1, 3)
BROOKS_OFFSET = -8
TO_SPACE, READABLE, STORABLE, RECOMPARED = "to-space", "readable", "storable", "recompared"


class ShenandoahBrooksAxioms(ShenandoahAxioms):
    collector = "shenandoah-brooks"
    own_rules = (Rule.BAD_OOP_USED, Rule.MISSED_STORE_BARRIER)
    object_prefix = -BROOKS_OFFSET
    oop_predicates = (TO_SPACE, READABLE, STORABLE, LOGGED)
    gc_states = GC_STATES
    to_space = TO_SPACE

    def implied(self, state: State, predicate: str, term: Term) -> Term:
        if predicate in (READABLE, STORABLE):
            return self.holds(state, TO_SPACE, term)
        return super().implied(state, predicate, term)

    def made(self, state: State, oop: Value) -> None:
        super().made(state, oop)
        state.learn(TO_SPACE, oop.bits)

    def load(self, path: Path, access: Access, loaded: Value) -> Value:
        state, base = path.state, access.base
        if access.offset == BROOKS_OFFSET and access.size == 8:
            resolved = Value(loaded.bits, Kind.OOP, base.type, path.pc, of=base.bits)
            path.note_same_reference(base, resolved)
            # Outside evacuation, whatever is to be copied has been.
            state.learn(
                TO_SPACE, resolved.bits, t.any_of(state.recall(TO_SPACE, base.bits), self.without(state, EVACUATION))
            )
            state.learn(READABLE, resolved.bits)
            state.learn(STORABLE, resolved.bits)
            self.same_object(state, base, resolved)
            return resolved
        fixed_until = ELEMENTS_OFFSET if (base.type or "").endswith("[]") else LENGTH_OFFSET
        if access.offset is None or access.offset >= fixed_until:
            violation = Violation("an oop is read through without a read barrier")
            path.require(Rule.BAD_OOP_USED, path.holds(READABLE, base.bits), violation, base.origin)
        return super().load(path, access, loaded)

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        base = access.base
        is_fresh = path.holds(FRESH, base.bits)
        violation = Violation("an oop is written through without a write barrier")
        path.require(Rule.BAD_OOP_USED, path.holds(TO_SPACE, base.bits), violation, base.origin)
        if access.offset is not None and access.offset < 0:
            forwards_to_itself = t.all_of(is_fresh, t.equal(value.bits, base.bits))
            path.require(
                Rule.BAD_OOP_USED, forwards_to_itself, Violation("a Brooks pointer is overwritten"), base.origin
            )
        elif value.kind is Kind.OOP:
            violation = Violation("an oop is stored without a read barrier")
            path.require(Rule.BAD_OOP_USED, path.holds(STORABLE, value.bits), violation, value.origin)
        super().store(path, access, value, expected, succeeds)
        path.state.forget(READABLE)

    def compared(self, path: Path, left: Value, right: Value, slot: Term | None) -> None:
        state, same_bits = path.state, t.equal(left.bits, right.bits)
        excuses = [same_bits, t.is_zero(left.bits), t.is_zero(right.bits)]
        excuses.append(t.all_of(path.holds(TO_SPACE, left.bits), path.holds(TO_SPACE, right.bits)))
        if left.of and right.of:
            # If one object had two addresses, its copy existed by then, and later loads both find it.
            originals = left.of, right.of
            if max(term.serial for term in originals) < min(left.bits.serial, right.bits.serial):
                state.learn(RECOMPARED, _pair(*originals))
                excuses.append(t.negation(t.equal(*originals)))
            for one, other in (originals, originals[::-1]):
                state.learn(LOGGED, one, t.all_of(same_bits, state.recall(LOGGED, other)))
        fact = RECOMPARED, _pair(left.bits, right.bits)
        state.facts.pop(fact, None)
        violation = Violation("two oops are taken for different objects without resolving them")
        state.debts += (Debt(Rule.BAD_OOP_USED, violation, path.pc, t.any_of(*excuses), fact),)

    def slow_path(self, path: Path, routine: str, first: Value, second: Value) -> Value | None:
        if routine != "write_barrier_JRT":
            return super().slow_path(path, routine, first, second)
        path.use_as_oop(first, Rule.BAD_OOP_USED, "is passed to the write barrier")
        evacuated = Value(t.variable(), Kind.OOP, first.type, path.pc)
        path.note_same_reference(first, evacuated)
        path.state.learn(TO_SPACE, evacuated.bits)
        self.same_object(path.state, first, evacuated)
        return evacuated


def _pair(one: Term, other: Term) -> Term:
    """A term that stands for two oops, in either order."""
    return t.binary("bvxor", one, other)
