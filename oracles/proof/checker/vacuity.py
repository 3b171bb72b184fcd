"""A proof from assumptions that cannot hold would say nothing.

A path's condition is made of the code's own tests, whose two outcomes cover every case, and of what we grant. So it is
enough that what we grant rules out no path, and that the collector's axioms leave room for a bad oop.
"""

from __future__ import annotations

from ..core.axioms import Axioms
from ..core.state import EPOCH, State
from ..core.values import Value
from ..runtime.executor import Proposal
from ..smt import terms as t
from ..smt.solver import can_add, find_model


def is_vacuous(axioms: Axioms, proposal: Proposal) -> bool:
    state = State({EPOCH: Value(t.variable())})
    for predicate in (*axioms.oop_predicates, *axioms.strong):
        if find_model([t.negation(axioms.holds(state, predicate, t.variable()))]) is None:
            return True
    granted = (link for _, segment in proposal.values() for link in segment.notes.granted)
    return not all(can_add([link.term], link.earlier or ()) for link in granted)
