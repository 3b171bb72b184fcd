"""Proves the C2 code of a reproducer's guilty methods, as a run that fails has it."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp

from .....hotspot.recording.recorder import Recorder
from ....audit.auditor import Auditor
from ....judging.proving import Proof
from .comparison import Comparison
from .reduction import Reduction


def prove_guilty(
    comparison: Comparison, found: Reduction, auditor: Auditor, scratch: Path
) -> tuple[list[Proof], str | None]:
    """Returns the proofs, and the reason if any code went unproved. Code from a run that passed would show nothing."""
    if not found.methods:
        return [], "no guilty method is known"
    if not comparison.program.jdk.is_provable:
        return [], f"JDK {comparison.program.jdk} is too old to prove"
    for _ in range(found.runs):
        with Recorder(Path(mkdtemp(dir=scratch)), found.methods) as recorder:
            outcome = comparison.judge(found.steady_flags, recorder.flags)
        if outcome.is_like(found.failure):
            break
    else:
        return [], "it does not fail while its code is recorded"
    proofs: list[Proof] = []
    for recording in recorder.recordings:
        if recording.jvm:
            with closing(auditor.prove(recording, recording.jvm, None)) as proved:
                proofs += proved
        if recording.trouble or recording.lost:
            return proofs, recording.trouble or f"{recording.lost} nmethods were freed before they could be read"
    return proofs, None if proofs else "C2 installed no code for it"
