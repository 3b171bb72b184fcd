"""Makes a finding of an audited JVM's crash. Its log holds secrets, so the log is only named, and never copied."""

from __future__ import annotations

from ...hotspot.crashes.hs_err import outside_cause, read_crash
from ...hotspot.recording.fatal_error import FatalError
from ...oracles.rules import Rule
from ..findings.failure import Failure, Oracle
from ..findings.finding import Finding
from .auditor import Auditor
from .identity import Identity, stable_name


def add_crash(auditor: Auditor, error: FatalError, collector: str, build: str) -> None:
    if cause := outside_cause(error.text):
        auditor.doubts.append(f"a JVM ended early: {cause}")
        return
    if error.path is None:
        summary, what, method = "the JVM crashed, and its hs_err log was not found", None, None
    else:
        crash = read_crash(error.text)
        summary, what, method = crash.summary, crash.cause or (crash.compiled and crash.summary), crash.compiled
    files = {"hs_err": str(error.path)} if error.path else {}
    finding = Finding(Failure(Rule.CRASH, method or "the JVM", summary, Oracle.JVM), collector, None, 0, files=files)
    auditor.add_crash(finding, Identity(Rule.CRASH, what, stable_name(method or "")), build)
