"""What this thread last saw in a reference slot, or stored there.

Where C2 expands a SATB barrier early, it treats the barrier's load like any other: it reuses an earlier load or store
of the slot, even from before a safepoint. A proof follows that with two ghosts for each slot, its address and its
content. They cost time, so they are kept only once a proof without them has failed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..core.access import Access
from ..core.axioms import Path
from ..core.state import Place
from ..core.values import Kind, Value
from ..smt import terms as t
from ..smt.solver import entails
from ..smt.terms import Term

_ADDRESS, _CONTENT = "address of ", "content of "


def remembered(path: Path) -> Iterator[tuple[str, Value, Value]]:
    """Yields each slot's name, address and content."""
    values = path.state.values
    for place, address in list(values.items()):
        if isinstance(place, str) and place.startswith(_ADDRESS) and address.base:
            name = place.removeprefix(_ADDRESS)
            content = values.get(_CONTENT + name)
            if content and (content.is_null or content.kind is Kind.OOP):
                yield name, address, content


def remember(path: Path, access: Access, content: Value) -> None:
    base = access.base
    if base.kind is Kind.OOP and (content.is_null or content.kind in (Kind.OOP, Kind.NARROW, Kind.UNTYPED)):
        name = path.slot_name(access, content)
        path.state.values[_ADDRESS + name] = Value(
            access.address, Kind.DERIVED, base=Value(base.bits, Kind.OOP, base.type)
        )
        path.state.values[_CONTENT + name] = Value(content.bits, Kind.DATA if content.is_null else Kind.OOP)


def forget(path: Path, written: Access | None = None) -> None:
    """Forgets the slots that may be the one written, or else those that a callee may have written."""
    for name, address, _ in remembered(path):
        if path.may_be_written(address.bits, address.pointee, written):
            del path.state.values[_ADDRESS + name], path.state.values[_CONTENT + name]


def after_safepoint(path: Path, moved: Mapping[Term, Value]) -> dict[Place, Value]:
    state, ghosts = path.state, dict[Place, Value]()
    twins = {value.twin: moved[value.bits] for value in state.values.values() if value.twin and value.bits in moved}
    moved = {**twins, **moved}

    def new_bits(oop: Value) -> Term | None:
        if oop.bits in moved:
            return moved[oop.bits].bits
        return oop.bits if oop.is_null or oop.bits in path.axioms.constant_bits else None

    for name, address, content in remembered(path):
        old, base, bits = address.pointee, new_bits(address.pointee), new_bits(content)
        if bits is None and entails(state.assumptions, t.is_zero(content.bits)):
            bits = t.ZERO
        if base and bits:
            offset = t.difference(address.bits, old.bits)
            distance = t.binary("bvsub", address.bits, old.bits) if offset is None else t.constant(offset)
            new_address = t.binary("bvadd", base, distance)
            ghosts[_ADDRESS + name] = address._replace(bits=new_address, base=old._replace(bits=base))
            ghosts[_CONTENT + name] = Value(bits, Kind.DATA if bits is t.ZERO else Kind.OOP)
    return ghosts
