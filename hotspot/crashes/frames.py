"""Reads the stack of the thread that crashed, from a tidy log."""

from __future__ import annotations

import re
from enum import Enum, auto
from itertools import takewhile
from typing import NamedTuple

from ..records.descriptors import printable


class Code(Enum):
    VM = auto()
    LIBRARY = auto()
    STUB = auto()
    INTERPRETED = auto()
    C1 = auto()
    C2 = auto()
    JVMCI = auto()
    OTHER_COMPILED = auto()  # a native method's wrapper, or a line that is cut before it names the compiler
    UNKNOWN = auto()


# Each name must be followed by something, or a line that is cut short would give half a name.
_NATIVE = re.compile(r"([VC]) \[(?:[^\]]*[/\\])?([^\]]+)\](?: ([^(+]+)[(+])?")
_COMPILED = re.compile(r"J \d+ ?%? (?:([cC][12]|jvmci|JVMCI) )?(?:([^\s(]+)\()?(?:.* @ 0x([0-9a-fA-F]+) )?")
_INTERPRETED = re.compile(r"j ([^\s(]+)\(")
_STUB = re.compile(r"v ~(.+?)(?: 0x\w+)?$")
_ANY_FRAME = re.compile(r"[VCJjvA] |0x[0-9a-f]+$")
_REPORTING = re.compile("VMError|report_(vm|fatal|should|unimpl|java_out)")


class Frame(NamedTuple):
    code: Code
    name: str = ""  # of a function, a stub or a Java method
    library: str = ""  # with the offset in it
    pc: int | None = None

    def __str__(self) -> str:
        if self.code in (Code.VM, Code.LIBRARY):
            return self.name or self.library
        places = {
            Code.STUB: f"the stub {self.name}",
            Code.INTERPRETED: "the interpreter",
            Code.OTHER_COMPILED: "compiled code",
            Code.UNKNOWN: "code that the JVM could not name",
        }
        return places.get(self.code, f"{self.code.name} code")


def read_frames(log: str) -> list[Frame]:
    """The top frame comes first. Those that only report the error are left out."""
    stack = list(takewhile(_ANY_FRAME.match, log.partition("Native frames:")[2].split("\n", 200)[1:200]))
    problematic = re.search(r"Problematic frame:\n(?:# ?)?(.*)", log)
    lines = [problematic[1]] if problematic and _ANY_FRAME.match(problematic[1]) else []
    if stack and not (lines and lines[0].startswith(stack[-1]) and len(stack) == 1):
        lines = stack
    frames = (_frame(printable(line[:2000])) for line in lines)
    return [frame for frame in frames if frame and not _REPORTING.search(frame.name)]


def _frame(line: str) -> Frame | None:
    if match := _NATIVE.match(line):
        return Frame(Code.VM if match[1] == "V" else Code.LIBRARY, (match[3] or "").strip(), match[2])
    if match := _COMPILED.match(line):
        code = Code[match[1].upper()] if match[1] else Code.OTHER_COMPILED
        return Frame(code, _method(match[2] or ""), pc=int(match[3], 16) if match[3] else None)
    if match := _INTERPRETED.match(line):
        return Frame(Code.INTERPRETED, _method(match[1]))
    if match := _STUB.match(line):
        return Frame(Code.STUB, match[1])
    return Frame(Code.UNKNOWN) if re.match("(C )?0x", line) else None


def _method(dotted: str) -> str:
    return "::".join(dotted.rsplit(".", 1))
