"""Finds an hs_err log in what people paste, and undoes what mail, tickets and log collectors did to it.

The other readers see a tidy log: no blank lines, no indents, and single spaces.
"""

from __future__ import annotations

import codecs
import html
import json
import re
import zlib
from collections import Counter
from contextlib import suppress
from typing import NamedTuple
from unicodedata import normalize

_BANNER = r"A fatal error has been detected by|There is insufficient memory for the Java"
_HEADLINE = r"(?:SIG[A-Z]+|EXCEPTION_[A-Z_]+) \(0x\w+\) at pc=|(?:Internal|Out of Memory) Error \([^\n]{1,300}\), pid="
_SECTION = r"Problematic frame:|Current thread \(0x|Current CompileTask:|siginfo: ?(?:si_signo|EXCEPTION|ExceptionCode)"
_OPENING = re.compile(rf"{_BANNER}|{_HEADLINE}|{_SECTION}|Native frames: \(J=")
# Whatever stands before these words on their line was put there by someone else.
_LANDMARK = re.compile(rf"(?:# ?)?(?:{_OPENING.pattern}|JRE version:|Java VM:)")
_TERMINAL_CODES = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00\u200b\ufeff]")
_JSON_KEYS = ("log", "message", "msg", "MESSAGE", "textPayload")
_LONGEST_PREFIX = 400
_GZIP = b"\x1f\x8b"


class Pasted(NamedTuple):
    log: str
    crashes: int  # in the whole text, of which `log` is the fullest
    follows_code: bool  # whether the JVM had printed nmethods before it crashed


def unpacked(data: bytes, limit: int) -> bytes:
    """Gives at most `limit` bytes of a gzipped file, and as much as is there of one that is cut short."""
    if not data.startswith(_GZIP):
        return data
    whole = b""
    with suppress(zlib.error):
        while data.startswith(_GZIP) and len(whole) < limit:
            member = zlib.decompressobj(zlib.MAX_WBITS | 16)
            whole += member.decompress(data, limit - len(whole))
            data = member.unused_data
    return whole


def decoded(data: bytes) -> str:
    """PowerShell redirects output as UTF-16."""
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8", errors="replace")


def tidy(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return "\n".join(filter(None, lines))


def find_log(text: str) -> Pasted | None:
    text = tidy(normalize("NFKC", _TERMINAL_CODES.sub("", text)))
    if not _OPENING.search(text):
        return None
    text = tidy(html.unescape("\n".join(map(_unquoted, text.split("\n")))))
    openings = list(re.finditer(_BANNER, text)) or list(re.finditer(_HEADLINE, text))
    openings = openings or list(_OPENING.finditer(text))[:1]
    starts = list(dict.fromkeys(text.rfind("\n", 0, opening.start()) + 1 for opening in openings))
    if not starts:
        return None
    logs = [text[start:end].partition("\nEND.\n") for start, end in zip(starts, [*starts[1:], None], strict=True)]
    # A JVM prints the head of its log too, so one crash is often pasted twice.
    crashes = {match[0] for log, _, _ in logs if (match := re.search(r"(pc=\w+, )?pid=\d+", log))}
    fullest = max((log + end for log, end, _ in logs), key=_fullness)
    follows_code = bool(re.search(r"^\[(MachCode|Disassembly)\]", text[: starts[0]], re.MULTILINE))
    return Pasted(_without_prefixes(fullest), max(len(crashes), 1), follows_code)


def _fullness(log: str) -> int:
    return len(set(_LANDMARK.findall(log)))


def _unquoted(line: str) -> str:
    """Docker and its like keep each line as JSON, and some keep the whole log in one string."""
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            record = json.loads(line)
            return next((record[key] for key in _JSON_KEYS if isinstance(record.get(key), str)), line)
    if "# JRE version:" in line and " # # " in line:  # a web page has joined the lines
        return re.sub(r" (?=#(?: |$))", "\n", line)
    return re.sub(r"(\\r)?\\n", "\n", line).replace('\\"', '"') if "\\n#" in line else line


def _without_prefixes(log: str) -> str:
    lines = log.split("\n")
    marks = (_LANDMARK.search(line, 0, 2 * _LONGEST_PREFIX) for line in reversed(lines))
    shapes = Counter(_shape(mark.string[: mark.start()]) for mark in marks if mark)
    # A console's lines and a file's may be pasted together, each with a prefix of its own.
    common = [shape for shape, count in shapes.most_common(3) if shape and (count > 1 or shapes.total() == 1)]
    if not common:
        return tidy(log)
    prefix = re.compile("|".join(sorted(common, key=len, reverse=True)))
    return tidy("\n".join(line[match.end() :] if (match := prefix.match(line)) else line for line in lines))


def _shape(prefix: str) -> str:
    """Makes a pattern for this prefix and its like: times, levels and line numbers vary, and punctuation does not."""
    pieces = re.findall(r"\w+|.", prefix[:_LONGEST_PREFIX])
    shape = "".join(r"\w++" if re.match(r"\w", piece) else re.escape(piece) for piece in pieces)
    # Numbers in brackets are padded, and an empty line loses the prefix's last space.
    return re.sub(r"\\ $", "(?: |$)", re.sub(r"\\\[(\\ )?", r"\\[ ?", shape))
