"""Reads and writes the lines of a case before its program."""

from __future__ import annotations

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from ...model.text_error import TextError

FORMAT = 1
MODEL_KEYS, JVM_KEYS = ("fault", "options"), ("jvm", "collections", "recompile", "attempts", "prove")
_KEYS = ("format", "gc", *MODEL_KEYS, *JVM_KEYS, "schedule", "expect", "program")


class Line(NamedTuple):
    number: int
    text: str


Header = dict[str, Line]


def split_header(lines: list[str]) -> tuple[Header, list[Line]]:
    header: Header = {}
    events: list[Line] = []
    key = ""
    for number, raw in enumerate(lines, 1):
        line = Line(number, " ".join(re.split("#|//", raw)[0].split()))
        if not line.text:
            continue
        if key == "schedule" and re.match("at |(input|renew|before|after) ?:", line.text.lower()):
            events.append(line)
            continue
        name, colon, value = (part.strip() for part in line.text.partition(":"))
        if not header and (name.lower(), colon) != ("format", ":"):
            raise TextError(number, f"a case starts with 'format: {FORMAT}'")
        if not colon:
            raise TextError(number, "expected 'KEY: VALUE'; the program follows a line that says 'program:'")
        key = one_of(Line(number, name), "key", _KEYS)
        if key in header:
            raise TextError(number, f"'{key}' was already given, on line {header[key].number}")
        if key == "format" and value != str(FORMAT):
            raise TextError(number, f"this oopsieve reads format {FORMAT}, not '{value[:20]}'")
        header[key] = Line(number, value)
        if key == "schedule" and value:
            events.append(header[key])
        if key == "program":
            return header, events
    last = len("\n".join(lines).rstrip().split("\n"))
    raise TextError(
        last, "no 'program:' line" if header else f"the file is empty; a case starts with 'format: {FORMAT}'"
    )


def one_of(line: Line, what: str, names: Iterable[str]) -> str:
    known = {name.lower(): name for name in names}
    if line.text.lower() in known:
        return known[line.text.lower()]
    close = get_close_matches(line.text.lower()[:80], known, n=1)
    hint = f"did you mean {known[close[0]]}?" if close else f"expected one of {', '.join(known.values())}"
    raise TextError(line.number, f"unknown {what} {line.text[:40]!r}; {hint}")


def opening(comment: str, collector: str) -> list[str]:
    return [*(f"# {line}".rstrip() for line in comment.splitlines()), f"format: {FORMAT}", f"gc: {collector}"]
