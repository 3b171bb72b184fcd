"""Where a JVM crashed, and what its registers held. Of the log, only numbers and the names of types are read."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_PC = re.compile(r" at pc=0x([0-9a-fA-F]{1,16}),")
_SIGINFO = re.compile(r"^siginfo:.*", re.MULTILINE)
_ADDRESS = re.compile(r"(?:si_addr[:=] ?|(?:reading|writing|at) address )0x([0-9a-fA-F]+)")
_MEMORY_FAULT = re.compile(r"SIGSEGV|SIGBUS|ACCESS_VIOLATION|IN_PAGE_ERROR|0xc000000[56]")
# The CPU gives no address for a pointer that is not canonical, and the system fills in 0 or -1.
_NO_ADDRESS = re.compile(r"SI_KERNEL|si_code[:=] ?128|address 0xf{16}")
_THREAD = re.compile(
    r'^Current thread \(0x\w+\): (\w+) (?=.*\[)(?:"(C[12] Compiler|JVMCI|Z|X|Shenandoah|G1|GC))?', re.MULTILINE
)
_FREE_STACK = re.compile(r"^Stack: .*free space=(\d{1,9})k", re.MULTILINE)
_REGISTER = re.compile(r"\b(R(?:[ABCD]X|BP|[SD]I|\d+))\s*=0x([0-9a-f]{16})")
_MASK = re.compile(r"^\s*(Good|Bad|(?:Load|Mark|Store)Good|Offset Max):\s+(?:\w+ \()?0x([0-9a-f]{16})", re.MULTILINE)
_PAGE = re.compile(r"^\s*(?:Small|Medium|Large)\s+0x([0-9a-f]{16})\s+0x[0-9a-f]{16}\s+0x([0-9a-f]{16})", re.MULTILINE)
_HEX_LINE = re.compile(r"^(?:=> ?)?0x([0-9a-f]{1,16}):\s+((?:[0-9a-f]{2}[ \t|]*)+)$", re.MULTILINE)
_SINGLE_COLOURS = ("Marked0", "Marked1", "Remapped", "Finalizable")
_LOWEST_BASE = 1 << 42  # of generational ZGC's heap
_GOODNESS = ("StoreGood", "MarkGood", "LoadGood")
GC_THREAD, COMPILER_THREAD = "a GC thread", "a compiler thread"


class CrashSite(NamedTuple):
    """Whatever the log does not say is None."""

    pc: int | None
    address: int | None  # that could not be accessed
    thread: str | None
    free_stack: int | None  # KiB
    oops: dict[str, str]  # register -> its value and colour


def read_site(log: str) -> CrashSite:
    pc = _PC.search(log)
    free_stack = int(match[1]) if (match := _FREE_STACK.search(log)) else None
    masks = {name: int(value, 16) for name, value in _MASK.findall(log)}
    address = _address(log, digits=len(pc[1]) if pc else 16)
    return CrashSite(
        int(pc[1], 16) if pc else None, address, _thread(log), free_stack, dict(_coloured_oops(log, masks))
    )


def _address(log: str, digits: int) -> int | None:
    """An address that is cut short would pass for null, so it must have as many digits as the pc."""
    line = match[0] if (match := _SIGINFO.search(log)) else ""
    address = _ADDRESS.search(line)
    if not address or len(address[1]) != digits or _NO_ADDRESS.search(line) or not _MEMORY_FAULT.search(line):
        return None
    value = int(address[1], 16)
    is_text = re.search(rb"[ -~]{6}|([ -~]\0){4}", value.to_bytes(8, "little"))  # a string, taken for a pointer
    return None if is_text else value


def _thread(log: str) -> str | None:
    """A thread's own name is the program's text, so only its kind is told."""
    if not (match := _THREAD.search(log)):
        return None
    kind, name = match.groups("")
    if "Compiler" in name or name == "JVMCI":
        return COMPILER_THREAD
    if kind == "JavaThread":
        return "a Java thread"
    if name or "GC" in kind or kind == "WorkerThread":
        return GC_THREAD
    return "the VM thread" if kind == "VMThread" else "a thread of the JVM's own"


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
            start, code = int(lines[0][0], 16) if lines else 0, bytearray()
            for address, digits in lines:
                if int(address, 16) != start + len(code):
                    break  # a line is missing, and what follows would be decoded at the wrong place
                code += bytes.fromhex(digits.replace("|", " "))
            if start <= pc < start + len(code):
                return (start, bytes(code)) if is_whole else (pc, bytes(code[pc - start :]))
    return None
