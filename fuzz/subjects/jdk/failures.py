"""Makes failures of the ways in which a run on a real JDK can go wrong."""

from __future__ import annotations

import re
import signal
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....hotspot.crashes.hs_err import outside_cause, read_crash
from ....hotspot.harness.transcript import Transcript
from ....hotspot.jvm.process import Jvm
from ....hotspot.nmethods.saved import SUFFIX
from ....oracles.rules import Rule
from ...findings.failure import DUMP, HANG, Failure, Oracle
from .expected import IMPOSSIBLE, Expected

LOGS = {"hs_err": "-XX:ErrorFile", "replay": "-XX:ReplayDataFile"}
_DAMAGE = re.compile("a lost SATB entry|a lost card|a reference was cleared|a referent outlived a marking")
_FAULTS = (signal.SIGSEGV, signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT)


def suffix_of(log: str) -> str:
    return SUFFIX if log == DUMP else f".{log}.log"


def _seen(rule: Rule, detail: str, **evidence: Any) -> Failure:
    return Failure(rule, "", detail, Oracle.JVM, **evidence)


def _wrong_result(detail: str) -> Failure:
    """One kind of damage to the heap must not pass for another, or for a wrong outcome."""
    damage = _DAMAGE.match(detail)
    return _seen(Rule.WRONG_RESULT, detail, signature=damage[0] if damage else None)


def hang(jvm: Jvm) -> Failure:
    """The JVM's last output stands in for the log that it never wrote."""
    detail = f"the JVM made no progress for {jvm.patience:.0f} s, and was ended"
    return _seen(Rule.CRASH, detail, signature=HANG, logs={"output": "\n".join([*jvm.tail, ""]).encode()})


def environmental(detail: str, logs: Mapping[str, bytes] | None = None) -> Failure:
    """Makes a failure for which the machine, and not the JVM, may be to blame."""
    return _seen(Rule.CRASH, detail, signature=detail, logs=logs or {}, is_environmental=True)


def stuck(reason: str) -> Failure:
    return environmental(f"oopsieve could not hold the collector: {reason}")


def thrown(text: str) -> Failure:
    """`text` is an exception's class and message."""
    name, _, message = text.partition(": ")
    if name.endswith("WrongResult"):
        return _wrong_result(message)
    if "safepoint request" in message:
        return _seen(Rule.POLL_DISTANCE, message)
    if name.endswith("OutOfMemoryError"):
        return environmental("the JVM ran out of heap")
    # Nothing in the harness should throw. If it does under -Xint too, the fault is taken for ours.
    return _seen(Rule.CRASH, f"the harness met {text}", signature=name)


def death(folder: Path, status: int) -> Failure | None:
    """Says how the JVM that ran in this folder died. Returns None if it left by an exit of its own."""
    logs = {name: path.read_bytes() for name in LOGS if (path := folder / f"{name}.log").exists()}
    if "hs_err" in logs:
        log = logs["hs_err"].decode(errors="replace")
        if cause := outside_cause(log):
            return environmental(cause, logs)
        crash = read_crash(log)
        failure = _seen(Rule.CRASH, crash.summary, signature=crash.cause, logs=logs, program=crash.program)
        return replace(failure, method=crash.method or "")
    if -status in _FAULTS:
        detail = f"{signal.Signals(-status).name} killed the JVM before it wrote a log"
        return _seen(Rule.CRASH, detail, signature=detail)
    return environmental(f"signal {-status} killed the JVM, perhaps for lack of memory") if status < 0 else None


def of_programs(transcript: Transcript, programs: Mapping[str, Expected]) -> Iterator[tuple[str, Failure]]:
    for name, detail in transcript.wrong.items():
        yield name, _wrong_result(detail)
    for name, key, outcome in transcript.unforeseen:
        if (expected := programs[name].follow(key)) not in (None, outcome):
            what = "no timing of the collector explains them" if expected == IMPOSSIBLE else "the outcome is wrong"
            detail = f"its loads of referents saw {key.partition(':')[2][:40]}, and {what}"
            yield name, _seen(Rule.WRONG_RESULT, detail, outcomes={key: str(expected)})
    if transcript.loops_poll:
        late = "a safepoint request still waited for a loop when the JVM was ended"
        waits = transcript.long_waits | dict.fromkeys(() if transcript.has_ended else transcript.late, late)
        yield from ((name, _seen(Rule.POLL_DISTANCE, detail)) for name, detail in waits.items())
