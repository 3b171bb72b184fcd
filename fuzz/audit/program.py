"""`oopsieve audit`: runs a Java program as it is, and then proves what C2 compiled for it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

from ...hotspot.jdk import OLDEST_PROVABLE, declared_release
from ...hotspot.process import JdkError
from ...hotspot.protocols.description import JvmDescription
from ...hotspot.record import NMethodRecord
from ...hotspot.recording.exit_hold import is_alive
from ...hotspot.recording.recorder import Recorder
from ...hotspot.recording.recording import JvmKind, Recording
from ...hotspot.recording.sample import compile_sample
from ...hotspot.saved import SUFFIX, encode_nmethods
from ..cli.progress import progress
from ..findings.finding import Finding
from ..subjects.jdk.benches import scratch_folder
from ..subjects.loading import require_writable
from ..system.files import numbered
from ..system.status import Refusal, Status
from .auditor import ProofOptions, Verdicts, describe_proof
from .proofs import prove_records
from .self_check import SelfCheck, self_check

PLACEHOLDER = "{}"
_PATTERN = re.compile(r"(\*?[\w$.]*\*?)(?:::(\*?[\w$]*\*?|<init>|<clinit>))?")


class AuditRequest(NamedTuple):
    arguments: Sequence[str]
    home: Path | None
    only: Sequence[str]
    is_harness: bool
    out: Path


def audit(request: AuditRequest, options: ProofOptions) -> tuple[Verdicts, dict[str, Any]]:
    """Also gives more keys for the JSON."""
    require_writable(request.out)
    verdicts, patterns, command = Verdicts(options), list(map(_pattern, request.only or ["*"])), _command(request)
    with scratch_folder() as scratch:
        with Recorder(scratch, patterns) as recorder:
            checks, flags = _SelfChecks(recorder, scratch), scratch / "flags"
            flags.write_text("\n".join(f"'{flag}'" for flag in recorder.flags), "utf-8")
            option = f"-XX:VMOptionsFile={flags}"
            if request.is_harness:
                command = [word.replace(PLACEHOLDER, option) for word in command]
            else:
                command.insert(1, option)
            status = _run(command, options.as_json, checks.catch_up)
        checks.catch_up()
        _report_checks(checks.done.values(), verdicts, request.out)
        _prove(recorder.recordings, verdicts, request.out)
    compiled = verdicts.tally.counts["nmethods"] + verdicts.tally.counts["nmethods_lost"]
    ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    jvms = f" in {len(recorder.recordings):,} JVMs" if request.is_harness else ""
    print(f"The program {ending}. C2 compiled {compiled:,} nmethods{jvms}.", file=sys.stderr)
    if not compiled and not verdicts.doubts:
        verdicts.doubts.append(_why_nothing(request, status, bool(recorder.recordings)))
    return verdicts, {"java_status": status, "jvms": len(recorder.recordings), "protocols": verdicts.protocols}


class _SelfChecks:
    """The prover is checked once on each kind of JVM, as soon as one of that kind has compiled something."""

    def __init__(self, recorder: Recorder, scratch: Path) -> None:
        self.recorder, self.scratch = recorder, scratch
        self.done: dict[JvmKind, SelfCheck] = {}
        self._classes: Path | None = None

    def catch_up(self) -> None:
        for kind in [recording.kind for recording in self.recorder.recordings]:
            if kind and kind not in self.done:
                self.done[kind] = check = self._check(kind)
                if check.complaint:
                    print(f"oopsieve: {check.complaint}", file=sys.stderr)

    def _check(self, kind: JvmKind) -> SelfCheck:
        if self._classes is None:
            try:
                compile_sample(kind.java, folder := Path(mkdtemp(dir=self.scratch)))
            except JdkError as failure:
                return SelfCheck(f"the prover cannot be checked on this JVM: {failure}")
            self._classes = folder
        return self_check(kind, self._classes, self.scratch)


def _report_checks(checks: Iterable[SelfCheck], verdicts: Verdicts, folder: Path) -> None:
    """Code of ours that is refuted is a finding like any other. Its verdicts are not counted among the program's."""
    for check in checks:
        for record, proof in check.refuted:
            assert check.jvm
            findings = [Finding(failure, proof.collector, None, 0) for failure in proof.failures]
            verdicts.tally.findings += findings
            _save(findings, check.jvm, record, folder)
        if check.complaint and not check.refuted:
            verdicts.doubts.append(check.complaint)


