"""Splits what -XX:CompileCommand=print writes, without hsdis, into nmethods.

Comments in a dump can hold a program's string constants. Only their first word, oop maps and
addresses are kept, so nothing else can reach our output.
"""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..model.ir.syntax import TextError
from ..model.nmethod import OopMap, Signature
from ..model.nmethod.locations import REGISTER_NAMES, STACK, Location

CHUNK = 4  # the printer walks the code in steps of this many bytes, and ties each comment to a step

_HEADER = re.compile(r"Compiled method \((\w+)\)\s+\d+\s+(\d+)\s*([%s!bn ]*?)\s+(?:\d\s+)?(\S+::\S+)")
_MAIN_CODE = re.compile(r"main code\s+\[0x([0-9a-f]+),0x([0-9a-f]+)\]", re.IGNORECASE)
_METHOD = re.compile(r"#\s+\{method\}\s+\S+\s+'[^']*'\s+'\(([^)]*)\)([^']+)'\s+in")
_CODE = re.compile(r"0x([0-9a-f]+):\s+([0-9a-f][0-9a-f|\s]*)", re.IGNORECASE)
_COMMENT = re.compile(r"(?:0x([0-9a-f]+):)?\s*;\s*(.*)", re.IGNORECASE)
_RELOCATION = re.compile(r"\{(runtime_call [\w:() ]+|(?:optimized )?\w+)")
_OOP_MAP = re.compile(r"ImmutableOopMap\s*\{([^}]*)\}")
_NULL_CHECK = re.compile(r"implicit exception: dispatches to 0x([0-9a-f]+)", re.IGNORECASE)
_DESCRIPTOR = re.compile(r"\[*(?:L[^;]+;|.)")
_PRIMITIVES = {"Z": "boolean", "B": "byte", "C": "char", "S": "short", "I": "int", "J": "long"}
_TYPES = {**_PRIMITIVES, "F": "float", "D": "double", "V": "void"}


@dataclass(slots=True)
class Printed:
    """The comments are keyed by the address of their chunk."""

    name: str
    line: int
    is_osr: bool
    start: int = 0
    end: int = 0
    entry: int | None = None
    code: bytearray = field(default_factory=bytearray)
    signature: Signature | None = None
    oop_maps: dict[int, OopMap] = field(default_factory=dict)
    relocations: dict[int, str] = field(default_factory=dict)
    null_checks: dict[int, int] = field(default_factory=dict)


def read_printed(lines: Iterable[str]) -> Iterator[Printed]:
    """Yields the C2 nmethods one at a time, and passes over all other text."""
    reader: _Reader | None = None
    number = 0
    for number, raw in enumerate(lines, 1):
        line = html.unescape(raw).strip()  # a LogFile is XML
        if header := _HEADER.match(line):
            if reader and reader.printed.code:
                raise TextError(number, f"the code of {reader.printed.name} is cut short")
            name = "".join(filter(str.isprintable, header[4]))
            reader = _Reader(Printed(name, number, "%" in header[3])) if header[1] == "c2" else None
        elif reader and line == "[Disassembly]":
            raise TextError(number, "this dump was disassembled by hsdis; print it with a JDK that has none")
        elif reader and line == "[/MachCode]":
            yield reader.finish(number)
            reader = None
        elif reader:
            reader.read(number, line)
    if reader:
        raise TextError(number, f"the code of {reader.printed.name} is cut short")


class _Reader:
    def __init__(self, printed: Printed) -> None:
        self.printed = printed
        self.chunk = 0
        self.in_code = self.has_receiver = False

    def read(self, number: int, line: str) -> None:
        printed = self.printed
        if bounds := _MAIN_CODE.match(line):
            printed.start, printed.end = int(bounds[1], 16), int(bounds[2], 16)
        elif line == "[MachCode]":
            self.in_code = True
        elif not self.in_code:
            return
        elif line == "[Entry Point]":  # only a method with a receiver has an inline-cache check
            self.has_receiver = True
        elif line == "[Verified Entry Point]":
            printed.entry = printed.start + len(printed.code)
        elif method := _METHOD.match(line):
            parameters = [_type(descriptor) for descriptor in _DESCRIPTOR.findall(method[1])]
            printed.signature = Signature((*["this"] * self.has_receiver, *parameters), _type(method[2]))
        elif code := _CODE.fullmatch(line):
            digits = "".join(code[2].replace("|", " ").split())
            if int(code[1], 16) != printed.start + len(printed.code) or len(digits) % 2:
                raise TextError(number, f"the code of {printed.name} has a gap: has other output cut into it?")
            printed.code += bytes.fromhex(digits)
        elif comment := _COMMENT.fullmatch(line):
            self.chunk = int(comment[1], 16) if comment[1] else self.chunk
            self._comment(number, comment[2])

    def _comment(self, number: int, text: str) -> None:
        if oop_map := _OOP_MAP.match(text):
            self.printed.oop_maps[self.chunk] = _oop_map(number, oop_map[1])
        elif null_check := _NULL_CHECK.match(text):
            self.printed.null_checks[self.chunk] = int(null_check[1], 16)
        elif relocation := _RELOCATION.match(text):
            self.printed.relocations.setdefault(self.chunk, relocation[1].strip())

    def finish(self, number: int) -> Printed:
        printed = self.printed
        if not 0 < printed.end - printed.start <= len(printed.code):
            raise TextError(number, f"the code of {printed.name} is cut short")
        del printed.code[printed.end - printed.start :]
        return printed


def _type(descriptor: str) -> str:
    return _TYPES.get(descriptor, descriptor)


def _oop_map(number: int, text: str) -> OopMap:
    def location(name: str) -> Location:
        if re.fullmatch(r"\[\d{1,9}\]", name):
            return STACK + int(name[1:-1])
        if name not in REGISTER_NAMES:
            raise TextError(number, "an oop map names no x86-64 register or stack slot")
        return REGISTER_NAMES.index(name)

    oops, derived = [], []
    for name, _, kind in (entry.partition("=") for entry in text.split()):
        if kind == "Oop":
            oops.append(location(name))
        elif kind.startswith("Derived_oop_"):
            derived.append((location(name), location(kind.removeprefix("Derived_oop_"))))
    return OopMap(tuple(oops), tuple(derived))
