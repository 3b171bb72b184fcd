"""Shenandoah with Brooks pointers.

gc-state is one of the six values that a mutator can see, and may change at each safepoint.
An oop may be *written* through if it is in to-space; *read* through if it was resolved since
this thread's last write; and *stored* if it was resolved in this epoch. During marking, the
oop that a store overwrites must have been *logged*. Two oops with different bits may be one
object, until both have been resolved and compared again.
"""

from __future__ import annotations

from ...model.nmethod import ELEMENTS_OFFSET, LENGTH_OFFSET, PRIMITIVES, Routine
from ..rules import Rule
from . import terms as t
from .axioms import EPOCH, FRESH, Access, Axioms
from .path import Path, Unsupported
from .state import Debt, Kind, State, Value
from .terms import Term

# Stated here afresh, so that a mistake in the model's collector cannot become an axiom.
HAS_FORWARDED, MARKING, EVACUATION = 1, 2, 4
GC_STATES = (0, 2, 5, 9, 1, 3)
BROOKS_OFFSET = -8

TO_SPACE, READABLE, STORABLE = "to-space", "readable", "storable"
LOGGED, SLOT_LOGGED, RECOMPARED = "logged", "slot logged", "recompared"
# Ghosts that follow an inline enqueue.
_INDEX_READ, _INDEX_WRITTEN, _BUFFER, _ENTRY_ADDRESS, _ENTRY = (f"satb {n}" for n in range(5))


def _gc_state(state: State) -> Term:
    selector, term = t.low(state.values[EPOCH].bits, 3), t.constant(GC_STATES[0], 8)
    for number, value in enumerate(GC_STATES[1:], 1):
        term = t.choice(t.equal(selector, t.constant(number, 3)), t.constant(value, 8), term)
    return term


