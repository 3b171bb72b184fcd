"""`oopsieve audit`: runs a Java program as it is, and then proves what C2 compiled for it."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from pathlib import Path

from ...hotspot.protocols.description import JvmDescription
from ..audit.auditor import AuditOptions, Auditor
from ..audit.java_command import AuditRequest
from ..audit.program import RecordedProgram, count_compiled, recorded_program
from ..findings.conclusion import Demands
from ..judging.proving import Proof
from ..report.proofs import describe_facts, describe_proof
from ..system.status import Status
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
    facts = {"java_status": status, "jvms": jvms, "protocols": auditor.protocols}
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
