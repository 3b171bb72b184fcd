"""A plain card table: before the next safepoint or return, the card of a slot that got an oop must be dirty."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

from ....model.nmethod import NMethod
from ...rules import Rule
from ..core.access import Access
from ..core.arithmetic import Operator
from ..core.axioms import Axioms, Path
from ..core.state import FRESH, Debt, State
from ..core.values import Kind, Value
from ..core.violations import Barrier, Violation
from ..smt import terms as t
from ..smt.terms import Term

CARD_MARKED, FENCED, DIRTIED = "card marked", "fenced", "dirtied"  # each of a slot, since its latest store
_DIRTY = "dirty"  # of a card's address
_TABLE = "card table"  # a ghost, where the thread has its base
CARD_SHIFT = 9


class CardAxioms(Axioms):
    has_cards = True
    compares_regions = False  # Its barrier works on the stored oop's bits.
    unmarked = Violation("an oop is stored, and its card is not marked", missing=Barrier.POST)

    def __init__(self, nmethod: NMethod) -> None:
        super().__init__(nmethod)
        self.card_shift = t.constant(self.constants.get("card_shift", CARD_SHIFT))

    def barriers_of(self, access: str) -> list[Barrier]:
        barriers = super().barriers_of(access)
        return [*barriers, Barrier.POST] if access != "load" and self.has_cards else barriers

    def holds(self, state: State, predicate: str, term: Term) -> Term:
        """What is done for a card is noted for each debt in turn, so other slots' facts add nothing."""
        if predicate in (CARD_MARKED, FENCED, DIRTIED):
            return state.facts.get((predicate, term), t.FALSE)
        return super().holds(state, predicate, term)

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        if offset == self.fields.get("card_table"):
            return path.state.values.setdefault(_TABLE, Value(t.variable()))
        return super().read_thread(path, offset, size)

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        super().store(path, access, value, expected, succeeds)
        if value.kind is not Kind.OOP or not self.has_cards or access.base.kind is Kind.DATA:  # A handle has no card.
            return
        if value.type is None and value.written is None and self._may_have_unknown_copy(path, value):
            path.leave_unchecked([Rule.MISSED_STORE_BARRIER], "an oop that has no type is stored")
            return  # we may have missed that its barrier works on a decoded copy
        # C2 may mark the card of an instance's header, as the collector then scans the whole instance.
        base = access.base
        is_field = access.offset is not None and not (base.type or "").endswith("[]")
        is_imprecise = is_field and self.capabilities.marks_cards_imprecisely
        fact, also = (CARD_MARKED, access.address), base.bits if is_imprecise else None
        debt = Debt(Rule.MISSED_STORE_BARRIER, self.unmarked, path.pc, t.FALSE, fact, also)
        excuses = t.negation(succeeds), self.is_young(path, access), t.is_zero(value.bits)
        self.owe(path, debt._replace(excuse=t.any_of(*excuses, *self.needs_no_card(path, debt, value))))

    def _may_have_unknown_copy(self, path: Path, oop: Value) -> bool:
        """A word that was decoded before it was known for an oop has other bits in each encoding."""
        if not self.capabilities.may_lack_types:
            return False
        was_recoded = oop.twin or any(other.twin is oop.bits for other in path.state.values.values())
        return not path.nmethod.has_all_types or (self.compares_regions and bool(was_recoded))

    def is_young(self, path: Path, access: Access) -> Term:
        """The runtime sees to the cards of a new object that it could not put in the young generation."""
        return path.holds(FRESH, access.base.bits)

    def needs_no_card(self, path: Path, debt: Debt, value: Value) -> list[Term]:
        dirty = [(card, when) for (predicate, card), when in path.state.facts.items() if predicate == _DIRTY]
        return [t.all_of(when, self.is_card(path, card, debt)) for card, when in dirty]

    def owe(self, path: Path, debt: Debt) -> None:
        path.state.debts += (debt,)

    def compute(self, path: Path, operator: Operator, inputs: Sequence[Value], result: Term) -> Value | None:
        is_card = (
            operator is Operator.SHIFT_RIGHT
            and inputs[0].kind in (Kind.OOP, Kind.DERIVED)
            and inputs[1].bits is self.card_shift
        )
        return Value(result, Kind.ADDRESS) if is_card else super().compute(path, operator, inputs, result)

    def is_dirty(self, card: Term) -> Term:
        return t.equal(card, t.constant(self.constants.get("dirty_card", 0), card.width))

    def needs_no_mark(self, card: Term) -> Term:
        return self.is_dirty(card)

    def read_table(self, path: Path, address: Value, byte: Term) -> None:
        if address.of is None:
            self._mark(path, address, self.needs_no_mark(byte))
        super().read_table(path, address, byte)

    def write_table(self, path: Path, address: Value, byte: Value) -> None:
        violation = Violation("a card is given a value that is not dirty")
        path.require(Rule.MISSED_STORE_BARRIER, self.is_dirty(byte.bits), violation)
        self.require_in_table(path, address)
        self._mark(path, address, t.TRUE)

    def require_in_table(self, path: Path, address: Value) -> None:
        """Even a mark that no store needs must land on some object's card."""
        shifted = (
            term for term in t.subterms([address.bits]) if term.op == "bvlshr" and term.args[1] is self.card_shift
        )
        is_card = t.any_of(*(t.equal(address.bits, t.binary("bvadd", card, self._table(path))) for card in shifted))
        path.require(Rule.MISSED_STORE_BARRIER, is_card, Violation("a card mark misses the card table"))

    def _table(self, path: Path) -> Term:
        return path.get(_TABLE).bits if "card_table" in self.fields else t.constant(self.constant("card_table"))

    def _mark(self, path: Path, address: Value, when: Term) -> None:
        path.use(address, "is used as an address")
        path.state.learn(_DIRTY, address.bits, when)
        for debt in self.owed(path):
            path.state.learn(*debt.fact, t.all_of(when, self.is_card(path, address.bits, debt)))
            self.observe_card(path, address, debt)

    def observe_card(self, path: Path, address: Value, debt: Debt) -> None:
        if self.is_card(path, address.bits, debt) is t.TRUE:
            path.observe(Barrier.POST, debt.fact[1], Value(t.ZERO, origin=debt.pc))

    def owed(self, path: Path) -> list[Debt]:
        return [debt for debt in path.state.debts if debt.fact[0] == CARD_MARKED]

    def is_card(self, path: Path, address: Term, debt: Debt) -> Term:
        table, slots = self._table(path), filter(None, (debt.fact[1], debt.also))
        return t.any_of(
            *(t.equal(address, t.binary("bvadd", t.binary("bvlshr", s, self.card_shift), table)) for s in slots)
        )


class ParallelAxioms(CardAxioms):
    """Objects move only at safepoints, so every oop is usable."""

    collector = "parallel"
    own_rules = (Rule.MISSED_STORE_BARRIER,)
    strong_predicates = MappingProxyType({})


class SerialAxioms(ParallelAxioms):
    collector = "serial"