class ShenandoahBrooksAxioms(Axioms):
    collector = "shenandoah-brooks"
    own_rules = (Rule.BAD_OOP_USED, Rule.MISSED_STORE_BARRIER)
    object_prefix = -BROOKS_OFFSET
    oop_predicates = (TO_SPACE, READABLE, STORABLE, LOGGED)

    def _without(self, state: State, bit: int) -> Term:
        return t.is_zero(t.binary("bvand", _gc_state(state), t.constant(bit, 8)))

    def implied(self, state: State, predicate: str, subject: Term) -> Term:
        if predicate == TO_SPACE:
            return t.any_of(t.is_zero(subject), self._without(state, HAS_FORWARDED))
        if predicate in (READABLE, STORABLE):
            return self.holds(state, TO_SPACE, subject)
        if predicate == LOGGED:
            return t.any_of(t.is_zero(subject), self._without(state, MARKING))
        return self._without(state, MARKING) if predicate == SLOT_LOGGED else t.FALSE

    def made(self, state: State, oop: Value) -> None:
        state.learn(TO_SPACE, oop.bits)

    def survivor_facts(self, path: Path, oop: Value) -> dict[str, Term]:
        """Pauses evacuate the roots, so what is in to-space stays there."""
        in_to_space = path.holds(TO_SPACE, oop.bits)
        return {TO_SPACE: in_to_space} if in_to_space is t.TRUE or path.state.exact else {}

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        values = path.state.values
        if offset == self.thread.gc_state and size == 1:
            return Value(t.extend(_gc_state(path.state)))
        if offset == self.thread.satb_buffer:
            return values.setdefault(_BUFFER, Value(t.variable(), Kind.SATB_POINTER))
        if offset == self.thread.satb_index:
            self._forget_enqueue(path)
            return values.setdefault(_INDEX_READ, Value(t.variable()))
        return None

    def write_thread(self, path: Path, offset: int, value: Value) -> bool:
        if offset == self.thread.satb_index:
            path.state.values[_INDEX_WRITTEN] = value
            self._complete_enqueue(path)
        return offset == self.thread.satb_index

    def write_buffer(self, path: Path, address: Term, value: Value) -> None:
        path.state.values.update({_ENTRY_ADDRESS: Value(address), _ENTRY: value})
        self._complete_enqueue(path)

    def _complete_enqueue(self, path: Path) -> None:
        values = path.state.values
        if all(ghost in values for ghost in (_INDEX_READ, _INDEX_WRITTEN, _BUFFER, _ENTRY_ADDRESS)):
            before, after = values[_INDEX_READ].bits, values[_INDEX_WRITTEN].bits
            in_place = t.equal(values[_ENTRY_ADDRESS].bits, t.binary("bvadd", values[_BUFFER].bits, after))
            correct = t.all_of(t.negation(t.is_zero(before)), t.equal(after, t.plus(before, -8)), in_place)
            path.require(Rule.MISSED_STORE_BARRIER, correct, "an entry misses its place in the SATB buffer")
            self._log(path, values[_ENTRY])
            self._forget_enqueue(path)

    def _forget_enqueue(self, path: Path) -> None:
        for ghost in (_INDEX_READ, _INDEX_WRITTEN, _BUFFER, _ENTRY_ADDRESS, _ENTRY):
            path.state.values.pop(ghost, None)

    def _log(self, path: Path, value: Value) -> None:
        if path.use_as_oop(value, Rule.MISSED_STORE_BARRIER, "is logged"):
            path.state.learn(LOGGED, value.bits)
            if value.source is not None:
                path.state.learn(SLOT_LOGGED, value.source)

    def load(self, path: Path, access: Access, loaded: Value) -> Value:
        state, base = path.state, access.base
        if access.offset == BROOKS_OFFSET and access.size == 8:
            resolved = Value(loaded.bits, Kind.OOP, base.type, path.pc, resolves=base.bits)
            path.keep_nullness(base, resolved)
            # Outside evacuation, whatever is to be copied has been.
            state.learn(
                TO_SPACE, resolved.bits, t.any_of(state.recall(TO_SPACE, base.bits), self._without(state, EVACUATION))
            )
            state.learn(READABLE, resolved.bits)
            state.learn(STORABLE, resolved.bits)
            return resolved
        fixed_until = ELEMENTS_OFFSET if (base.type or "").endswith("[]") else LENGTH_OFFSET
        if access.offset is None or access.offset >= fixed_until:
            what = "an oop is read through without a read barrier"
            path.require(Rule.BAD_OOP_USED, path.holds(READABLE, base.bits), what, base.origin)
        if loaded.kind is not Kind.DATA:
            state.learn(SLOT_LOGGED, access.address, t.is_zero(loaded.bits))
        return loaded

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        base, failed = access.base, t.negation(succeeds)
        is_fresh = path.holds(FRESH, base.bits)
        what = "an oop is written through without a write barrier"
        path.require(Rule.BAD_OOP_USED, path.holds(TO_SPACE, base.bits), what, base.origin)
        if access.offset is not None and access.offset < 0:
            forwards_to_itself = t.all_of(is_fresh, t.equal(value.bits, base.bits))
            path.require(Rule.BAD_OOP_USED, forwards_to_itself, "a Brooks pointer is overwritten", base.origin)
        elif value.kind is Kind.OOP:
            what = "an oop is stored without a read barrier"
            path.require(Rule.BAD_OOP_USED, path.holds(STORABLE, value.bits), what, value.origin)
        if access.type not in PRIMITIVES if access.type else value.kind is Kind.OOP:
            logged = path.holds(LOGGED, expected.bits) if expected else t.FALSE
            # An object allocated in this epoch is not in the marker's snapshot.
            excused = t.any_of(failed, is_fresh, logged, path.holds(SLOT_LOGGED, access.address))
            path.require(Rule.MISSED_STORE_BARRIER, excused, "an oop is overwritten and not logged", base.origin)
        path.state.forget(READABLE)

    def compared(self, path: Path, left: Value, right: Value, slot: Term | None) -> None:
        state, same_bits = path.state, t.equal(left.bits, right.bits)
        excuses = [same_bits, t.is_zero(left.bits), t.is_zero(right.bits)]
        excuses.append(t.all_of(path.holds(TO_SPACE, left.bits), path.holds(TO_SPACE, right.bits)))
        if left.resolves and right.resolves:
            # If one object had two addresses, its copy existed by then, and later loads both find it.
            originals = left.resolves, right.resolves
            if max(term.serial for term in originals) < min(left.bits.serial, right.bits.serial):
                state.learn(RECOMPARED, _pair(*originals))
                excuses.append(t.negation(t.equal(*originals)))
            for one, other in (originals, originals[::-1]):
                state.learn(LOGGED, one, t.all_of(same_bits, state.recall(LOGGED, other)))
        fact = RECOMPARED, _pair(left.bits, right.bits)
        state.facts.pop(fact, None)
        what = "two oops are taken for different objects without resolving them"
        state.debts += (Debt(Rule.BAD_OOP_USED, what, path.pc, t.any_of(*excuses), fact),)

    def slow_path(self, path: Path, routine: Routine, first: Value, second: Value) -> Value | None:
        if routine is Routine.SATB_ENQUEUE:
            self._forget_enqueue(path)
            self._log(path, first)
            return None
        if routine is not Routine.WRITE_BARRIER:
            raise Unsupported("a call to another collector's barrier")
        path.use_as_oop(first, Rule.BAD_OOP_USED, "is passed to the write barrier")
        evacuated = Value(t.variable(), Kind.OOP, first.type, path.pc)
        path.keep_nullness(first, evacuated)
        path.state.learn(TO_SPACE, evacuated.bits)
        return evacuated


def _pair(one: Term, other: Term) -> Term:
    """A subject that stands for two oops, in either order."""
    return t.binary("bvxor", one, other)
