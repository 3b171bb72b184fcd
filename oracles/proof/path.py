"""One path through a segment, and the obligations that arise on it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from ...model.nmethod import NMethod
from ..rules import Rule
from . import terms as t
from .solver import SolverLimit, entails
from .state import EPOCH, FRESH, UNDEFINED, Assumptions, Debt, Event, Kind, Place, State, Taint, Value
from .terms import Term

if TYPE_CHECKING:
    from .axioms import Access, Axioms

# The rules that depend on knowing which values are oops.
OOP_RULES = (
    Rule.BAD_OOP_ON_STACK,
    Rule.BAD_OOP_AT_SAFEPOINT,
    Rule.BAD_OOP_USED,
    Rule.STALE_OOP,
    Rule.MISSED_STORE_BARRIER,
)


LOAD_BARRIER, STORE_BARRIER, PRE_BARRIER, POST_BARRIER = "load barrier", "store barrier", "pre-barrier", "post-barrier"
PREVIOUS_VALUE = "previous value"  # that a store barrier loads for its buffer


class Unsupported(Exception):
    """The code does something that the prover has no meaning for. The message is the reason."""


class Obligation(NamedTuple):
    rule: Rule
    pc: int
    goal: Term
    assumptions: Assumptions
    what: str  # what happens if the goal fails
    origin: int  # of the value concerned, or 0
    doubt: str | None = None  # why a failure shows nothing, unless a path from the entry dispels it
    can_be_refuted: bool = True
    story: Event | None = None
    via: frozenset[int] = frozenset()  # safepoints that a path on which it fails is likely to pass


class Sighting(NamedTuple):
    """An access to a reference slot, or a barrier's slow path at work on one. Only reports use these."""

    what: str
    pc: int
    address: Term | None
    value: Value
    assumptions: Assumptions
    base: Value | None = None
    offset: int | None = None
    is_new: bool = False  # the base was allocated here


@dataclass(slots=True)
class Findings:
    """What the paths of one segment have in common."""

    obligations: list[Obligation] = field(default_factory=list)
    granted: list[Assumptions] = field(default_factory=list)  # each ends in one that no branch has tested
    sightings: list[Sighting] = field(default_factory=list)
    unchecked: set[Rule] = field(default_factory=set)  # rules that missing types keep from being proved


