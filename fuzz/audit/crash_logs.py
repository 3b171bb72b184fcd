"""Reads an hs_err log, and proves the nmethod that crashed if the log has its code."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ...hotspot.crashes.crash_site import CrashSite, bare_code, is_hs_err, read_site
from ...hotspot.crashes.hs_err import outside_cause, read_crash
from ...hotspot.dumps.calibration import calibrate
from ...hotspot.dumps.conversion import to_record
from ...hotspot.dumps.printed import Printed
from ...hotspot.dumps.reader import DumpReader
from ...hotspot.nmethods.conversion import to_nmethod
from ...model.nmethod import NMethod
from ...model.text_error import TextError
from ...oracles.proof.protocols.catalog import AXIOMS
from ..judging.proving import Proof
from ..system.files import reading
from ..system.status import Refusal
from .auditor import Auditor

MAX_LOG_BYTES = 64 << 20
_OPENING = 1 << 14  # bytes within which an hs_err log says what it is
_VERIFIERS = {
    "zgc-single": "-XX:+ZVerifyRoots -XX:+ZVerifyObjects",
    "zgc-gen": "-XX:+ZVerifyRoots -XX:+ZVerifyObjects -XX:+ZVerifyRemembered",
    "shenandoah-lrb": "-XX:+ShenandoahVerify",
}
_ANY_VERIFIER = "-XX:+VerifyBeforeGC -XX:+VerifyAfterGC"


@dataclass(slots=True)
class CrashReport:
    path: Path
    summary: str
    site: CrashSite
    next_commands: list[str]
    method: str | None = None  # if the log has its code
    nmethod: NMethod | None = None
    bare_code: tuple[int, bytes] | None = None  # otherwise the bytes around the crash, after their address
    proof: Proof | None = None

    def as_json(self) -> dict[str, Any]:
        facts = {"file": str(self.path), "summary": self.summary, "gc": self.site.collector, "method": self.method}
        return facts | {"pc": self.site.pc, "oops": self.site.oops, "next": self.next_commands}


def is_crash_log(path: Path) -> bool:
    if not path.is_file():
        return False
    with reading(path), path.open("rb") as file:
        return is_hs_err(file.read(_OPENING).decode(errors="replace"))


def audit_crash(path: Path, auditor: Auditor) -> CrashReport:
    """Gives the auditor the verdicts on the code that crashed, or else a doubt that says why there are none."""
    text = _read(path)
    site, crash, reader = read_site(text), read_crash(text), DumpReader()
    printed = next((each for each in _nmethods(text, reader) if each.start <= (site.pc or 0) < each.end), None)
    summary = f"{outside_cause(text) or crash.summary}, in {site.thread}"
    report = CrashReport(path, summary, site, _next_commands(site, printed.name if printed else crash.compiled))
    if printed:
        with reading(path):
            jvm = calibrate([printed], site.collector)
            record = to_record(printed, jvm)
        report.method, report.nmethod = printed.name, to_nmethod(record, jvm)
        if jvm.protocol in AXIOMS:
            auditor.add_jvm(jvm, path)
            (report.proof,) = auditor.prove([record], jvm, path)
    elif site.pc and not reader.platform:
        report.bare_code = bare_code(text, site.pc)
    if report.proof is None:
        auditor.doubts.append(f"{path}: {_why_no_proof(crash.summary, reader.platform, site)}")
    return report


def _read(path: Path) -> str:
    with reading(path):
        if path.stat().st_size > MAX_LOG_BYTES:
            raise Refusal(f"{path}:1: an hs_err log may be at most {MAX_LOG_BYTES >> 20} MiB long")
        return normalize("NFKC", path.read_text("utf-8-sig", errors="replace"))  # a ticket may have changed its spaces


def _nmethods(text: str, reader: DumpReader) -> Iterator[Printed]:
    """A JVM may crash again as it prints, and leave an nmethod unfinished."""
    for line in (*text.splitlines(), None):
        try:
            yield from filter(None, [reader.end() if line is None else reader.read(line)])
        except TextError:
            reader.drop_current()


def _why_no_proof(summary: str, platform: str | None, site: CrashSite) -> str:
    if platform:
        return f"it is from {platform}, and only x86-64 code can be proved"
    if "in C1 code" in summary:
        return "it crashed in C1 code, which is skipped"
    if "in C2 code" not in summary:
        return "it did not crash in compiled code, so there is none to prove"
    if site.collector not in AXIOMS:
        return "its collector is not one that the prover knows"
    return "the log does not have the method's oop maps, which a proof needs"


def _next_commands(site: CrashSite, method: str | None) -> list[str]:
    only = f"--only {shlex.quote(method)} " if method else ""
    verifiers = _VERIFIERS.get(site.collector or "", _ANY_VERIFIER)
    return [f"oopsieve audit {only}-- JAVA_ARGS", f"java -XX:+UnlockDiagnosticVMOptions {verifiers} JAVA_ARGS"]
