"""Decodes an nmethod's oop maps, and the tables of the edges that its code does not show."""

from __future__ import annotations

import struct

from ...model.nmethod import OopMap
from .registers import Registers
from .streams import Stream, bias_of
from .vm_structs import VmStructs


def oop_maps(vm: VmStructs, registers: Registers, table: bytes, start: int) -> dict[int, OopMap]:
    """The table has a count, then pairs of a pc and the place of its map, then the maps. Equal maps are shared."""
    first_pair = vm.size_of("ImmutableOopMapSet")
    first_map = first_pair + vm.get_from(table, "ImmutableOopMapSet._count") * vm.size_of("ImmutableOopMapPair")
    places = dict(struct.iter_unpack("<ii", table[first_pair:first_map]))
    maps = {place: _oop_map(vm, registers, table, first_map + place) for place in set(places.values())}
    return {start + pc: maps[place] for pc, place in places.items()}


def _oop_map(vm: VmStructs, registers: Registers, table: bytes, place: int) -> OopMap:
    stream = Stream(table, place + vm.size_of("ImmutableOopMap"), bias_of(vm))
    oops, derived, narrow = [], [], []
    for _ in range(vm.get_from(table[place : stream.position], "ImmutableOopMap._count")):
        number, kind = divmod(stream.number(), 1 << vm.constant("OopMapValue::type_bits"))
        if kind == vm.constant("OopMapValue::oop_value"):
            oops.append(registers.location(number))
        elif kind == vm.constant("OopMapValue::narrowoop_value"):
            narrow.append(registers.location(number))
        elif kind == vm.constant("OopMapValue::derived_oop_value"):
            derived.append((registers.location(number), registers.location(stream.number())))
        else:
            stream.number()  # the caller's register that is saved there
    return OopMap(tuple(oops), tuple(derived), tuple(narrow))


def null_checks(table: bytes, start: int) -> dict[int, int]:
    """The table has a count, then pairs of the pc that may fault and the pc at which to go on."""
    count = int.from_bytes(table[:4], "little")
    return {start + pc: start + onward for pc, onward in struct.iter_unpack("<II", table[4 : 4 + 8 * count])}


def handlers(table: bytes, start: int) -> dict[int, list[int]]:
    """The table has triples: one for a call, with the number of its handlers, and then one for each handler."""
    triples, found = struct.iter_unpack("<III", table[: len(table) - len(table) % 12]), {}
    for count, return_address, _ in triples:
        entries = zip(range(count), triples, strict=False)
        found[start + return_address] = sorted({start + handler for _, (_, handler, _) in entries})
    return found
