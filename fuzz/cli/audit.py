"""`oopsieve audit`: proves what C2 compiles for a Java program, or for all of a module or a jar."""

from __future__ import annotations

import sys
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ...hotspot.protocols.description import JvmDescription
from ..audit.auditor import AuditOptions, Auditor
from ..audit.java_command import AuditRequest
from ..audit.program import RecordedProgram, count_compiled, recorded_program
from ..audit.whole import WholeRequest, compiled_whole
from ..findings.conclusion import Demands
from ..judging.proving import Proof
from ..report.proofs import describe_compilation, describe_facts, describe_proof
from ..system.status import Status
from ..system.workers import cpu_seconds
from .progress import progress
from .summary import print_ending, warn

_STANDARD_ERROR = 2


def audit_program(request: AuditRequest, out: Path, options: AuditOptions, demands: Demands, as_json: bool) -> Status:
    """Standard output belongs to the JSON if there is any, and otherwise to the program."""
    auditor = Auditor(options, refuted_folder=out)
    with recorded_program(request, _STANDARD_ERROR if as_json else None, warn) as program:
        _prove_with_progress(program, auditor, lists_barriers=options.barriers and not as_json)
    status, jvms = program.status, len(program.recordings)
    ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
    where = f" in {jvms:,} JVMs" if request.is_harness else ""
    print(f"The program {ending}. C2 compiled {count_compiled(auditor.tally):,} nmethods{where}.", file=sys.stderr)
    return _print_report(program, auditor, demands, as_json, {})


def audit_whole(
    request: AuditRequest, whole: WholeRequest, out: Path, options: AuditOptions, demands: Demands, as_json: bool
) -> Status:
    auditor, compiled = Auditor(options, refuted_folder=out), ""

    with ExitStack() as stack:
        with progress(lambda seconds: f"{seconds:4.0f}s  {compiled}") as step:

            def show(count: int, methods: int | None) -> None:
                nonlocal compiled
                compiled = "loading classes" if methods is None else f"{count:,} of {methods:,} methods compiled"
                step(None)

            program, compilation = stack.enter_context(compiled_whole(request, whole, warn, show))
        before = cpu_seconds()
        _prove_with_progress(program, auditor, lists_barriers=options.barriers and not as_json)
    proving = cpu_seconds() - before
    print(*describe_compilation(compilation, count_compiled(auditor.tally), proving), sep="\n", file=sys.stderr)
    facts = {"compilation": asdict(compilation), "proof_seconds": round(proving, 2)}
    return _print_report(program, auditor, demands, as_json, facts)


def _print_report(
    program: RecordedProgram, auditor: Auditor, demands: Demands, as_json: bool, more: dict[str, Any]
) -> Status:
    facts = {"java_status": program.status, "jvms": len(program.recordings), "protocols": auditor.protocols, **more}
    with redirect_stdout(sys.stdout if as_json else sys.stderr):
        return print_ending(auditor.tally, auditor.conclusion(demands), as_json, facts, auditor.rows())


def _prove_with_progress(program: RecordedProgram, auditor: Auditor, lists_barriers: bool) -> None:
    tally, total = auditor.tally, sum(recording.count for recording in program.recordings)

    def describe(seconds: float) -> str:
        return f"{seconds:4.0f}s  {tally.counts['nmethods']:,} of {total:,} nmethods, {len(tally.findings)} refutations"

    with progress(describe) as step:

        def show_jvm(jvm: JvmDescription) -> None:
            step("\n".join(describe_facts(jvm)) if lists_barriers else None)

        def show_proof(proof: Proof) -> None:
            step("\n".join(describe_proof(proof)) if lists_barriers and proof.barriers else None)

        program.prove(auditor, show_jvm, show_proof)