def _pattern(text: str) -> str:
    match = _PATTERN.fullmatch(text)
    if not match or not match[1] or "**" in text:
        raise Refusal(f"--only {text[:80]!r}: expected a pattern such as 'java.util.*', 'Foo::bar' or '*::hash*'")
    return f"{match[1]}::{match[2] or '*'}"


def _command(request: AuditRequest) -> list[str]:
    arguments = list(request.arguments)
    if request.is_harness:
        if request.home or not any(PLACEHOLDER in word for word in arguments):
            example = f"oopsieve audit --harness -- jtreg -jdk:HOME '-vmoption:{PLACEHOLDER}' TEST"
            raise Refusal(f"--harness takes a whole command, with {PLACEHOLDER} where a JVM option may go: {example}")
        if not shutil.which(arguments[0]):
            raise Refusal(f"{shlex.quote(arguments[0])}: no such command")
        return arguments
    if Path(arguments[0]).name == "java":
        raise Refusal("give only java's arguments after --, and name its JDK with --jdk")
    home = request.home or os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=str(Path(home, "bin")) if home else None)
    if java is None:
        raise Refusal(
            f"{home}: expected a JDK's home: the folder that holds bin/java"
            if home
            else "no java on PATH; name a JDK with --jdk"
        )
    release = declared_release(Path(java).resolve().parents[1])
    if release and release < OLDEST_PROVABLE:
        raise Refusal(f"{java} is of JDK {release}, and audit needs {OLDEST_PROVABLE} or later", Status.NO_VERDICT)
    return [java, *arguments]


def _run(command: Sequence[str], as_json: bool, meanwhile: Callable[[], None]) -> int:
    """Ctrl-C goes to the program, and what it has compiled by then is proved."""
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    process = subprocess.Popen(command, stdout=2 if as_json else None)
    try:
        while is_alive(process.pid):
            meanwhile()
            time.sleep(0.02)
    except BaseException:
        process.kill()
        raise
    finally:
        signal.signal(signal.SIGINT, handler)
    return process.wait()


def _prove(recordings: Sequence[Recording], verdicts: Verdicts, folder: Path) -> None:
    tally, options, total = verdicts.tally, verdicts.options, sum(recording.count for recording in recordings)

    def describe(seconds: float) -> str:
        return f"{seconds:4.0f}s  {tally.counts['nmethods']:,} of {total:,} nmethods, {len(tally.findings)} refutations"

    shown: set[JvmKind | None] = set()
    with progress(describe) as step:
        for recording in recordings:
            tally.counts["nmethods_lost"] += recording.lost
            if trouble := _trouble_with(recording):
                verdicts.doubts += [trouble] if trouble not in verdicts.doubts else []
            if recording.jvm is None:
                continue
            if recording.kind not in shown:
                shown.add(recording.kind)
                step(verdicts.add_jvm(recording.jvm, None))
            proofs = prove_records(recording, recording.jvm, options.poll_budget, options.extras, options.jobs)
            with closing(proofs):
                for record, proof in proofs:
                    _save(verdicts.add(proof, None), recording.jvm, record, folder)
                    step("\n".join(describe_proof(proof)) if proof.barriers and not options.as_json else None)


def _trouble_with(recording: Recording) -> str | None:
    if recording.trouble and recording.installed:
        return f"a JVM's code could not be read, as {recording.trouble}"
    if recording.count > recording.installed == 0:
        return "a JVM's -Xlog options turned off the log by which lost nmethods are counted"
    return None


def _save(findings: Sequence[Finding], jvm: JvmDescription, record: NMethodRecord, folder: Path) -> None:
    if findings:
        folder.mkdir(parents=True, exist_ok=True)
        (path := _unused_path(folder, record.name)).write_bytes(encode_nmethods(jvm, record))
        for finding in findings:
            finding.files["dump"] = str(path)


def _unused_path(folder: Path, method: str) -> Path:
    stem = re.sub(r"\W+", "-", method, flags=re.ASCII).strip("-")[-100:]
    return next(path for path in numbered(folder, stem, SUFFIX) if not path.exists())


def _why_nothing(request: AuditRequest, status: int, has_logged: bool) -> str:
    if not has_logged and not status:
        return f"no JVM was started with the option that {PLACEHOLDER} stands for"
    nothing = "C2 compiled nothing" + " for the methods that --only matches" * bool(request.only)
    if status:
        return f"{nothing}, and the program failed"
    return f"{nothing}; try -Xbatch or -Xcomp"
