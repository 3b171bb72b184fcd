"""What an hs_err log says of a crash. The log may hold secrets, so only the fields named here are read."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..records.descriptors import printable
from .frames import Code, Frame, read_frames
from .messages import WITHHELD, scrubbed
from .pasted import tidy

NO_THREADS = "the JVM could not start a thread"
NO_MEMORY = "the JVM ran out of native memory"
TIMEOUT = "a safepoint or handshake timed out"
KILLED = "another process sent the JVM a fatal signal"

_SIGNAL = re.compile(
    r"\b(SIG[A-Z]+|EXCEPTION_[A-Z_]+) \(0x\w+\)|^siginfo: ?si_signo[:=] ?(?:\d+ \()?(SIG[A-Z]+)[):]", re.MULTILINE
)
# JDK 8 names no file for some of its fatal errors.
_CHECK = re.compile(
    r"(?:Internal Error \((?:[^\n]*[/\\])?([\w.+-]+):\d+\).*|pid=.*(?=\n(?:# ?)?fatal error: ))"
    r"(?:\n(?:# ?)?+(?!JRE version)(.+))?"
)
_TASK = re.compile(r"Current CompileTask:\n(C[12]|JVMCI)[^\n]*? (\S+::\S+) ")
_NO_THREADS = re.compile(r"^(?:# ?)?(?:Cannot|Failed to|Unable to) (?:create|start) .*thread", re.I | re.MULTILINE)
_PROGRAM = re.compile(r"(Program\d*)\$UnderTest::([\w$]+)")
_HALT = "MacroAssembler::debug"  # which compiled code calls where the compiler took it for unreachable
_TIMEOUTS = re.compile(r"because blocking a safepoint|\+AbortVMOnSafepointTimeout|-XX:HandshakeTimeout=[1-9]")
# A file has many checks that read like these, so only the frames tell them apart.
_UNSPECIFIC = re.compile(r"\((false|N)\)|(ShouldNot\w+|Unimplemented|Untested)\(\)|an internal error")
_TOP_FRAMES = 3
_HEAD = 2000  # characters


class Crash(NamedTuple):
    summary: str
    cause: str | None  # equal for crashes of one bug; None where the place says too little, as in compiled code
    program: str | None  # that was running or being compiled
    method: str | None
    compiled: str | None = None  # the method whose C2 code crashed


class CompileTask(NamedTuple):
    compiler: str
    method: str


def outside_cause(log: str) -> str | None:
    """If the machine, and not the JVM, is to blame."""
    head = tidy(log[:_HEAD])
    if re.search(r"There is insufficient memory for the Java|Out of Memory Error \(", head):
        return NO_THREADS if _NO_THREADS.search(head) else NO_MEMORY
    # The JVM itself sends SIGILL to a thread that holds it up, and a library may raise any signal.
    may_be_own = "SIGILL" in head or re.search(r"^siginfo:.*\(current process\)", log, re.MULTILINE)
    was_sent = ("(sent by kill)" in head and not may_be_own) or re.search(r"^siginfo:.*\(SI_USER\)", log, re.MULTILINE)
    return KILLED if was_sent else None


def is_timeout(log: str) -> bool:
    """Tells whether the JVM ended itself because the crashing thread did not come to a poll in time."""
    sender = re.search(r"SIGILL .*\(sent by ([\w ]+)\)", log[:_HEAD])  # Only newer JDKs say why.
    return bool(sender and ("timeout" in sender[1] or _TIMEOUTS.search(log)))


def read_signal(log: str) -> str | None:
    return (match[1] or match[2]) if (match := _SIGNAL.search(log)) else None


def read_task(log: str) -> CompileTask | None:
    return CompileTask(match[1], printable(match[2])) if (match := _TASK.search(log)) else None


def culprit_of(frames: list[Frame]) -> Frame | None:
    """Gives the frame that went wrong, which for a halt is the one below the top."""
    is_halt = len(frames) > 1 and frames[0].name.startswith(_HALT)
    return frames[is_halt] if frames else None


def read_crash(log: str) -> Crash:
    log = tidy(log)
    frames, task = read_frames(log), read_task(log)
    ours = _PROGRAM.search(task.method if task else " ".join(frame.name for frame in frames))
    program, method = ours.groups() if ours else (None, None)
    during = f", while {task.compiler} compiled {method or task.method}" if task else ""
    culprit = culprit_of(frames)
    compiled = culprit.name if culprit and culprit.code is Code.C2 and culprit.name else None
    places = " < ".join(map(str, frames[:_TOP_FRAMES]))
    brief = " < ".join(dict.fromkeys(_without_templates(str(frame)) for frame in frames[:_TOP_FRAMES]))
    if check := _CHECK.search(log[:_HEAD]):
        text = scrubbed(check[2]) if check[2] else "an internal error"
        # A message's numbers and names vary from run to run; the condition before it does not.
        cause = re.sub(r"0x\w+|\d+", "N", text.partition(" failed:")[0])
        if _UNSPECIFIC.search(cause):
            cause = f"{cause} in {places}" if frames else text
        if frames and text.removeprefix("fatal error").removeprefix("Error").strip() == WITHHELD:
            text, cause = f"{text} in {brief}", f"{cause} in {places}"
        halt = f", at a halt in {culprit}" if culprit and culprit is not frames[0] else ""
        file = f"{check[1]}: " if check[1] else ""
        # Every halt ends in the same check, whatever bug led the code there.
        is_halt = text.endswith("DEBUG MESSAGE: (null)") or (halt and culprit and culprit.code in (Code.C1, Code.C2))
        return Crash(f"{file}{text}{halt}{during}", None if is_halt else f"{file}{cause}", program, method, compiled)
    name = TIMEOUT if is_timeout(log) else read_signal(log) or "a fatal error"
    if frames and frames[0].code in (Code.VM, Code.LIBRARY):
        return Crash(f"{name} in {brief}{during}", f"{name} in {places}", program, method, compiled)
    return Crash(f"{name}{f' in {frames[0]}' if frames else ''}{during}", None, program, method, compiled)


def _without_templates(function: str) -> str:
    while (shorter := re.sub(r"(?<=\w)(?<!operator)<[^<>]*(>|$)", "", function)) != function:
        function = shorter
    return function.removeprefix("void ")
