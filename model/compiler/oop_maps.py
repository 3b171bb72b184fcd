"""Describes a safepoint: where its oops are, and where the interpreter's locals are."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ..ir import program as ir
from ..nmethod import OopMap, Scope, ScopeValue
from ..nmethod.locations import Location
from .graph import CONSTANT, DERIVED, DeoptState, Node


class OopMapBuilder:
    def oop_map(self, copies: Iterable[tuple[Node, Location]]) -> OopMap:
        """`copies` holds every location of every live value. A copy that is left out goes stale."""
        oops, derived, home = [], [], {}
        for value, location in copies:
            if value.type == DERIVED:
                derived.append((location, value.inputs[0]))
            elif value.type not in ir.NUMERIC:
                oops.append(location)
                home[value] = location
        # A constant null has no location, and what is derived from it never moves.
        return OopMap(tuple(oops), tuple((at, home[base]) for at, base in derived if base.op is not CONSTANT))

    def scope(self, state: DeoptState, registers: Mapping[Node, Location]) -> Scope:
        values = [
            ScopeValue(local.name, local.type, registers.get(value, value.slot), 0)
            if value.bit
            else ScopeValue(local.name, local.type, None, value.info)
            for local, value in zip(state.variables, state.values, strict=True)
        ]
        return Scope(state.site, state.resume, tuple(values))
