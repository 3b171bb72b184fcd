"""Puts the runs and the reduction of a Java reproducer in words, and in JSON."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ...hotspot.jvm.jdk import Jdk
from ...hotspot.records.descriptors import printable
from ..subjects.jdk.reproducers.comparison import Kind, Outcome
from ..subjects.jdk.reproducers.reduction import Reduction
from ..subjects.jdk.reproducers.source import Invocation, Source
from ..subjects.jdk.reproducers.table import Row, first_failing

_PROPERTY = re.compile(r"(-D[^=]*=|-(?:javaagent|agentlib|agentpath):[^=]*=)(?!(?:true|false|\d{1,3})$).+", re.DOTALL)
_MARKS = {Kind.PASSES: "ok", Kind.UNKNOWN: "?"}


def shown_flags(flags: Iterable[str]) -> list[str]:
    """The value of a property or of an agent's option may be a secret."""
    return [printable(f"{match[1]}..." if (match := _PROPERTY.match(flag)) else flag) for flag in flags]


def describe_invocation(source: Source, invocation: Invocation) -> str:
    words = [*shown_flags(invocation.flags), *map(printable, (invocation.main_class, *invocation.arguments))]
    return f"{source.path}: java {shlex.join(words)}"


def describe_row(row: Row, jdks: Sequence[Jdk]) -> str:
    width, home_width = max(len(str(jdk)) for jdk in jdks), max(len(str(jdk.home)) for jdk in jdks)
    mark = _MARKS.get(row.outcome.kind, f"FAIL {row.outcome.kind}")
    detail = f": {row.outcome.detail}" if row.outcome.detail else ""
    return f"  {row.jdk!s:<{width}}  {row.jdk.home!s:<{home_width}}  {mark}{detail}"


def describe_first_failure(source: Source, rows: Sequence[Row], flags: Sequence[str]) -> Iterator[str]:
    """`flags` are those of the command line."""
    if not (first := first_failing(rows)):
        return
    yield f"The first JDK that fails is {first.jdk}, in {first.jdk.home}."
    last = max(index for index, row in enumerate(rows) if row.outcome.fails)
    if fixed := next((row for row in rows[last:] if row.outcome.kind is Kind.PASSES), None):
        yield f"It passes again on {fixed.jdk}."
    options = [f"--jvm-flag={flag}" for flag in shown_flags(flags)]
    yield f"Next: {shlex.join(['oopsieve', 'reduce', str(source.path), '--jdk', str(first.jdk.home), *options])}"


def table_as_json(source: Source, invocation: Invocation, rows: Sequence[Row]) -> dict[str, Any]:
    first = first_failing(rows)
    return _invocation_as_json(source, invocation) | {
        "jdks": [_jdk_as_json(jdk) | _outcome_as_json(outcome) for jdk, outcome in rows],
        "first_failing": first and _jdk_as_json(first.jdk),
    }


def describe_reduction(found: Reduction, invocation: Invocation) -> Iterator[str]:
    yield f"  {found.failure.kind}, in {found.failed} of {found.runs} runs: {found.failure.detail}"
    flags = shlex.join(shown_flags(found.flags)) or "none"
    yield f"Flags, {len(found.flags)} of {len(invocation.flags)}: {flags}" if invocation.flags else "Flags: none"
    if found.needs_compiler is False:
        yield "It fails under -Xint too, so no compiler is to blame."
    if found.methods:
        yield f"Guilty: {', '.join(found.methods)}. It still fails when nothing else is compiled."
    elif found.needs_compiler and (found.switches_tried or not found.unfinished):
        yield "No guilty method was found: it does not fail as before under compileonly."
    if found.passes_with_c1 is not None:
        yield f"With C1 alone it {'passes' if found.passes_with_c1 else 'does not pass'}."
    if found.switches_tried:
        yield f"Cures, of {found.switches_tried} switches tried: {' '.join(found.cures) or 'none'}"
    if found.partial_cures:
        yield f"These help, but not with all of its flags or with every seed: {' '.join(found.partial_cures)}"


def reduction_as_json(source: Source, invocation: Invocation, jdk: Jdk, found: Reduction) -> dict[str, Any]:
    plain = (
        "failed",
        "runs",
        "needs_compiler",
        "passes_with_c1",
        "cures",
        "partial_cures",
        "switches_tried",
        "unfinished",
    )
    return (
        _invocation_as_json(source, invocation)
        | _jdk_as_json(jdk)
        | _outcome_as_json(found.failure)
        | {"fewest_flags": shown_flags(found.flags), "guilty_methods": found.methods}
        | {name: getattr(found, name) for name in plain}
    )


def _invocation_as_json(source: Source, invocation: Invocation) -> dict[str, Any]:
    return {"file": str(source.path), "main_class": invocation.main_class, "flags": shown_flags(invocation.flags)}


def _jdk_as_json(jdk: Jdk) -> dict[str, Any]:
    return {"jdk": str(jdk.home), "version": str(jdk)}


def _outcome_as_json(outcome: Outcome) -> dict[str, Any]:
    return {"outcome": outcome.kind, "detail": outcome.detail}
