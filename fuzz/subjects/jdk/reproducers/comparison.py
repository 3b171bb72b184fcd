"""Judges runs of a reproducer by what it does under -Xint."""

from __future__ import annotations

import re
import signal
from collections.abc import Sequence
from enum import StrEnum, auto
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from .....hotspot.crashes.pasted import decoded
from .....hotspot.records.descriptors import printable
from .program import JavaProgram, Run

_FAULTS = (signal.SIGSEGV, signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT)
# More interpreted runs must agree before a difference is blamed on the compiler. Identity hashes are steady under
# -Xint, but not once compiler threads start, so each of these runs makes them in another way.
_OTHER_HASHES = ("-XX:hashCode=0", "-XX:hashCode=3", "-XX:hashCode=1")
_NO_MAIN = re.compile(rb"^Error: (Could not find or load main class|Main method|LinkageError).*", re.MULTILINE)


class Kind(StrEnum):
    PASSES = auto()
    CRASH = auto()
    HANG = auto()
    WRONG_STATUS = "wrong-status"
    WRONG_OUTPUT = "wrong-output"
    UNKNOWN = auto()


class Outcome(NamedTuple):
    kind: Kind
    detail: str = ""
    cause: str = ""  # equal for two failures that look like one bug
    method: str | None = None  # that a crash's log names

    @property
    def fails(self) -> bool:
        return self.kind not in (Kind.PASSES, Kind.UNKNOWN)

    def is_like(self, other: Outcome) -> bool:
        return (self.kind, self.cause) == (other.kind, other.cause)


class Comparison:
    """The program is interpreted only when a verdict needs that, and always with the flags that it came with."""

    def __init__(self, program: JavaProgram) -> None:
        self.program = program

    @cached_property
    def interpreted(self) -> Run:
        return self._interpret()

    @cached_property
    def _interpreted_again(self) -> list[Run]:
        return [self._interpret(hashes) for hashes in _OTHER_HASHES]

    def _interpret(self, *more: str) -> Run:
        return self.program.run([*(flag for flag in self.program.invocation.flags if flag != "-Xcomp"), *more, "-Xint"])

    def first_failure(self, flags: Sequence[str], tries: int) -> Outcome:
        """Gives the first outcome that is not a pass, or else the last pass."""
        for _ in range(tries):
            if (outcome := self.judge(flags)).kind is not Kind.PASSES:
                break
        return outcome

    def judge(self, flags: Sequence[str], recording: Sequence[str] = ()) -> Outcome:
        run = self.program.run(flags, recording)
        status = run.ending.status
        if run.log and run.log.outside_cause:
            return Outcome(Kind.UNKNOWN, run.log.outside_cause)
        if run.log:
            crash, task = run.log.crash, run.log.task
            place = crash.cause or f"{run.log.signal} in {run.log.culprit}"
            return Outcome(Kind.CRASH, str(run), place, task.method if task else crash.compiled)
        if status is not None and status < 0:
            return Outcome(Kind.CRASH if -status in _FAULTS else Kind.UNKNOWN, str(run), str(run))
        if status and (complaint := self._why_no_start(run, flags)):
            return Outcome(Kind.UNKNOWN, f"it does not start: {complaint}")
        return self._compare(run)

    def _why_no_start(self, run: Run, flags: Sequence[str]) -> str | None:
        if launcher := _NO_MAIN.search(run.ending.errors):
            return printable(decoded(launcher[0]))[:200]
        if run.exception or not (ending := self.program.ask(flags)).status:
            return None
        lines = decoded(ending.errors + ending.output).splitlines()
        reasons = [
            line for line in lines if line and not line.startswith(("Error: ", "Error occurred", "Did you mean"))
        ]
        return printable("; ".join(reasons[:2] or lines[:1]))[:200]

    def _compare(self, run: Run) -> Outcome:
        expected = self.interpreted
        if expected.ending.status != 0:
            same = "also gives" if str(run) == str(expected) else "gives"
            return Outcome(Kind.UNKNOWN, f"{run}, and -Xint {same} {expected}, so there is nothing to compare with")
        if run.ending.status == 0:
            return self._compare_output(run)
        if any(again.ending.status != 0 for again in self._interpreted_again):
            return Outcome(Kind.UNKNOWN, f"{run}, but it sometimes fails under -Xint too")
        if run.ending.status is not None:
            return Outcome(Kind.WRONG_STATUS, f"{run}, where -Xint gives 0", str(run))
        if expected.ending.seconds > self.program.limit / 2:
            return Outcome(Kind.UNKNOWN, f"{run}, of which -Xint needs more than half")
        return Outcome(Kind.HANG, f"no end within {self.program.limit:g} s, where -Xint ends")

    def _compare_output(self, run: Run) -> Outcome:
        differing = self._differing_lines(run)
        if not differing:
            return Outcome(Kind.PASSES)
        varying = set[int]().union(*map(self._differing_lines, self._interpreted_again))
        if len({each.ending.output.count(b"\n") for each in (self.interpreted, *self._interpreted_again)}) > 1:
            return Outcome(Kind.UNKNOWN, "its output varies in length under -Xint, so it cannot be compared")
        if wrong := differing - varying:
            return Outcome(Kind.WRONG_OUTPUT, f"line {min(wrong)} of its output is not what -Xint prints")
        return Outcome(Kind.PASSES, f"lines of output not compared, as they vary under -Xint too: {len(varying)}")

    def _differing_lines(self, run: Run) -> set[int]:
        pairs = zip_longest(run.ending.output.split(b"\n"), self.interpreted.ending.output.split(b"\n"))
        return {number for number, (ours, expected) in enumerate(pairs, 1) if ours != expected}
