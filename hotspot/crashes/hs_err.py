"""What an hs_err log says of a crash. The log may hold secrets, so only the fields named here are read."""

from __future__ import annotations

import re
from typing import NamedTuple

_SIGNAL = re.compile(r"^#  (SIG\w+) ", re.MULTILINE)
_CHECK = re.compile(r"^#  Internal Error \((?:\S*/)?([\w.]+):\d+\).*\n#  (\S.*)", re.MULTILINE)
_FRAME = re.compile(
    r"^(?:(?P<native>[VC])  \[(?P<place>[^\]\n]+)\](?: +(?P<function>[^(+\n]+))?"
    r"|J \d+%? +(?P<compiler>c[12]) (?P<compiled>[\w$.]+)|j  (?P<interpreted>[\w$.]+)|v  ~(?P<stub>.+?)(?: 0x\w+)?$)",
    re.MULTILINE,
)
_TASK = re.compile(r"^Current CompileTask:\n(C[12]):.*? ([\w$.]+::[\w$<>]+)", re.MULTILINE)
_PROGRAM = re.compile(r"(Program\d*)\$UnderTest(?:\.|::)([\w$]+)")
_REPORTING = re.compile("VMError|report_(vm|fatal|should|unimpl)")
_TOP_FRAMES = 3


class Crash(NamedTuple):
    summary: str
    cause: str | None  # equal for crashes of one bug; None where the place says too little, as in compiled code
    program: str | None  # that was running or being compiled
    method: str | None
    compiled: str | None = None  # the method whose C2 code crashed


def outside_cause(log: str) -> str | None:
    """If the machine, and not the JVM, is to blame."""
    if "There is insufficient memory for the Java Runtime Environment" in log[:2000]:
        return "the JVM ran out of native memory"
    return "another process sent the JVM a fatal signal" if "(sent by kill)" in log[:2000] else None


def read_crash(log: str) -> Crash:
    stack = re.split(r"\n\n", log.partition("\nNative frames:")[2], maxsplit=1)[0]
    stack = stack or log.partition("# Problematic frame:\n# ")[2].partition("\n")[0]
    frames = [frame for frame in _FRAME.finditer(stack) if not _REPORTING.match(frame["function"] or "")]
    task = _TASK.search(log)
    culprit = _PROGRAM.search(task[2] if task else stack)
    program, method = culprit.groups() if culprit else (None, None)
    during = f", while {task[1]} compiled {method or task[2]}" if task else ""
    if check := _CHECK.search(log):
        text = check[2].strip()[:300]
        # A message's numbers and names vary from run to run; the condition before it does not.
        cause = re.sub(r"0x\w+|\d+", "N", text.partition(" failed:")[0])
        return Crash(f"{check[1]}: {text}{during}", f"{check[1]}: {cause}", program, method)
    name = signal[1] if (signal := _SIGNAL.search(log)) else "a fatal error"
    places = [_place(frame) for frame in frames[:_TOP_FRAMES]] or ["an unknown place"]
    if frames and frames[0]["native"]:
        return Crash(f"{name} in {' < '.join(places)}{during}", f"{name} in {' < '.join(places)}", program, method)
    compiled = "::".join(frames[0]["compiled"].rsplit(".", 1)) if frames and frames[0]["compiler"] == "c2" else None
    return Crash(f"{name} in {places[0]}{during}", None, program, method, compiled)


def _place(frame: re.Match[str]) -> str:
    if frame["native"]:
        return str(frame["function"] or frame["place"]).strip()
    if frame["stub"]:
        return f"the stub {frame['stub']}"
    return f"{frame['compiler'].upper()} code" if frame["compiler"] else "the interpreter"
