"""Runs a Java program as it is, records what C2 compiles for it, and proves that."""

from __future__ import annotations

import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ...hotspot.protocols.description import JvmDescription
from ...hotspot.recording.exit_hold import is_alive
from ...hotspot.recording.recorder import Recorder
from ...hotspot.recording.recording import JvmKind, Recording
from ..findings.tally import Tally
from ..judging.proving import Proof
from ..system.scratch import scratch_folder
from .auditor import Auditor
from .java_command import PLACEHOLDER, AuditRequest, command_of, method_patterns, with_jvm_option
from .self_check import SelfCheck, SelfChecks


class RecordedProgram:
    """Holds a program that has ended. Its recordings last as long as the block of `recorded_program`."""

    def __init__(
        self, request: AuditRequest, status: int, recordings: Sequence[Recording], checks: Sequence[SelfCheck]
    ) -> None:
        self.request, self.status, self.recordings, self._checks = request, status, recordings, checks
        self.doubts: list[str] = []

    def prove(
        self, auditor: Auditor, on_jvm: Callable[[JvmDescription], None], on_proof: Callable[[Proof], None]
    ) -> None:
        """Calls `on_jvm` once for each kind of JVM, and `on_proof` for each nmethod."""
        self._add_self_checks(auditor)
        auditor.doubts += self.doubts
        kinds: set[JvmKind | None] = set()
        for recording in self.recordings:
            auditor.tally.counts["nmethods_lost"] += recording.lost
            trouble = _trouble_with(recording)
            if trouble and trouble not in auditor.doubts:
                auditor.doubts.append(trouble)
            if recording.jvm is None:
                continue
            if recording.kind not in kinds:
                kinds.add(recording.kind)
                auditor.add_jvm(recording.jvm, None)
                on_jvm(recording.jvm)
            with closing(auditor.prove(recording, recording.jvm, None)) as proofs:
                for proof in proofs:
                    on_proof(proof)
        if not count_compiled(auditor.tally) and not auditor.doubts:
            auditor.doubts.append(self._why_nothing())

    def _add_self_checks(self, auditor: Auditor) -> None:
        """Refuted code of ours is a finding like any other, but its verdicts are not counted among the program's."""
        for check in self._checks:
            for proved in check.refuted:
                auditor.add_refutations(proved)
            if check.complaint and not check.refuted:
                auditor.doubts.append(check.complaint)

    def _why_nothing(self) -> str:
        if not self.recordings and not self.status:
            return f"no JVM was started with the option that {PLACEHOLDER} stands for"
        nothing = "C2 compiled nothing"
        if self.request.only:
            nothing += " for the methods that --only matches"
        if self.status:
            return f"{nothing}, and the program failed"
        return f"{nothing}; try -Xbatch or -Xcomp"


@contextmanager
def recorded_program(
    request: AuditRequest, stdout: int | None, warn: Callable[[str], None]
) -> Iterator[RecordedProgram]:
    """Runs the program to its end. Its output goes to the file descriptor `stdout`, or else to our own."""
    command = command_of(request)
    with scratch_folder() as scratch:
        yield record(request, command, scratch, stdout, warn, lambda _: None)


def record(
    request: AuditRequest,
    command: Sequence[str],
    scratch: Path,
    stdout: int | None,
    warn: Callable[[str], None],
    step: Callable[[int], None],
) -> RecordedProgram:
    """`step` is told now and then how many nmethods have been compiled."""
    with Recorder(scratch, method_patterns(request)) as recorder:
        checks, flags = SelfChecks(recorder, scratch, warn), scratch / "flags"
        flags.write_text("\n".join(f"'{flag}'" for flag in recorder.flags), "utf-8")

        def meanwhile() -> None:
            checks.catch_up()
            step(sum(recording.installed for recording in recorder.recordings))

        status = _run(with_jvm_option(request, command, f"-XX:VMOptionsFile={flags}"), stdout, meanwhile)
    checks.catch_up()
    return RecordedProgram(request, status, recorder.recordings, list(checks.done.values()))


def count_compiled(tally: Tally) -> int:
    return tally.counts["nmethods"] + tally.counts["nmethods_lost"]


def _run(command: Sequence[str], stdout: int | None, meanwhile: Callable[[], None]) -> int:
    """Ctrl-C goes to the program, and what it has compiled by then is proved."""
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    process = subprocess.Popen(command, stdout=stdout)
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


def _trouble_with(recording: Recording) -> str | None:
    if recording.trouble and recording.installed:
        return f"a JVM's code could not be read, as {recording.trouble}"
    if recording.count > recording.installed == 0:
        return "a JVM's -Xlog options turned off the log by which lost nmethods are counted"
    return None
