"""Reads and writes the text of a case for real JDKs."""

from __future__ import annotations

import re
from collections.abc import Container

from ...hotspot.jvm.flags import COLLECTOR_SWITCHES, POLL_FLAGS, can_change, name_of, objection
from ...hotspot.jvm.jdk import Version, format_version
from ...model.ir import program as ir
from ...model.ir.printer import format_program
from ...model.text_error import TextError
from ...oracles.rules import Rule
from .header import Header, Line, one_of, opening
from .jvm_case import COLLECTIONS, JVM_RULES, PROVABLE_RULES, Expectation, JvmCase, Setup
from .jvm_schedule import read_schedule

MAX_COLLECTIONS, MAX_ATTEMPTS, MAX_FLAGS, MAX_EXPECTATIONS = 1000, 100, 100, 100
_VERSION = r"[0-9]{1,4}(?:\.[0-9]{1,4}){0,4}"
_VERSIONS = re.compile(rf"({_VERSION})(?: to ({_VERSION})|( or later))?")


def read_jvm_case(header: Header, rounds: list[Line], program: ir.Program, allowed_flags: Container[str]) -> JvmCase:
    flags = tuple(header["jvm"].text.split())
    if len(flags) > MAX_FLAGS:
        raise TextError(header["jvm"].number, f"more than {MAX_FLAGS} flags")
    for cause in filter(None, (objection(flag, allowed_flags) for flag in flags)):
        raise TextError(header["jvm"].number, cause)
    schedule = read_schedule(rounds)
    collections = _number(header, "collections", 0 if "schedule" in header else COLLECTIONS, range(MAX_COLLECTIONS + 1))
    collector = one_of(header["gc"], "collector", COLLECTOR_SWITCHES)
    setup = Setup(collector, flags, collections, _proved(header), schedule, _recompilations(header))
    attempts = _number(header, "attempts", 1, range(1, MAX_ATTEMPTS + 1))
    return JvmCase(program, setup, attempts, _expectations(header["expect"], setup) if "expect" in header else ())


def _recompilations(header: Header) -> tuple[tuple[str, ...], ...]:
    line = header.get("recompile", Line(0, ""))
    if len(line.text.split()) > MAX_FLAGS:
        raise TextError(line.number, f"more than {MAX_FLAGS} flags")
    sets = tuple(tuple(part.split()) for part in line.text.split(";") if part.strip())
    for flag in (flag for flags in sets for flag in flags if not can_change(flag)):
        raise TextError(line.number, f"{flag[:60]!r} is not one of C2's flags that can change while a JVM runs")
    for flag in (flag for flags in sets for flag in flags if "prove" in header and name_of(flag) in POLL_FLAGS):
        raise TextError(line.number, f"{flag} cannot change in a JVM whose code is proved")
    return sets


def _proved(header: Header) -> tuple[Rule, ...]:
    line = header.get("prove", Line(0, ""))
    names = {one_of(line._replace(text=word), "rule to prove", ("all", *PROVABLE_RULES)) for word in line.text.split()}
    return tuple(rule for rule in PROVABLE_RULES if rule in names or "all" in names)


def _number(header: Header, key: str, default: int, allowed: range) -> int:
    line = header.get(key, Line(0, str(default)))
    if not re.fullmatch("[0-9]{1,9}", line.text) or int(line.text) not in allowed:
        raise TextError(line.number, f"'{key}:' takes one number from {allowed[0]} to {allowed[-1]}")
    return int(line.text)


def _expectations(line: Line, setup: Setup) -> tuple[Expectation, ...]:
    found: list[Expectation] = []
    for clause in line.text.lower().rstrip("; ").split(";"):
        word, on, versions = clause.strip().partition(" on ")
        name = one_of(Line(line.number, word), "expectation", dict.fromkeys(("clean", *JVM_RULES, *setup.proved)))
        texts = versions.split(",") if on else [""]
        for text in texts:
            bounds = _range(line, text.strip()) if on else ()
            new = Expectation("clean" if name == "clean" else Rule(name), *bounds)
            if any(
                old.outcome != new.outcome and (old.covers(_full(new.first)) or new.covers(_full(old.first)))
                for old in found
            ):
                raise TextError(line.number, f"two expectations cover {text.strip() or 'the same versions'}")
            if len(found) == MAX_EXPECTATIONS:
                raise TextError(line.number, f"more than {MAX_EXPECTATIONS} versions")
            found.append(new)
    return tuple(found)


def _full(version: Version) -> Version:
    return (*version, 0, 0, 0, 0, 0)[:5]


def _range(line: Line, text: str) -> tuple[Version, Version]:
    if match := _VERSIONS.fullmatch(text):
        first, last = (tuple(map(int, end.split("."))) for end in (match[1], match[2] or match[1]))
        if first[: len(last)] <= last:
            return first, () if match[3] else last
    raise TextError(line.number, f"expected versions such as '17', '21.0.2 to 24' or '25 or later', not {text[:40]!r}")


def format_jvm_case(case: JvmCase, comment: str = "") -> str:
    setup = case.setup
    lines = [*opening(comment, case.collector), " ".join(("jvm:", *setup.flags))]
    if setup.recompilations:
        lines.append(f"recompile: {'; '.join(map(' '.join, setup.recompilations))}")
    if setup.collections != (0 if setup.schedule else COLLECTIONS):
        lines.append(f"collections: {setup.collections}")
    if setup.proved:
        lines.append(f"prove: {'all' if setup.proved == PROVABLE_RULES else ' '.join(setup.proved)}")
    if case.attempts > 1:
        lines.append(f"attempts: {case.attempts}")
    if case.expectations:
        lines.append(f"expect: {'; '.join(map(_format_expectation, case.expectations))}")
    if setup.schedule:
        lines += ["schedule:", *(f"    {each}" for each in setup.schedule)]
    return "\n".join([*lines, "program:", format_program(case.program)])


def _format_expectation(expectation: Expectation) -> str:
    outcome, first, last = expectation
    end = "" if first == last else f" to {format_version(last)}" if last else " or later"
    return f"{outcome} on {format_version(first)}{end}" if first else outcome
