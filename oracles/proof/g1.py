"""G1. Objects move only at safepoints, so every oop is usable.

After a store that may cross regions, and before anything else that Java can see, the slot's card
must be seen to be young, or seen to be dirty after a fence, or be made dirty and queued.
"""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

from ..rules import Rule
from . import terms as t
from .axioms import FRESH, Access, chosen_by_epoch
from .path import Path
from .satb import LOGGED, SatbAxioms
from .state import Debt, Kind, State, Value
from .terms import Term

CARD_MARKED, FENCED, DIRTIED = "card marked", "fenced", "dirtied"  # each of a slot, since its latest store
_CARD_SHIFT = 9


class G1Axioms(SatbAxioms):
    collector = "g1"
    own_rules = (Rule.MISSED_STORE_BARRIER,)
    oop_predicates = (LOGGED,)
    queues = MappingProxyType({"satb": 1, "card": 1})

    def is_not_marking(self, state: State) -> Term:
        return t.is_zero(chosen_by_epoch(state, (0, 1)))

    def read_thread(self, path: Path, offset: int, size: int) -> Value | None:
        if (offset, size) == (self.fields.get("satb_active"), 1):
            return Value(t.extend(chosen_by_epoch(path.state, (0, 1))))
        return super().read_thread(path, offset, size)

    def store(self, path: Path, access: Access, value: Value, expected: Value | None, succeeds: Term) -> None:
        super().store(path, access, value, expected, succeeds)
        if value.kind is Kind.OOP:
            apart = t.binary(
                "bvlshr", t.binary("bvxor", access.address, value.bits), t.constant(self.constants["region_shift"])
            )
            excuses = t.negation(succeeds), path.holds(FRESH, access.base.bits), t.is_zero(value.bits), t.is_zero(apart)
            for predicate in (CARD_MARKED, FENCED, DIRTIED):
                path.state.forget(predicate)
            what = "a pointer to another region is stored, and its card is not marked"
            fact = CARD_MARKED, access.address
            path.state.debts += (Debt(Rule.MISSED_STORE_BARRIER, what, path.pc, t.any_of(*excuses), fact),)

    def compute(self, path: Path, name: str, inputs: Sequence[Value], result: Term) -> Value | None:
        is_arithmetic = name in ("xor", "shr") and all(value.kind is not Kind.NARROW for value in inputs)
        return Value(result, Kind.ADDRESS) if is_arithmetic else None

    def fence(self, path: Path) -> None:
        for slot in self._owed(path):
            path.state.learn(FENCED, slot)

    def read_table(self, path: Path, address: Value, byte: Term) -> None:
        is_young = t.equal(byte, t.constant(self.constants["young_card"], 8))
        for slot in self._owed(path):
            is_dirty = t.all_of(path.holds(FENCED, slot), t.is_zero(byte))
            path.state.learn(CARD_MARKED, slot, t.all_of(self._is_card(address, slot), t.any_of(is_young, is_dirty)))

    def write_table(self, path: Path, address: Value, byte: Value) -> None:
        cards = {slot: self._is_card(address, slot) for slot in self._owed(path)}
        dirties = t.all_of(t.is_zero(byte.bits), t.any_of(*cards.values()))
        path.require(Rule.MISSED_STORE_BARRIER, dirties, "the card table is written, but not to dirty a store's card")
        for slot, is_card in cards.items():
            path.state.learn(DIRTIED, slot, is_card)

    def enqueued(self, path: Path, queue: str, entry: list[Value]) -> None:
        if queue == "satb":
            return super().enqueued(path, queue, entry)
        path.use(entry[0], "is queued as a card")
        for slot in self._owed(path):
            path.state.learn(CARD_MARKED, slot, t.all_of(self._is_card(entry[0], slot), path.holds(DIRTIED, slot)))

    def slow_path(self, path: Path, routine: str, first: Value, second: Value) -> Value | None:
        if routine != "write_ref_field_post_entry":
            return super().slow_path(path, routine, first, second)
        self.forget_append(path, "card")
        self.enqueued(path, "card", [first])
        return None

    def _owed(self, path: Path) -> list[Term]:
        return [debt.fact[1] for debt in path.state.debts]

    def _is_card(self, address: Value, slot: Term) -> Term:
        return t.equal(
            address.bits, t.plus(t.binary("bvlshr", slot, t.constant(_CARD_SHIFT)), self.constants["card_table"])
        )
