"""An nmethod's scopes: where each instruction came from, and what deoptimization needs at each safepoint."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

from ...model.nmethod import NARROW_OOP, OBJECT
from ...model.nmethod.locations import STACK, Location
from ..records.record import Held
from .memory import Unreadable
from .registers import SLOT_SIZE, Registers
from .streams import Stream, bias_of
from .vm_structs import VmStructs

_LOCATION, _INT, _CONSTANT_OOP, _LONG, _DOUBLE, _OBJECT, _OBJECT_ID, _BOX, _MARKER, _MERGE = range(10)
_NUMBERS_AFTER = {_INT: 1, _CONSTANT_OOP: 1, _LONG: 2, _DOUBLE: 2, _OBJECT_ID: 1, _MARKER: 0}
_TYPES = {"oop": OBJECT, "narrowoop": NARROW_OOP, "lng": "long", "dbl": "double"}  # all others are ints or floats


class Frame(NamedTuple):
    """One method of those that are inlined at a pc. Its last three numbers are places in the stream, or 0."""

    caller: int
    method: int  # an index, from 1, in the nmethod's metadata
    bci: int
    locals: int
    stack: int
    monitors: int


class DebugInfo:
    def __init__(self, vm: VmStructs, registers: Registers, pc_descs: bytes, scopes: bytes) -> None:
        self.vm, self.registers, self.scopes = vm, registers, scopes
        descriptions = struct.iter_unpack(f"<iii{vm.size_of('PcDesc') - 12}x", pc_descs)
        self.by_offset = {offset: (scope, objects) for offset, scope, objects in descriptions if scope}
        self.bias = bias_of(vm)
        self._types = {vm.constant(f"Location::{name}"): type_ for name, type_ in _TYPES.items()}
        self._frames: dict[int, Frame] = {}

    def innermost(self, offset: int) -> Frame:
        return self._frame(self.by_offset[offset][0])

    def _frame(self, place: int) -> Frame:
        if place not in self._frames:
            stream = Stream(self.scopes, place, self.bias)
            frame = Frame(*(stream.number() for _ in Frame._fields))
            if frame.caller >= place:
                raise Unreadable("its scopes are in a form that is not known")
            self._frames[place] = frame._replace(bci=frame.bci - 1)
        return self._frames[place]

    def state(self, offset: int) -> list[Held]:
        """Constants are left out, as they may be secrets and cannot be damaged. Each location is named once."""
        (place, objects), depth = self.by_offset[offset], 0
        held: list[Held] = []
        while place:
            frame = self._frame(place)
            where = f" of the frame {depth} up" if depth else ""
            held += self._list(frame.locals, "local {}" + where)
            held += self._list(frame.stack, "stack entry {}" + where)
            held += self._monitors(frame.monitors, where)
            place, depth = frame.caller, depth + 1
        held += self._list(objects, "a field of eliminated object {}")
        return list({(each.location, each.type): each for each in reversed(held)}.values())[::-1]

    def _list(self, place: int, name: str) -> Iterator[Held]:
        if place:
            stream = Stream(self.scopes, place, self.bias)
            for number in range(stream.number()):
                for type_, location in self._value(stream):
                    yield Held(name.format(number), type_, location)

    def _monitors(self, place: int, where: str) -> Iterator[Held]:
        """Each is the place of its lock, its owner, and a byte that says whether it was eliminated."""
        if place:
            stream = Stream(self.scopes, place, self.bias)
            for number in range(stream.number()):
                stream.number()
                for type_, location in self._value(stream):
                    yield Held(f"monitor {number}{where}", type_, location)
                stream.byte()

    def _value(self, stream: Stream) -> list[tuple[str, Location]]:
        tag = stream.number()
        if tag == _LOCATION:
            return self._location(stream.number())
        if tag in _NUMBERS_AFTER:
            for _ in range(_NUMBERS_AFTER[tag]):
                stream.number()
            return []
        if tag not in (_OBJECT, _BOX, _MERGE):
            raise Unreadable(f"its deoptimization state has a value with the unknown tag {tag}")
        stream.number()  # its id
        if tag == _MERGE:
            leading = 2  # which candidate it is, and the object if it is none of them
        else:
            if "vtable for ObjectMergeValue" in self.vm.symbols:
                stream.byte()  # whether it stands for itself, and not only for a candidate of a merge
            leading = 2 if "ValueKlass" in self.vm.sizes else 1  # its class, and a value object's properties
        parts = [self._value(stream) for _ in range(leading)]
        parts += [self._value(stream) for _ in range(stream.number())]
        return [located for part in parts for located in part]

    def _location(self, bits: int) -> list[tuple[str, Location]]:
        constant = self.vm.constant
        type_, number = bits & constant("Location::TYPE_MASK"), bits >> constant("Location::OFFSET_SHIFT")
        if type_ == constant("Location::invalid"):
            return []
        is_register = bits & constant("Location::WHERE_MASK")
        location = self.registers.location(number) if is_register else STACK + SLOT_SIZE * number
        return [(self._types.get(type_, "int"), location)]
