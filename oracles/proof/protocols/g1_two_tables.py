"""G1 with two card tables (JEP 522).

After a store that may cross regions, and before the next safepoint or return, the slot's card in the thread's own table
must be made dirty, or be seen not to be clean. No other thread cleans that table before a handshake, so no fence is
needed. A handshake may give the thread the other table, so neither the base nor a card's state outlasts a safepoint.
"""

from __future__ import annotations

from ..smt import terms as t
from ..smt.terms import Term
from .g1 import RegionAxioms


class G1TwoTablesAxioms(RegionAxioms):
    collector = "g1"

    def needs_no_mark(self, card: Term) -> Term:
        """Refinement leaves values other than dirty there, which count as well."""
        return t.negation(t.equal(card, t.constant(self.constants.get("clean_card", 0xFF), 8)))
