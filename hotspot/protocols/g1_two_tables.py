"""G1 from JDK 26 (JEP 522). A thread marks cards in one of two tables, with no fence or queue."""

from __future__ import annotations

from .cards import read_table_of_thread
from .g1 import G1, ROUTINES, read_common_facts
from .protocol import Facts


class G1TwoTables(G1):
    name = "g1-two-tables"
    routines = ROUTINES

    def is_in_use(self) -> bool:
        return self.vm.is_on("UseG1GC") and "G1BarrierSet::swap_global_card_table" in self.vm.symbols

    def read_facts(self, facts: Facts) -> None:
        read_common_facts(facts)
        read_table_of_thread(facts)
