"""Describes a safepoint: where its oops are, and where the interpreter's locals are."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..nmethod import Immediate, OopMap, Scope
from ..nmethod.locations import Location
from .graph import CONSTANT, DERIVED, NARROW, DeoptState, Node


class OopMapBuilder:
    def oop_map(self, safepoint: Node, copies: Iterable[tuple[Node, Location]]) -> OopMap:
        """`copies` holds every location of every live pointer. A copy that is left out goes stale."""
        oops, narrow, derived, home = [], [], [], {}
        for value, location in copies:
            if value.type == DERIVED:
                derived.append((location, value.inputs[0]))
            elif value.type == NARROW:
                narrow.append(location)
            else:
                oops.append(location)
                home[value] = location
        if not derived:
            return OopMap(tuple(oops), (), tuple(narrow))
        # A constant null has no location, and what is derived from it never moves.
        pairs = tuple((at, home[base]) for at, base in derived if base.op is not CONSTANT)
        return OopMap(tuple(oops), pairs, tuple(narrow))

    def scope(self, state: DeoptState, registers: Mapping[Node, Location]) -> Scope:
        locations = [registers.get(value, value.slot) if value.bit else Immediate(value.info) for value in state.values]
        return Scope(state.site, state.resume, state.variables, locations)
