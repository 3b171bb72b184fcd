"""Lets a refutation skip a loop's earlier trips, as C2's loops are too long to follow.

C2 never leaves out a barrier for the sake of a counter's value. But it may reach one slot through two counters, so they
all advance by the same number of trips.
"""

from __future__ import annotations

from collections.abc import Mapping

from ..core.state import EPOCH, Place, State
from ..core.values import Kind, Value
from ..smt import terms as t
from ..smt.terms import Term

Strides = Mapping[Place, tuple[int, int] | None]  # each number that a loop changes; a counter has a width and a stride


def skip_trips(state: State, strides: Strides) -> None:
    trips, freed = t.variable(), dict[Term, Term]()
    for place, counter in strides.items():
        value = state.values.get(place)
        # A copy of gc-state must stay what it is.
        if not value or value.kind is not Kind.DATA or value.needs or state.values[EPOCH].bits in value.bits.variables:
            continue
        if counter:
            width, stride = counter
            gone = t.binary("bvmul", t.low(trips, width), t.constant(stride, width))
            bits = t.extend(t.binary("bvadd", t.low(value.bits, width), gone))
        else:
            bits = t.extend(t.variable(32 if value.is_int else 64))
            bits = freed.setdefault(value.bits, bits) if value.bits.variables else bits
        state.values[place] = Value(bits)