@dataclass(slots=True)
class Path:
    nmethod: NMethod
    axioms: Axioms
    findings: Findings
    state: State
    pc: int
    polled: bool = False
    may_have_polled: bool = False
    cas_succeeds: Term = t.TRUE  # the segment's latest one
    patched: Term | None = None  # the current instruction's immediate, if the entry barrier writes it
    end: int = 0  # of the current instruction
    mask: int | None = None  # its mask register
    is_load: bool = False  # it moves from memory to a register

    def fork(self) -> Path:
        polls = self.polled, self.may_have_polled
        return Path(self.nmethod, self.axioms, self.findings, self.state.copy(), self.pc, *polls, self.cas_succeeds)

    def get(self, place: Place) -> Value:
        return self.state.values.get(place, UNDEFINED)

    def holds(self, predicate: str, subject: Term) -> Term:
        return self.axioms.holds(self.state, predicate, subject)

    def require(
        self,
        rule: Rule,
        goal: Term,
        what: str,
        origin: int = 0,
        doubt: str | None = None,
        via: frozenset[int] = frozenset(),
    ) -> None:
        if goal is not t.TRUE:
            doubt = doubt or self._doubt(rule)
            self.findings.obligations.append(
                Obligation(
                    rule, self.pc, goal, self.state.assumptions, what, origin, doubt, True, self.state.story, via
                )
            )

    def _doubt(self, rule: Rule) -> str | None:
        return "a barrier's routine or thread field was not recognized" if rule in self.state.doubted else None

    def grant(self, condition: Term) -> None:
        """An assumption of ours. The prover checks that it rules out no path."""
        self.state.assume(condition)
        self.findings.granted.append(self.state.assumptions)

    def begin_epoch(self) -> None:
        state = self.state
        state.values[EPOCH], state.doubted = Value(epoch := t.variable()), frozenset()
        if state.exact:
            state.story = Event(0, self.pc, "", state.story, epoch)

    def tell(self, origin: int, what: str) -> None:
        if self.state.exact and origin:
            self.state.story = Event(origin, self.pc, what, self.state.story)

    def sight(self, what: str, address: Term | None, value: Value) -> None:
        self.findings.sightings.append(Sighting(what, self.pc, address, value, self.state.assumptions))

    def sight_access(self, what: str, access: Access, value: Value) -> None:
        base = access.base
        is_new = base.written is not None or self.state.facts.get((FRESH, base.bits)) is t.TRUE
        sighting = Sighting(what, self.pc, access.address, value, self.state.assumptions, base, access.offset, is_new)
        self.findings.sightings.append(sighting)

    def break_off(self, rule: Rule, what: str) -> NoReturn:
        """This breaks the rule, and nothing can be said of what follows."""
        self.require(rule if rule in self.axioms.rules else Rule.STALE_OOP, t.FALSE, what)
        raise Unsupported(what)

    def give_up(self, reason: str) -> None:
        for rule in self.axioms.rules:
            hopeless = Obligation(rule, self.pc, t.FALSE, self.state.assumptions, reason, 0, reason, False)
            self.findings.obligations.append(hopeless)

    def use(self, value: Value, how: str) -> None:
        """The value reaches something that Java can see."""
        for need in value.needs:
            what = f"what was read through an oop that may be bad {how}"
            self.require(Rule.BAD_OOP_USED, self.axioms.meets(self.state, need), what, value.origin)
        if not value.taint:
            return
        if value.taint & Taint.CLOBBERED:
            self.require(Rule.CLOBBERED_REGISTER, t.FALSE, f"a destroyed value {how}", value.origin)
        if value.taint & Taint.STALE:
            what = f"an oop that the map left out {how}"
            self.require(Rule.STALE_OOP, t.is_zero(value.bits), what, value.origin, via=value.culprits)
        if value.taint & Taint.UNSURE:
            doubt = "a value of no single known kind is used"
            for rule in (*OOP_RULES, Rule.CLOBBERED_REGISTER):
                self.require(rule, t.FALSE, doubt, doubt=doubt)

    def use_as_oop(self, value: Value, rule: Rule, how: str) -> Value | None:
        """The code treats the value as an oop. Returns it as one, unless it cannot be."""
        self.use(value, how)
        if value.kind is Kind.UNTYPED:
            return self.promote(value)
        if value.kind is Kind.OOP:
            return value
        if value.kind is not Kind.JUNK:
            # Under a collector with no rule on uses, it is the next safepoint that trips over it.
            rule = rule if rule in self.axioms.rules else Rule.BAD_OOP_AT_SAFEPOINT
            self.require(rule, t.is_zero(value.bits), f"something that is no oop {how}", value.origin)
        return None

    def promote(self, value: Value, kind: Kind = Kind.OOP) -> Value:
        oop = value._replace(kind=kind)
        self.state.update(value, oop)
        if any(isinstance(place, tuple) and held == oop for place, held in self.state.values.items()):
            self.spill(oop)
        return oop

    def spill(self, value: Value) -> None:
        what = "an oop is written to the stack before its barrier"
        if value.kind in (Kind.OOP, Kind.DERIVED, Kind.COLOURED):
            oop = value.pointee
            self.require(Rule.BAD_OOP_ON_STACK, self.axioms.may_spill(self.state, oop), what, oop.origin)
        elif value.taint & Taint.UNHEALED:
            self.require(Rule.BAD_OOP_ON_STACK, t.FALSE, what)

    def keep_nullness(self, old: Value, new: Value) -> None:
        """`new` is the same reference at another address. No proof needs this, but a refutation must respect it."""
        if self.state.exact:
            self.state.assume(t.equal(t.is_zero(old.bits), t.is_zero(new.bits)))

    def never_null(self, oop: Value) -> None:
        if self.state.exact:
            self.state.assume(t.negation(t.is_zero(oop.bits)))

    def settle_debts(self, rule: Rule | None = None) -> None:
        state = self.state
        for debt in state.debts:
            if rule in (None, debt.rule):
                owed = Obligation(debt.rule, debt.pc, self._payment(debt), state.assumptions, debt.what, 0)
                self.findings.obligations.append(
                    owed._replace(
                        doubt=self._doubt(debt.rule), story=Event(0, self.pc, "by here it is too late", state.story)
                    )
                )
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

    def fresh(self, type_: str | None, primitive: bool) -> Value:
        """A value that comes from outside the method's own loads: an argument, a result or a constant."""
        if primitive:
            return Value(t.variable())
        value = Value(t.variable(), Kind.OOP if type_ else Kind.UNTYPED, type_, self.pc)
        self.axioms.received(self.state, value)
        return value
