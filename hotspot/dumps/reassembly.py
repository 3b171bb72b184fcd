"""Bytes for a listing that hsdis printed. GNU as makes them, and each instruction keeps its address."""

from __future__ import annotations

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

from elftools.elf.elffile import ELFFile

from ...model.text_error import TextError
from .printed import Printed

# No directive, label or second statement can be spelled with these.
_INSTRUCTION = re.compile(r"[a-z][a-z0-9]*(?:\s[\w\s%$(),*+\[\]{}:-]*)?", re.IGNORECASE | re.ASCII)
_BRANCH = re.compile(r"(j\w+|call)q?\s+(0x[0-9a-f]+)", re.IGNORECASE)
_STUB = re.compile(r"Stub::([\w<>]+)(?:.* (0x[0-9a-f]+))?.*", re.IGNORECASE)
_IDLE_PREFIX = re.compile(r"^rex[.WRXB]*\s+")
_PADDING = re.compile(r"((data\d+|cs)\s+)*(nop|xchg\s+%?ax,\s*%?ax)", re.IGNORECASE)
_NO_MEANING = "int1"  # stands in for what cannot be assembled, and makes a proof that reaches it unknown


def reassemble(printed: Printed, texts: list[str]) -> bytes:
    """An encoding may be shorter than the one that HotSpot chose. NOPs make up for that."""
    assembler = shutil.which("as")
    if assembler is None:
        raise TextError(printed.line, "hsdis prints no bytes, and there is no 'as' to make them; install binutils")
    lines = [_statement(printed, pc, text) for pc, text in zip(printed.steps, texts, strict=True)]
    syntax = ".att_syntax" if any("%" in text for text in texts) else ".intel_syntax noprefix"
    with TemporaryDirectory(prefix="oopsieve-") as folder:
        output = Path(folder, "code.o")
        for _ in range(2):
            source = f"{syntax}; start:\n" + "".join(f"{line}\n" for line in lines)
            done = subprocess.run([assembler, "--64", "-o", output], input=source, text=True, capture_output=True)
            if not done.returncode:
                with output.open("rb") as file:
                    return b"".join(part.data() for part in ELFFile(file).iter_sections() if part.name == ".text")
            for index in {int(number) - 2 for number in re.findall(r":(\d+): Error", done.stderr)}:
                if 0 <= index < len(lines):
                    lines[index] = _statement(printed, printed.steps[index], _NO_MEANING)
    raise TextError(printed.line, f"the listing of {printed.name} cannot be assembled: has other output cut into it?")


def _statement(printed: Printed, pc: int, text: str) -> str:
    text, end = _IDLE_PREFIX.sub("", text.partition("#")[0].strip()), printed.step_end(pc) - printed.start
    if stub := _STUB.search(text):
        # HotSpot puts a stub's name in place of its address. No real one is odd.
        address = stub[2] or hex((printed.start & -(1 << 28)) + (crc32(stub[1].encode()) >> 4 | 1))
        text = text[: stub.start()] + address
        printed.relocations[pc] = f"runtime_call {stub[1]}"
    if _PADDING.match(text):
        text = ""
    elif not _INSTRUCTION.fullmatch(text):
        text = _NO_MEANING
    elif branch := _BRANCH.fullmatch(text):
        is_short = end - (pc - printed.start) == 2
        text = f"{'' if is_short else '{disp32} '}{branch[1]} start + {int(branch[2], 16) - printed.start}"
    return f"{text}; .org {end}, 0x90"
