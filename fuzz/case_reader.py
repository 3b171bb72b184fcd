"""Reads the text of a case. docs/cases.md describes the format."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from ..model.collectors.collector import EVERY_OBJECT
from ..model.compiler.options import MAX_REGISTERS, MIN_REGISTERS, Optimization, Options
from ..model.faults import FAULTS
from ..model.ir.arithmetic import MAX_INT
from ..model.ir.parse import parse_program
from ..model.ir.syntax import TextError
from ..model.machine.schedule import (
    ACTIONS,
    ANY_REFILL,
    ANY_SITE,
    CONCURRENT_ACTIONS,
    EVERY_VISIT,
    INTERPRET,
    START,
    Event,
)
from ..oracles.rules import Rule
from .case import CLEAN, Case
from .registry import COLLECTORS, collectors_named

FORMAT = 1
MAX_CASE_BYTES = 256 << 10
MAX_EVENTS = 200
# setting -> (field of Options, least, greatest)
SETTINGS = {
    "registers": ("registers", MIN_REGISTERS, MAX_REGISTERS),
    "LoopStripMiningIter": ("strip_length", 1, 1_000_000),
    "LoopStripMiningIterShortLoop": ("short_loop", 0, 1_000_000),
    "LoopMaxUnroll": ("max_unroll", 1, 16),
    "StressSeed": ("scheduling_seed", 0, MAX_INT),
}
_KEYS = ("format", "gc", "fault", "options", "expect", "schedule", "program")
_EVENT = re.compile(
    r"at (?:(?P<start>start)|(?P<any>any safepoint)|(?P<refill>any refill)|(?P<label>\w+))"
    r"(?: instruction (?P<instruction>\d{1,9}))?(?: visit (?P<visit>\d{1,9}))? ?: ?"
    r"(?P<action>[\w-]+)(?: only (?P<selection>0x[0-9a-f]{1,2}))?",
    re.IGNORECASE | re.ASCII,
)


class ParsedCase(NamedTuple):
    case: Case
    lines: dict[int, int]  # site -> line


class _Line(NamedTuple):
    number: int
    text: str


def parse_case(text: str) -> ParsedCase:
    lines = text.split("\n")
    header, events = _split_header(lines)
    start = header["program"].number
    # Blank lines stand in for the header, so that errors name the file's own lines.
    parsed = parse_program("\n" * (start - 1) + "\n".join([header["program"].text, *lines[start:]]))
    if "gc" not in header:
        raise TextError(start, f"no 'gc:' line; it takes {' or '.join(COLLECTORS)}")
    family = collectors_named(header["gc"].text)
    if len(family) > 1:
        raise TextError(header["gc"].number, f"a case needs one collector, not a family: {' or '.join(family)}")
    collector = _one_of(header["gc"], "collector", COLLECTORS)
    case = Case(parsed.program, collector)
    if "options" in header:
        case = replace(case, options=_options(header["options"]))
    if "fault" in header:
        case = replace(case, fault=_one_of(header["fault"], "fault", FAULTS))
        if case.fault and not FAULTS[case.fault].applies_to(collector):
            raise TextError(header["fault"].number, f"the fault {case.fault} does not apply to {collector}")
    if "expect" in header:
        expected = _one_of(header["expect"], "expectation", (CLEAN, *Rule))
        case = replace(case, expect=CLEAN if expected == CLEAN else Rule(expected))
    if "schedule" in header:
        if len(events) > MAX_EVENTS:
            raise TextError(events[MAX_EVENTS].number, f"more than {MAX_EVENTS} events")
        case = replace(case, schedule=tuple(_event(line, parsed.labels, collector) for line in events))
    return ParsedCase(case, parsed.lines)


def _split_header(lines: list[str]) -> tuple[dict[str, _Line], list[_Line]]:
    header: dict[str, _Line] = {}
    events: list[_Line] = []
    key = ""
    for number, raw in enumerate(lines, 1):
        line = _Line(number, " ".join(re.split("#|//", raw)[0].split()))
        if not line.text:
            continue
        if key == "schedule" and line.text.lower().startswith("at "):
            events.append(line)
            continue
        name, colon, value = (part.strip() for part in line.text.partition(":"))
        if not header and (name.lower(), colon) != ("format", ":"):
            raise TextError(number, f"a case starts with 'format: {FORMAT}'")
        if not colon:
            raise TextError(number, "expected 'KEY: VALUE'; the program follows a line that says 'program:'")
        key = _one_of(_Line(number, name), "key", _KEYS)
        if key in header:
            raise TextError(number, f"'{key}' was already given, on line {header[key].number}")
        if key == "format" and value != str(FORMAT):
            raise TextError(number, f"this oopsieve reads format {FORMAT}, not '{value[:20]}'")
        header[key] = _Line(number, value)
        events += [header[key]] if key == "schedule" and value else []
        if key == "program":
            return header, events
    last = len("\n".join(lines).rstrip().split("\n"))
    raise TextError(
        last, "no 'program:' line" if header else f"the file is empty; a case starts with 'format: {FORMAT}'"
    )


def _one_of(line: _Line, what: str, names: Iterable[str]) -> str:
    known = {name.lower(): name for name in names}
    if line.text.lower() in known:
        return known[line.text.lower()]
    close = get_close_matches(line.text.lower()[:80], known, n=1)
    hint = f"did you mean {known[close[0]]}?" if close else f"expected one of {', '.join(known.values())}"
    raise TextError(line.number, f"unknown {what} {line.text[:40]!r}; {hint}")


def _options(line: _Line) -> Options:
    optimizations: set[Optimization] = set()
    values: dict[str, int] = {}
    for word in re.sub(" ?= ?", "=", line.text).replace(",", " ").split():
        name, equals, value = word.partition("=")
        if not equals:
            chosen = _one_of(_Line(line.number, name), "optimization", ("all", *Optimization))
            optimizations |= set(Optimization) if chosen == "all" else {Optimization(chosen)}
            continue
        name = _one_of(_Line(line.number, name), "setting", SETTINGS)
        field, least, greatest = SETTINGS[name]
        if not re.fullmatch("[0-9]{1,10}", value) or not least <= int(value) <= greatest or field in values:
            raise TextError(line.number, f"{name} takes one number from {least} to {greatest}")
        values[field] = int(value)
    length = values.get("strip_length", Options().strip_length)
    if values.setdefault("short_loop", length // 10) > length:
        raise TextError(line.number, "LoopStripMiningIterShortLoop may not exceed LoopStripMiningIter")
    return Options(frozenset(optimizations), **values)


def _event(line: _Line, labels: dict[str, int], collector: str) -> Event:
    match = _EVENT.fullmatch(line.text)
    if not match:
        raise TextError(line.number, "expected 'at LABEL [instruction N] [visit N]: ACTION [only 0xMASK]'")
    label, instruction, visit = match["label"], match["instruction"], match["visit"]
    if label and label not in labels:
        raise TextError(line.number, f"no statement or method is labelled '{label}'")
    action = _one_of(
        _Line(line.number, match["action"]), "action", (*COLLECTORS[collector].runtime.transitions, *ACTIONS)
    )
    if instruction and (action not in CONCURRENT_ACTIONS or not label):
        raise TextError(
            line.number,
            f"only {' and '.join(map(repr, CONCURRENT_ACTIONS))}, at a label, can happen between instructions",
        )
    if action == INTERPRET and not match["start"]:
        raise TextError(line.number, f"'{INTERPRET}' can happen only at the start; elsewhere, use 'deoptimize'")
    if visit and (int(visit) < 1 or match["start"]):
        raise TextError(line.number, "visits count from 1, and the start has none")
    return Event(
        site=labels[label] if label else START if match["start"] else ANY_SITE if match["any"] else ANY_REFILL,
        visit=int(visit) if visit else 1 if match["start"] else EVERY_VISIT,
        action=action,
        selection=int(match["selection"], 16) if match["selection"] else EVERY_OBJECT,
        instruction=int(instruction) if instruction else None,
    )
