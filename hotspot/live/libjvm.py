"""The symbols of a running JVM's libjvm.so."""

from __future__ import annotations

import re
import struct
from functools import cache
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from .memory import Unreadable

# The tables that HotSpot exports for debuggers, and the classes whose routines compiled code calls.
_WANTED = re.compile(rb"gHotSpotVM|_ZN\d+(\w*Runtime\d|os\d+java)")
_MANGLED = re.compile(r"_ZN(\d+)(.*)")


def symbols_of(pid: int) -> dict[str, int]:
    """By names such as `Class::routine`. A stripped library has only the exported ones."""
    try:
        for mapping in Path(f"/proc/{pid}/maps").read_text(errors="replace").splitlines():
            span, _, offset, _, _, *path = mapping.split(maxsplit=5)
            if path and path[0].endswith("/libjvm.so") and int(offset, 16) == 0:
                base, library = int(span.partition("-")[0], 16), Path(path[0])
                return {name: base + at for name, at in _symbols(library, library.stat().st_mtime_ns).items()}
    except (OSError, ELFError) as failure:
        raise Unreadable(f"its libjvm.so cannot be read: {failure}") from None
    raise Unreadable("it has no libjvm.so")


@cache
def _symbols(library: Path, _modified: int) -> dict[str, int]:
    symbols = {}
    with library.open("rb") as file:
        elf = ELFFile(file)
        for table in filter(None, map(elf.get_section_by_name, (".dynsym", ".symtab"))):
            names = elf.get_section(table["sh_link"]).data()
            for start, address in struct.iter_unpack("<I4xQ8x", table.data()):  # 50,000 are too many for iter_symbols
                if _WANTED.match(names, start) and b"." not in (name := names[start : names.index(0, start)]):
                    symbols[_demangled(name.decode("latin-1"))] = address
    return symbols


def _demangled(name: str) -> str:
    outer = _MANGLED.match(name)
    inner = outer and re.match(r"(\d+)(.*)", outer[2][int(outer[1]) :])
    return f"{outer[2][: int(outer[1])]}::{inner[2][: int(inner[1])]}" if outer and inner else name
