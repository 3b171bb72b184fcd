"""How a run on a real JDK went wrong."""

from __future__ import annotations

import signal
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ....hotspot.hs_err import outside_cause, read_crash
from ....hotspot.process import Jvm
from ....hotspot.saved import SUFFIX
from ....hotspot.transcript import Transcript
from ....oracles.rules import Rule
from .expected import IMPOSSIBLE, Expected

HANG = "a hang"
DUMP = "dump"  # among the logs: the refuted nmethod
LOGS = {"hs_err": "-XX:ErrorFile", "replay": "-XX:ReplayDataFile"}
_FAULTS = (signal.SIGSEGV, signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT)


@dataclass(frozen=True, slots=True)
class Symptom:
    rule: Rule
    detail: str
    method: str | None = None
    cause: str | None = None  # of a crash or a refutation, where that tells one bug from another
    logs: Mapping[str, bytes] = field(default_factory=dict)
    outcomes: Mapping[str, str] = field(default_factory=dict)  # expected, for sightings that only the run showed
    program: str | None = None  # that a crash's log names
    story: tuple[str, ...] = ()
    is_refutation: bool = False  # the prover says so of the code, and no run has shown it
    is_mishap: bool = False  # the machine or the heap's size may be to blame, so it is never a finding

    @property
    def kind(self) -> tuple[Rule, str | None]:
        """Of a crash in compiled code, the detail names only the signal."""
        return self.rule, self.cause or (self.detail if self.rule is Rule.CRASH else None)

    @property
    def rests_on_time(self) -> bool:
        return (self.rule is Rule.POLL_DISTANCE and not self.is_refutation) or self.cause == HANG

    def is_like(self, other: Symptom | None) -> bool:
        return other is not None and self.kind == other.kind


def suffix_of(log: str) -> str:
    return SUFFIX if log == DUMP else f".{log}.log"


def hang(jvm: Jvm) -> Symptom:
    """Its output stands in for the log that it never wrote."""
    detail = f"the JVM made no progress for {jvm.patience:.0f} s, and was ended"
    return Symptom(Rule.CRASH, detail, cause=HANG, logs={"output": "\n".join([*jvm.tail, ""]).encode()})


def mishap(detail: str, logs: Mapping[str, bytes] | None = None) -> Symptom:
    return Symptom(Rule.CRASH, detail, cause=detail, logs=logs or {}, is_mishap=True)


def thrown(text: str) -> Symptom:
    """`text` is an exception's class and message."""
    name, _, message = text.partition(": ")
    if name.endswith("WrongResult"):
        return Symptom(Rule.WRONG_RESULT, message)
    if "safepoint request" in message:
        return Symptom(Rule.POLL_DISTANCE, message)
    if name.endswith("OutOfMemoryError"):
        return mishap("the JVM ran out of heap")
    # Nothing in the harness should throw. If it does under -Xint too, the fault is taken for ours.
    return Symptom(Rule.CRASH, f"the harness met {text}", cause=name)


def death(folder: Path, status: int) -> Symptom | None:
    """Of a JVM that ran in this folder. None if it left by an exit of its own."""
    logs = {name: path.read_bytes() for name in LOGS if (path := folder / f"{name}.log").exists()}
    if "hs_err" in logs:
        log = logs["hs_err"].decode(errors="replace")
        if cause := outside_cause(log):
            return mishap(cause, logs)
        crash = read_crash(log)
        return Symptom(Rule.CRASH, crash.summary, crash.method, crash.cause, logs, program=crash.program)
    if -status in _FAULTS:
        detail = f"{signal.Signals(-status).name} killed the JVM before it wrote a log"
        return Symptom(Rule.CRASH, detail, cause=detail)
    return mishap(f"signal {-status} killed the JVM, perhaps for lack of memory") if status < 0 else None


def of_programs(transcript: Transcript, programs: Mapping[str, Expected]) -> Iterator[tuple[str, Symptom]]:
    for name, detail in transcript.wrong.items():
        yield name, Symptom(Rule.WRONG_RESULT, detail)
    for name, key, outcome in transcript.unforeseen:
        if (expected := programs[name].follow(key)) not in (None, outcome):
            what = "no timing of the collector explains them" if expected == IMPOSSIBLE else "the outcome is wrong"
            detail = f"its loads of referents saw {key.partition(':')[2][:40]}, and {what}"
            yield name, Symptom(Rule.WRONG_RESULT, detail, outcomes={key: str(expected)})
    if transcript.loops_poll:
        late = "a safepoint request still waited for a loop when the JVM was ended"
        waits = transcript.deaf | dict.fromkeys(() if transcript.has_ended else transcript.late, late)
        yield from ((name, Symptom(Rule.POLL_DISTANCE, detail)) for name, detail in waits.items())
