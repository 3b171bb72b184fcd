"""`oopsieve prove` on an hs_err log."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unicodedata import normalize

from ...hotspot.conversion import to_nmethod
from ...hotspot.crash_site import CrashSite, bare_code, read_site
from ...hotspot.dumps.calibration import calibrate
from ...hotspot.dumps.conversion import to_record
from ...hotspot.dumps.printed import Printed
from ...hotspot.dumps.reader import DumpReader
from ...hotspot.hs_err import outside_cause, read_crash
from ...model.ir.syntax import TextError
from ...model.nmethod import NMethod
from ...model.nmethod.decode import decode
from ..audit.auditor import Verdicts, describe_proof
from ..audit.proofs import prove_record
from ..cases.registry import AXIOMS
from ..report.listing import format_instruction
from ..subjects.loading import reading
from ..system.status import Refusal

MAX_LOG_BYTES = 64 << 20
_BEFORE, _AFTER = 14, 8  # instructions shown
_VERIFIERS = {
    "zgc-single": "-XX:+ZVerifyRoots -XX:+ZVerifyObjects",
    "zgc-gen": "-XX:+ZVerifyRoots -XX:+ZVerifyObjects -XX:+ZVerifyRemembered",
    "shenandoah-lrb": "-XX:+ShenandoahVerify",
}
_ANY_VERIFIER = "-XX:+VerifyBeforeGC -XX:+VerifyAfterGC"


def explain_crash(path: Path, verdicts: Verdicts) -> dict[str, Any]:
    with reading(path):
        if path.stat().st_size > MAX_LOG_BYTES:
            raise Refusal(f"{path}:1: an hs_err log may be at most {MAX_LOG_BYTES >> 20} MiB long")
        text = normalize("NFKC", path.read_text("utf-8-sig", errors="replace"))  # a ticket may have changed its spaces
    site, crash, reader = read_site(text), read_crash(text), DumpReader()
    printed = next((each for each in _nmethods(text, reader) if each.start <= (site.pc or 0) < each.end), None)
    summary = f"{outside_cause(text) or crash.summary}, in {site.thread}"
    lines = [f"{path}: {summary}" + (f", under {site.collector}" if site.collector else "")]
    lines += [f"  It could not access {site.address:#x}."] if site.address is not None else []
    lines += (f"  {register:<3} = {oop}" for register, oop in site.oops.items())
    if printed:
        with reading(path):
            record = to_record(printed, jvm := calibrate([printed], site.collector))
        lines += ["", *_around(to_nmethod(record, jvm), site.pc or 0), ""]
    elif site.pc and not reader.platform and (code := bare_code(text, site.pc)):
        lines += ["", *_bare_listing(*code, site.pc), ""]
    if printed and jvm.protocol in AXIOMS:
        verdicts.add_jvm(jvm, str(path))
        proof = prove_record(record, jvm, verdicts.options.extras, poll_budget=verdicts.options.poll_budget)
        verdicts.add(proof, str(path))
        lines += describe_proof(proof)
        lines += [] if proof.failures else ["No rule is refuted, so this crash is not explained."]
    else:
        verdicts.doubts.append(f"{path}: {_why_no_proof(crash.summary, reader.platform, site)}")
    commands = _next_commands(site, printed.name if printed else crash.compiled)
    if not verdicts.options.as_json:
        print(
            *lines, "To try next, with the arguments of the JVM that crashed:", *(f"  {c}" for c in commands), sep="\n"
        )
    facts = {"file": str(path), "summary": summary, "gc": site.collector, "method": printed and printed.name}
    return facts | {"pc": site.pc, "oops": site.oops, "next": commands}


def _nmethods(text: str, reader: DumpReader) -> Iterator[Printed]:
    """A JVM may crash again as it prints, and leave an nmethod unfinished."""
    for line in (*text.splitlines(), None):
        try:
            yield from filter(None, [reader.end() if line is None else reader.read(line)])
        except TextError:
            reader.drop_current()


def _around(nmethod: NMethod, pc: int) -> Iterator[str]:
    """With the safepoint before it, if that is further back."""
    code = list(decode(nmethod.code, nmethod.base).values())
    here = next((index for index, instruction in enumerate(code) if instruction.end > pc), len(code))
    start = max(0, here - _BEFORE)
    stops = [each for each in code[:start] if each.pc in nmethod.polls or each.end in nmethod.oop_maps]
    source = nmethod.source_of(pc)
    yield f"  Near {source}:" if source else f"  In {nmethod.name}:"
    yield from (f"  {format_instruction(nmethod, stop)}\n{'...':>9}" for stop in stops[-1:])
    for index, instruction in enumerate(code[start : here + _AFTER + 1], start):
        yield f"{'=>' if index == here else '  '}{format_instruction(nmethod, instruction)}"


def _bare_listing(start: int, code: bytes, pc: int) -> Iterator[str]:
    instructions = list(decode(code, start).values())
    here = next((index for index, instruction in enumerate(instructions) if instruction.pc == pc), None)
    for instruction in (
        [] if here is None else instructions[max(0, here - _BEFORE) : here + (_AFTER if here else 0) + 1]
    ):
        yield f"{'=>' if instruction.pc == pc else '  '} {instruction.pc:#x}  {instruction.text}"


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
