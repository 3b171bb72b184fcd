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
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from ...hotspot.dumps.calibration import calibrate
from ...hotspot.dumps.saved import SUFFIX, encode_dump
from ...hotspot.live.exit_hold import is_alive
from ...hotspot.live.recorder import Recorder, Recording
from ..dump_proofs import prove_dump
from ..files import numbered
from ..inputs import require_writable
from ..registry import AXIOMS
from ..status import Refusal
from .jdks import scratch_folder
from .progress import progress
from .verdicts import ProofOptions, Verdicts, describe_proof

PLACEHOLDER = "{}"
_PATTERN = re.compile(r"(\*?[\w$.]*\*?)(?:::(\*?[\w$]*\*?|<init>|<clinit>))?")
_PRINTING = re.compile(r"-XX:\+Print\w+$")
_OUR_FLAGS = re.compile(r"-XX:(LogFile=|CompilerDirectivesFile=|-LogVMOutput|\+LogCompilation)")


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
            flags = scratch / "flags"
            flags.write_text("\n".join(f'"{flag}"' for flag in (*recorder.flags, "-XX:-DisplayVMOutput")), "utf-8")
            option = f"-XX:VMOptionsFile={flags}"
            if request.is_harness:
                status = _run([word.replace(PLACEHOLDER, option) for word in command], options.as_json)
            else:
                status = _run([command[0], option, *command[1:]], options.as_json)
        _prove(recorder.recordings, verdicts, request.out)
    counts = verdicts.tally.counts
    ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    jvms = f" in {len(recorder.recordings):,} JVMs" if request.is_harness else ""
    print(f"The program {ending}. C2 compiled {counts['nmethods']:,} nmethods{jvms}.", file=sys.stderr)
    if not counts["nmethods"] and not verdicts.doubts:
        verdicts.doubts.append(_why_nothing(request, status, bool(recorder.recordings)))
    return verdicts, {"java_status": status, "jvms": len(recorder.recordings)}


def _pattern(text: str) -> str:
    match = _PATTERN.fullmatch(text)
    if not match or not match[1] or "**" in text:
        raise Refusal(f"--only {text[:80]!r}: expected a pattern such as 'java.util.*', 'Foo::bar' or '*::hash*'")
    return f"{match[1]}::{match[2] or '*'}"


def _command(request: AuditRequest) -> list[str]:
    arguments = list(request.arguments)
    if flag := next(filter(None, map(_OUR_FLAGS.match, arguments)), None):
        raise Refusal(f"audit needs the JVM's log and directives for itself; leave out -XX:{flag[1].rstrip('=')}")
    for printing in filter(_PRINTING.match, arguments):
        print(f"oopsieve: what {printing} prints goes to audit's log, and is not shown", file=sys.stderr)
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
    return [java, *arguments]


def _run(command: Sequence[str], as_json: bool) -> int:
    """Ctrl-C goes to the program, and what it has compiled by then is proved."""
    handler = signal.signal(signal.SIGINT, lambda *_: None)
    process = subprocess.Popen(command, stdout=2 if as_json else None)
    try:
        while is_alive(process.pid):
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

    with progress(describe) as step:
        for recording in recordings:
            for reason, number in recording.misses.items():
                step(f"For {number:,} nmethods, {reason}.")
                tally.counts["nmethods_without_tables"] += number
            calibration = calibrate(recording, recording.vm)
            if recording.count and calibration.collector not in AXIOMS:
                verdicts.doubts.append(
                    f"the prover does not know this collector: {calibration.collector or 'no barrier shows it'}"
                )
                continue
            with closing(
                prove_dump(recording, calibration, options.poll_budget, options.extras, options.jobs)
            ) as proofs:
                for printed, proof in proofs:
                    findings = verdicts.add(proof, None)
                    if findings:
                        folder.mkdir(parents=True, exist_ok=True)
                        (path := _unused_path(folder, printed.name)).write_bytes(encode_dump(calibration, printed))
                    for finding in findings:
                        finding.files["dump"] = str(path)
                    step("\n".join(describe_proof(proof)) if proof.barriers and not options.as_json else None)


def _unused_path(folder: Path, method: str) -> Path:
    stem = re.sub(r"\W+", "-", method, flags=re.ASCII).strip("-")[-100:]
    return next(path for path in numbered(folder, stem, SUFFIX) if not path.exists())


def _why_nothing(request: AuditRequest, status: int, has_logged: bool) -> str:
    if not has_logged and not status:
        return f"no JVM was started with the option that {PLACEHOLDER} stands for"
    nothing = "C2 printed no code" + " for the methods that --only matches" * bool(request.only)
    if status:
        return f"{nothing}, and the program failed; run it without audit to see the JVM's own messages"
    return f"{nothing}; try -Xbatch or -Xcomp, on JDK 17 or later"
