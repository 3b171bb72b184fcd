"""Where a JVM crashed, and what its registers held. Of the log, only numbers and the names of types are read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_PC = re.compile(r"^#.* at pc=0x([0-9a-f]{1,16})", re.MULTILINE)
_FAULT = re.compile(r"^siginfo:.*si_addr: 0x([0-9a-f]{1,16})", re.MULTILINE)
_THREAD = re.compile(r'^Current thread \(0x\w+\):\s+(\w+)(?: "(C[12] Compiler|Z|Shenandoah|G1|GC))?', re.MULTILINE)
_FAMILY = re.compile(r"^# Java VM:.*, (z|shenandoah|g1|parallel|serial|epsilon) gc,", re.MULTILINE)
_REGISTER = re.compile(r"\b(R(?:[ABCD]X|BP|[SD]I|\d+))\s*=0x([0-9a-f]{16})")
_MASK = re.compile(r"^\s*(Good|Bad|(?:Load|Mark|Store)Good|Offset Max):\s+(?:\w+ \()?0x([0-9a-f]{16})", re.MULTILINE)
_PAGE = re.compile(r"^\s*(?:Small|Medium|Large)\s+0x([0-9a-f]{16})\s+0x[0-9a-f]{16}\s+0x([0-9a-f]{16})", re.MULTILINE)
_HEX_LINE = re.compile(r"^\s*0x([0-9a-f]{1,16}):\s+((?:[0-9a-f]{2}[ \t|]*)+)$", re.MULTILINE)
_SINGLE_COLOURS = ("Marked0", "Marked1", "Remapped", "Finalizable")
_LOWEST_BASE = 1 << 42  # of generational ZGC's heap
_GOODNESS = ("StoreGood", "MarkGood", "LoadGood")


class CrashSite(NamedTuple):
    pc: int | None
    address: int | None  # that could not be accessed
    thread: str
    collector: str | None
    oops: dict[str, str]  # register -> its value and colour


def is_hs_err(start: str) -> bool:
    return bool(re.search(r"#\s+(A fatal error has been detected|There is insufficient memory)", start))


def read_site(log: str) -> CrashSite:
    pc, address = (int(match[1], 16) if (match := pattern.search(log)) else None for pattern in (_PC, _FAULT))
    masks = {name: int(value, 16) for name, value in _MASK.findall(log)}
    family = match[1] if (match := _FAMILY.search(log)) else None
    names = {"z": "zgc-gen" if "LoadGood" in masks else "zgc-single", "shenandoah": "shenandoah-lrb"}
    return CrashSite(pc, address, _thread(log), names.get(family or "", family), dict(_coloured_oops(log, masks)))


def _thread(log: str) -> str:
    """A thread's own name is the program's text, so only its kind is told."""
    kind, name = match.groups("") if (match := _THREAD.search(log)) else ("", "")
    if "Compiler" in name:
        return "a compiler thread"
    if kind == "JavaThread":
        return "a Java thread"
    if name or "GC" in kind or kind == "WorkerThread":
        return "a GC thread"
    return "the VM thread" if kind == "VMThread" else "a thread of the JVM's own" if kind else "an unknown thread"


def _coloured_oops(log: str, masks: dict[str, int]) -> Iterator[tuple[str, str]]:
    pages = [range(int(start, 16), int(end, 16)) for start, end in _PAGE.findall(log)]
    for register, digits in _REGISTER.findall(log.partition("Registers:")[2][:1000]):
        value = int(digits, 16)
        decoded = _single(value, masks) if "Bad" in masks else _generational(value, masks)
        if decoded:
            colour, offset = decoded
            lost = "" if not pages or any(offset in page for page in pages) else ", in no page of the heap"
            yield register.lower(), f"{value:#x}: {colour}{lost}"


def _single(value: int, masks: dict[str, int]) -> tuple[str, int] | None:
    """Its colour, and its offset in the heap."""
    metadata = masks.get("Good", 0) | masks["Bad"]
    lowest = metadata & -metadata
    if not value & metadata or value >= lowest << len(_SINGLE_COLOURS) or value % 8:
        return None
    colours = [name for bit, name in enumerate(_SINGLE_COLOURS) if value & lowest << bit]
    if sum(name != "Finalizable" for name in colours) != 1:
        return None
    return f"{'a bad' if value & masks['Bad'] else 'a good'} oop, {' and '.join(colours)}", value % lowest


def _generational(value: int, masks: dict[str, int]) -> tuple[str, int] | None:
    base, remapped = max(masks.get("Offset Max", 0), _LOWEST_BASE), value & 0xF000
    if "LoadGood" in masks and base <= value < 2 * base:
        return "an uncoloured oop, as roots are", value - base
    address = value >> (remapped & -remapped).bit_length()
    if "LoadGood" not in masks or not remapped or value & 0xF or not base <= address < 2 * base:
        return None
    good = next((name for name in _GOODNESS if value & masks.get(name, 0) == masks.get(name, -1)), None)
    is_good = good and remapped & -remapped == masks["LoadGood"]
    colour = f"{good.removesuffix('Good').lower()}-good" if good and is_good else "load-bad"
    return f"a coloured pointer to {address:#x}, {colour}", address - base


def bare_code(log: str, pc: int) -> tuple[int, bytes] | None:
    """The start and bytes of the crashing nmethod, where the log has no more than its hex; or else those from pc on."""
    for opening, is_whole in (("[MachCode]", True), ("Instructions: (pc", False)):
        for block in log.split(opening)[1:]:
            lines = _HEX_LINE.findall(re.split(r"\[/MachCode\]|\n(?=[A-Z])", block, maxsplit=1)[0])
            start = int(lines[0][0], 16) if lines else 0
            code = bytes.fromhex("".join(digits.replace("|", " ") for _, digits in lines))
            if start <= pc < start + len(code):
                return (start, code) if is_whole else (pc, code[pc - start :])
    return None
