"""Writes a fault into the JVM: into the code, or an oop map."""

from __future__ import annotations

import struct

from .....hotspot.live.nmethod_parts import read_parts
from .....hotspot.live.registers import Registers
from .....hotspot.live.streams import Stream, bias_of
from .....model.nmethod.locations import Location
from .faults import Fault
from .waiting_jvm import WaitingJvm


def plant(jvm: WaitingJvm, fault: Fault) -> None:
    original = fault.installed.nmethod
    if fault.site.location is not None:
        _drop_entry(jvm, fault.installed.address, fault.site.offset, fault.site.location)
    else:
        for pc, (old, new) in enumerate(zip(original.code, fault.mutant.code, strict=True), original.base):
            if old != new:
                jvm.write(pc, bytes([new]))


def _drop_entry(jvm: WaitingJvm, address: int, offset: int, location: Location) -> None:
    """Neighbouring safepoints whose maps are equal share one, and so they all lose the entry."""
    vm, table = jvm.vm, read_parts(jvm.vm, address).oop_maps
    first_pair = vm.size_of("ImmutableOopMapSet")
    first_map = first_pair + vm.get_from(table, "ImmutableOopMapSet._count") * vm.size_of("ImmutableOopMapPair")
    place = first_map + dict(struct.iter_unpack("<ii", table[first_pair:first_map]))[offset]
    stream, registers, kept = Stream(table, place + vm.size_of("ImmutableOopMap"), bias_of(vm)), Registers(vm), []
    single = (vm.constant("OopMapValue::oop_value"), vm.constant("OopMapValue::narrowoop_value"))
    for _ in range(vm.get_from(table[place:], "ImmutableOopMap._count")):
        start = stream.position
        number, kind = divmod(stream.number(), 1 << vm.constant("OopMapValue::type_bits"))
        if kind not in single:
            stream.number()  # a base, or the caller's register that is saved there
        if registers.location(number) != location:
            kept.append(table[start : stream.position])
    live = vm.get(address, "CodeBlob._oop_maps") + place
    jvm.write(live + vm.size_of("ImmutableOopMap"), b"".join(kept))
    jvm.write(live + vm.offset("ImmutableOopMap._count"), struct.pack("<i", len(kept)))
