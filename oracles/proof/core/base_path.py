"""One path through a segment, and the obligations that arise on it.

This is the part of a path that needs only the collector's promises. `axioms.Path` adds the rest of its axioms.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NoReturn, Self

from ....model.nmethod import NMethod
from ....model.nmethod.capabilities import Capabilities
from ...rules import Rule
from ..smt import terms as t
from ..smt.solver import WORK, SolverLimit, entails
from ..smt.terms import Term
from .access import Access
from .cpu import Cpu
from .obligations import OOP_RULES, Obligation, Observation, SegmentNotes
from .operations import Step
from .promises import Promises
from .state import EPOCH, FRESH, Debt, Place, State
from .values import MAY_BE_PACKED, UNDEFINED, UNSURE_USE, Flaw, Kind, Taint, Value
from .violations import Unsupported, Violation


@dataclass(slots=True)
class BasePath:
    nmethod: NMethod
    cpu: Cpu
    axioms: Promises
    notes: SegmentNotes
    state: State
    pc: int
    polled: bool = False
    may_have_polled: bool = False
    cas_succeeds: Term = t.TRUE  # of the segment's latest CAS
    # These are about the instruction that is being executed.
    step: Step = Step()  # noqa: RUF009 (it is immutable)
    end: int = 0
    patched: Term | None = None  # its immediate, if the entry barrier writes it

    @property
    def capabilities(self) -> Capabilities:
        return self.nmethod.capabilities

    def fork(self) -> Self:
        so_far = self.polled, self.may_have_polled, self.cas_succeeds
        return type(self)(self.nmethod, self.cpu, self.axioms, self.notes, self.state.copy(), self.pc, *so_far)

    def get(self, place: Place) -> Value:
        return self.state.values.get(place, UNDEFINED)

    def holds(self, predicate: str, term: Term) -> Term:
        return self.axioms.holds(self.state, predicate, term)

    def grant(self, condition: Term) -> None:
        """Makes an assumption of our own. The checker makes sure that it rules out no path."""
        self.state.assume(condition)
        self.notes.granted.append(self.state.assumptions)

    def begin_epoch(self) -> None:
        self.state.values[EPOCH], self.state.doubted = Value(t.variable()), frozenset()

    def fresh(self, type_: str | None, primitive: bool) -> Value:
        """Makes a value that comes from outside the method's own loads: an argument, a result or a constant."""
        if primitive:
            return Value(t.variable())
        value = Value(t.variable(), Kind.OOP if type_ else Kind.UNTYPED, type_, self.pc)
        self.axioms.received(self.state, value)
        return value

    # Obligations.

    def require(
        self,
        rule: Rule,
        goal: Term,
        violation: Violation,
        origin: int = 0,
        doubt: str | None = None,
        via: frozenset[int] = frozenset(),
    ) -> None:
        if goal is not t.TRUE or WORK.queries is not None:
            doubt = doubt or self._doubt(rule)
            self.record(Obligation(rule, self.pc, goal, self.state.assumptions, violation, origin, doubt, via=via))

    def record(self, obligation: Obligation, is_debt: bool = False) -> None:
        self.notes.obligations.append(obligation)

    def leave_unchecked(self, rules: Iterable[Rule], reason: str) -> None:
        """These rules can be no better than `checked`."""
        for rule in rules:
            self.notes.unchecked.setdefault(rule, (reason, self.pc))

    def _doubt(self, rule: Rule) -> str | None:
        return "a barrier's routine or thread field was not recognized" if rule in self.state.doubted else None

    def break_off(self, rule: Rule, violation: Violation) -> NoReturn:
        """The code breaks the rule here, and nothing can be said of what follows."""
        self.require(rule if rule in self.axioms.rules else Rule.STALE_OOP, t.FALSE, violation)
        raise Unsupported(violation.what)

    def give_up(self, reason: str) -> None:
        assumptions = self.state.assumptions
        for rule in self.axioms.rules:
            self.record(Obligation(rule, self.pc, t.FALSE, assumptions, Violation(reason), 0, reason, False))

    def settle_debts(self, rule: Rule | None = None) -> None:
        """The debts under that rule, or else all of them, come due."""
        state = self.state
        for debt in state.debts:
            if rule in (None, debt.rule):
                payment, doubt = self._payment(debt), self._doubt(debt.rule)
                self.record(Obligation(debt.rule, debt.pc, payment, state.assumptions, debt.violation, 0, doubt), True)
        state.debts = tuple(debt for debt in state.debts if rule not in (None, debt.rule))

    def drop_paid_debts(self) -> None:
        def is_paid(debt: Debt) -> bool:
            try:
                return entails(self.state.assumptions, self._payment(debt), thorough=True)
            except SolverLimit:
                return False

        self.state.debts = tuple(debt for debt in self.state.debts if not is_paid(debt))

    def _payment(self, debt: Debt) -> Term:
        return t.any_of(debt.excuse, self.holds(*debt.fact))

    # Uses of values. `how` completes a sentence about the value, such as "is stored".

    def use(self, value: Value, how: str, place: str | None = None) -> None:
        """The value reaches something that Java can see."""
        for need in value.needs:
            violation = Violation(f"what was read through an oop that may be bad {how}", place)
            self.require(Rule.BAD_OOP_USED, self.axioms.meets(self.state, need), violation, value.origin)
        if not value.taint:
            return
        if value.taint & Taint.CLOBBERED:
            self.require(Rule.CLOBBERED_REGISTER, t.FALSE, Violation(f"a destroyed value {how}", place), value.origin)
        if value.taint & Taint.STALE:
            violation = Violation(f"an oop that the map left out {how}", place)
            self.require(Rule.STALE_OOP, t.is_zero(value.bits), violation, value.origin, via=value.culprits)
        if value.taint & Taint.UNSURE:
            for rule in (*OOP_RULES, Rule.CLOBBERED_REGISTER):
                self.require(rule, t.FALSE, Violation(UNSURE_USE), doubt=UNSURE_USE)

    def use_as_oop(self, value: Value, rule: Rule, how: str, place: str | None = None) -> Value | None:
        """The code treats the value as an oop. Returns it as one, unless it cannot be."""
        self.use(value, how, place)
        if value.kind is Kind.UNTYPED:
            return self.promote(value)
        if value.kind is Kind.OOP:
            return value
        if value.kind is not Kind.JUNK:
            # Under a collector with no rule on uses, it is the next safepoint that trips over it.
            rule = rule if rule in self.axioms.rules else Rule.BAD_OOP_AT_SAFEPOINT
            violation = Violation(f"something that is no oop {how}", place)
            may_be_one = any(each.op == MAY_BE_PACKED for each in value.bits.variables)
            self.require(rule, t.is_zero(value.bits), violation, value.origin, _FROM_FLAT_WORD if may_be_one else None)
        return None

    def promote(self, value: Value, kind: Kind = Kind.OOP) -> Value:
        """A value of no known type turns out to be an oop."""
        self.take_for_oop(value, kind)
        oop = value._replace(kind=kind, if_oop=Flaw.NONE)
        self.state.update(value, oop)
        if any(isinstance(place, tuple) and held == oop for place, held in self.state.values.items()):
            self.spill(oop)
        return oop

    def take_for_oop(self, value: Value, kind: Kind) -> None:
        """An untyped word is sound as a number whatever has happened to it, but not as an oop."""
        if value.if_oop & Flaw.STALE:
            self.use(Value(value.bits, origin=value.origin, taint=Taint.STALE), "is used")
        if value.if_oop & Flaw.COMPRESSED and kind is not Kind.NARROW:
            rule = Rule.BAD_OOP_USED if Rule.BAD_OOP_USED in self.axioms.rules else Rule.BAD_OOP_AT_SAFEPOINT
            self.require(rule, t.is_zero(value.bits), Violation("a narrow oop is used undecoded"), value.origin)
        if value.if_oop & Flaw.MAY_BE_REFERENT:
            self.leave_unchecked(OOP_RULES, "an oop that may be a referent is loaded from an object of no known class")

    def spill(self, value: Value) -> None:
        if value.kind in (Kind.OOP, Kind.DERIVED, Kind.COLOURED):
            oop = value.pointee
            self.require(Rule.BAD_OOP_ON_STACK, self.axioms.may_spill(self.state, oop), _SPILLED_EARLY, oop.origin)
        elif value.taint & Taint.UNHEALED:
            self.require(Rule.BAD_OOP_ON_STACK, t.FALSE, _SPILLED_EARLY)

    # Where a proof forgets. Forgetting can cost a proof, and cannot make a false one. A search for a refutation may
    # forget nothing that could excuse the code, so it overrides these.

    def destroy(self, places: set[Place]) -> None:
        for place in self.state.values.keys() & places:
            del self.state.values[place]

    def kept_across_safepoint(self, condition: Term) -> Term:
        """Returns a condition that implies this one, and that is cheap to carry into the next epoch."""
        return t.TRUE if entails(self.state.assumptions, condition) else t.FALSE

    def may_be_written(self, address: Term, base: Value, written: Access | None) -> bool:
        """Says whether that write, or else a callee, may have changed the slot at this address."""
        if written is None:
            return True
        offset, is_subtype = t.difference(address, base.bits), self.axioms.klasses.is_subtype
        offsets_match = offset == written.offset or None in (offset, written.offset)
        return offsets_match and (is_subtype(base.type, written.base.type) or is_subtype(written.base.type, base.type))

    def may_alias_new_objects(self, base: Value | None) -> bool:
        """Says whether a write through this base, or else by a callee, may hit another object that was made here."""
        return base is None or base.written is None

    def is_worth_comparing(self, one: Value, other: Value) -> bool:
        """Says whether to ask the solver if two objects are one."""
        return one.bits is other.bits

    def slot_name(self, access: Access, content: Value) -> str:
        """Names a slot that is remembered. Edges must agree on the name if a join is to keep the slot."""
        base = access.base
        if base.bits in self.axioms.constant_bits:
            return f"term {access.address.serial}"
        return f"{base.type} {base.origin} {access.offset}"

    # What holds in every real execution, but is of no use to a proof. A search for a refutation overrides these too.

    def note_condition(self, make: Callable[[], Term]) -> None:
        """The condition that `make` would build holds here."""

    def note_never_null(self, oop: Value) -> None: ...

    def note_same_reference(self, old: Value, new: Value) -> None:
        """`new` is the same reference as `old`, perhaps at another address."""

    def note_access_through_null(self) -> None:
        """This instruction accesses an object on other paths. Here its base is a number, which can only be null."""

    def note_loaded_int(self, bits: Term, offset: int, access: Access | None) -> None: ...

    def tell(self, origin: int, what: str) -> None:
        """This happens to the value that was made at `origin`. It is for the story of a refutation."""

    # What reports are made from.

    def observe(self, what: str, address: Term | None, value: Value) -> None:
        self.notes.observations.append(Observation(what, self.pc, address, value, self.state.assumptions))

    def observe_access(self, what: str, access: Access, value: Value) -> None:
        base, state = access.base, self.state
        is_new = base.written is not None or state.facts.get((FRESH, base.bits)) is t.TRUE
        observation = Observation(what, self.pc, access.address, value, state.assumptions, base, access.offset, is_new)
        self.notes.observations.append(observation)


_FROM_FLAT_WORD = "part of a word that has no type is used as an oop"
_SPILLED_EARLY = Violation("an oop is written to the stack before its barrier")
