"""At any safepoint the interpreter may take over the frame. It reads each value where the scope says it is."""

from __future__ import annotations

from ....model.nmethod import NARROW_OOP, PRIMITIVES, VECTOR_SIZES, OopMap, Variable
from ....model.nmethod.locations import Location
from ...rules import Rule
from ..core.axioms import Path
from ..core.values import MOVABLE, Kind, Value
from ..core.violations import Violation
from ..smt import terms as t
from .operands import place_of, read_location
from .provenance import whole

_HOW = "is in the deoptimization state"


def require_sound_state(path: Path, pc: int) -> None:
    """The collector has been at the frame already, so whatever the oop map left out is junk by now."""
    scope, packs_ints = path.nmethod.scopes.get(pc), path.capabilities.packs_ints
    for local, location in scope.located() if scope else ():
        is_short = packs_ints and local.type in ("int", NARROW_OOP)
        size = 4 if is_short else VECTOR_SIZES.get(local.type, 8)
        value = read_location(path, location, size) if is_short else path.get(place_of(path, location, size))
        path.use(whole(value, size), _HOW, f"'{local.name}'")
        if value.kind is not Kind.JUNK and not value.is_null:
            _require_its_kind(path, local, location, value, path.nmethod.oop_maps[pc])


def _require_its_kind(path: Path, local: Variable, location: Location, value: Value, oop_map: OopMap) -> None:
    if local.type in PRIMITIVES:
        flaw = f"an oop {_HOW} as a number" if value.kind in MOVABLE else None
    elif location in (oop_map.narrow if local.type == NARROW_OOP else oop_map.oops):
        flaw = None
    elif location in (*oop_map.oops, *oop_map.narrow):
        flaw = f"an oop {_HOW} at another width than in the oop map" if path.capabilities.names_narrow_oops else None
    else:
        flaw = f"something that the oop map does not list as an oop {_HOW} as one"
    if flaw:
        violation = Violation(flaw, f"'{local.name}'")
        path.require(Rule.BAD_OOP_AT_SAFEPOINT, t.is_zero(value.bits), violation, value.origin)
