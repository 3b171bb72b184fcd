"""Which JVM wrote a tidy log. Whatever the log does not say is None."""

from __future__ import annotations

import re
from typing import NamedTuple

SOME_ZGC = "zgc"  # JDK 21 to 23 have two, and name both alike

_VERSION = re.compile(
    r"JRE version:.*?\((?:1\.)?(\d{1,3}(?:[._]\d+)*)[^()\n]*\)|^vm_info:.* JRE \((?:1\.)?(\d+)\D", re.M
)
_PLATFORM = re.compile(r"(?:Java VM:|vm_info:).* ((?:linux|windows|bsd|aix|solaris)-[a-z0-9_]{3,12})[ )]")
_FAMILY = re.compile(r"Java VM:.*, (z|shenandoah|g1|parallel|serial|epsilon|concurrent mark sweep) gc,")
# JDK 8 names its collector only where it describes the heap.
_HEAPS = {"garbage-first heap": "g1", "PSYoungGen": "parallel", "concurrent mark-sweep generation": "cms"}
_SWITCH = re.compile(r"-XX:\+Use(Z|Shenandoah|G1|Parallel|Serial|Epsilon|ConcMarkSweep)GC")
_NAMES = {"concurrent mark sweep": "cms", "concmarksweep": "cms", "shenandoah": "shenandoah-lrb"}
_GENERATIONAL = re.compile(r"^LoadGood:|\bzaddress\b|\bzpointer\b|\bZ(?:Worker|Driver)(?:Young|Old|Minor|Major)", re.M)
_SINGLE = re.compile(r"^Bad: 0x|\bX(?:Barrier|Mark|Relocate)\w*::|\"X(?:Worker|Driver)", re.MULTILINE)


class CrashedJvm(NamedTuple):
    version: str | None
    platform: str | None
    collector: str | None
    arguments: list[str] | None  # as they stand in the log, so they may hold secrets

    @property
    def release(self) -> int | None:
        return int(re.split("[._u]", self.version)[0]) if self.version else None

    @property
    def version_numbers(self) -> tuple[int, ...]:
        """Is empty if the log names only the release."""
        is_full = self.version and re.fullmatch(r"\d+(\.\d{1,9})+", self.version)
        return (*map(int, is_full[0].split(".")), 0)[:3] if is_full else ()


def read_jvm(log: str) -> CrashedJvm:
    version = (match[1] or match[2]).replace(".0_", "u") if (match := _VERSION.search(log)) else None
    platform = match[1] if (match := _PLATFORM.search(log)) else None
    # The last line of a log may be cut anywhere.
    line = re.search(r"^jvm_args:(.*)\n", log, re.MULTILINE) or re.search(r"^Command Line:(.*)\n", log, re.MULTILINE)
    jvm = CrashedJvm(version, platform, None, line[1].split() if line else None)
    return jvm._replace(collector=_collector(log, jvm))


def _collector(log: str, jvm: CrashedJvm) -> str | None:
    named = _FAMILY.search(log) or _SWITCH.search(" ".join(jvm.arguments or ()))
    if not named:
        return next((name for heap, name in _HEAPS.items() if f"\n{heap} total" in log), None)
    family = named[1].lower()
    return _kind_of_zgc(log, jvm) if family == "z" else _NAMES.get(family, family)


def _kind_of_zgc(log: str, jvm: CrashedJvm) -> str:
    if jvm.release and not 21 <= jvm.release <= 23:
        return "zgc-gen" if jvm.release > 23 else "zgc-single"
    if choices := re.findall(r"-XX:([+-])ZGenerational", " ".join(jvm.arguments or ())):
        return "zgc-gen" if choices[-1] == "+" else "zgc-single"
    if _GENERATIONAL.search(log):
        return "zgc-gen"
    if _SINGLE.search(log):
        return "zgc-single"
    if jvm.release and "-XX:+UseZGC" in (jvm.arguments or ()):
        return "zgc-gen" if jvm.release == 23 else "zgc-single"
    return SOME_ZGC
