"""Runs a reproducer on each of some JDKs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .....hotspot.harness.javac import CompileError
from .....hotspot.jvm.jdk import Jdk
from ....system.status import Refusal
from .comparison import Comparison, Kind, Outcome
from .program import JavaProgram, compile_source, open_jdk
from .source import Invocation, Source


class Limits(NamedTuple):
    seconds: float  # for a run, on a product build
    tries: int  # runs that must all pass


class Row(NamedTuple):
    jdk: Jdk
    outcome: Outcome


def open_jdks(homes: Sequence[Path], scratch: Path) -> list[Jdk]:
    """The oldest comes first. Builds of one version stay in the order given."""
    return sorted((open_jdk(home, scratch) for home in dict.fromkeys(homes)), key=lambda jdk: jdk.version)


def comparison_for(jdk: Jdk, classes: Path, invocation: Invocation, limits: Limits) -> Comparison:
    return Comparison(JavaProgram(jdk, classes, invocation, limits.seconds * jdk.slowness))


class Table:
    def __init__(self, source: Source, jdks: Sequence[Jdk], limits: Limits, scratch: Path) -> None:
        """A file that only some of the JDKs can compile is still run on those."""
        self._limits = limits
        self._compiled: list[tuple[Jdk, Path | CompileError]] = []
        for jdk in jdks:
            try:
                self._compiled.append((jdk, compile_source(source, jdk, scratch)))
            except CompileError as error:
                self._compiled.append((jdk, error))
        if not any(isinstance(classes, Path) for _, classes in self._compiled):
            raise Refusal(str(self._compiled[-1][1]))

    def rows(self, invocation: Invocation) -> Iterator[Row]:
        for jdk, classes in self._compiled:
            if isinstance(classes, Path):
                comparison = comparison_for(jdk, classes, invocation, self._limits)
                outcome = comparison.first_failure(invocation.flags, self._limits.tries)
                if outcome.kind is Kind.CRASH and comparison.interpreted.log:
                    outcome = outcome._replace(detail=f"{outcome.detail}; it crashes under -Xint too")
                yield Row(jdk, outcome)
            else:
                yield Row(jdk, Outcome(Kind.UNKNOWN, str(classes)))


def first_failing(rows: Sequence[Row]) -> Row | None:
    return next((row for row in rows if row.outcome.fails), None)
