"""How a JVM is set up: its collector, its encodings, and where its routines are."""

from __future__ import annotations

from ...model.nmethod import OBJECT, Header
from ..dumps.vm_facts import VmFacts
from .vm_structs import VmStructs

_FAMILIES = {
    **{"UseZGC": "zgc-single", "UseShenandoahGC": "shenandoah-lrb", "UseG1GC": "g1"},
    **{"UseParallelGC": "parallel", "UseSerialGC": "serial", "UseEpsilonGC": "epsilon"},
}
_SWITCHES = ("ZGenerational", "UseCompressedOops", "UseCompressedClassPointers", "UseCompactObjectHeaders")
_VALUES = ("LoopStripMiningIter", "ShenandoahGCMode", "ZYoungGCThreads")
_MODES = {"iu": {"lacks_satb": 1}, "generational": {"card_shift": 9}}
_THREAD = "java.lang.Thread"
_HANDLES = {"_threadObj": _THREAD, "_vthread": _THREAD, "_jvmti_vthread": _THREAD, "_scopedValueCache": f"{OBJECT}[]"}


def read_settings(vm: VmStructs) -> VmFacts:
    """All but the classes."""
    flags = vm.flags(*_FAMILIES, *_SWITCHES, *_VALUES, "UseCountedLoopSafepoints")
    on = {name for name, word in flags.items() if word & 0xFF}
    collector = next((family for switch, family in _FAMILIES.items() if switch in on), "unknown")
    if collector == "zgc-single" and (
        "ZGenerational" in on if "ZGenerational" in flags else "ZYoungGCThreads" in flags
    ):
        collector = "zgc-gen"
    mode = vm.memory.c_string(flags.get("ShenandoahGCMode", 0)) if collector == "shenandoah-lrb" else ""
    prefixes = ("CompressedOops._", "CompressedOops._narrow_oop._")
    is_narrow = "UseCompressedOops" in on
    return VmFacts(
        "shenandoah-passive" if mode == "passive" else collector,
        flags["LoopStripMiningIter"] & 0xFFFF_FFFF if "UseCountedLoopSafepoints" in on else 0,
        vm.get(0, *(f"{prefix}base" for prefix in prefixes)) if is_narrow else None,
        vm.get(0, *(f"{prefix}shift" for prefix in prefixes), size=4) if is_narrow else 0,
        _header(on)._replace(mirror_offset=vm.offset("Klass._java_mirror")),
        vm.offset("Thread._tlab") + vm.offset("ThreadLocalAllocBuffer._top"),
        {vm.fields[key]: type_ for name, type_ in _HANDLES.items() if (key := f"JavaThread.{name}") in vm.fields},
        _routines(vm),
        _MODES.get(mode, {}),
    )


def _header(on: set[str]) -> Header:
    if "UseCompactObjectHeaders" in on:
        return Header(0, 8, 8)
    return Header(8, 4, 12) if "UseCompressedClassPointers" in on else Header(8, 8, 16)


def _routines(vm: VmStructs) -> dict[int, str]:
    """Before JDK 25, a dump names no stub, and no routine that is called through a register."""
    stubs = (name for name in vm.fields if name.startswith("StubRoutines._"))
    named = {vm.get(0, name): name.replace("._", "::") for name in stubs}
    return named | {address: name for name, address in vm.symbols.items() if "::" in name}
