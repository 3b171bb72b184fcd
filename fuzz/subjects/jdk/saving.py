"""A finding on a real JDK, and its files."""

from __future__ import annotations

import re
from pathlib import Path

from ....hotspot.jdk import Jdk
from ...cases.jvm_case import JvmCase
from ...cases.jvm_text import format_jvm_case
from ...findings.failure import Failure, Oracle
from ...findings.finding import Finding, JvmFacts
from ...system.files import write_whole
from . import triage
from .failures import Symptom, suffix_of
from .reduction import reduce_on_jdk
from .workbench import Workbench


def finding_of(jdk: Jdk, case: JvmCase, symptom: Symptom, path: Path) -> Finding:
    oracle = Oracle.PROVER if symptom.is_refutation else Oracle.JVM
    failure = Failure(symptom.rule, symptom.method or case.program.entry, symptom.detail, oracle, symptom.story)
    facts = JvmFacts(str(jdk.home), str(jdk), case.setup.flags)
    return Finding(failure, case.collector, str(path), case.program.size(), jvm=facts)


def java_name_for(path: Path) -> str:
    return "Test" + "_".join(re.findall("[A-Za-z0-9]+", path.stem.title()))


def save_case(path: Path, case: JvmCase, symptom: Symptom, origin: str) -> dict[str, str]:
    """With the JVM's logs beside it, whose paths are returned."""
    write_whole(path, format_jvm_case(case, f"{symptom.rule}: {symptom.detail}\n{origin}"))
    logs = {name: path.with_suffix(suffix_of(name)) for name in symptom.logs}
    for name, log in logs.items():
        log.write_bytes(symptom.logs[name])
    return {name: str(log) for name, log in logs.items()}


def finish(
    bench: Workbench, case: JvmCase, symptom: Symptom, path: Path, origin: str, switches: tuple[str, ...] = ()
) -> tuple[Finding, JvmCase] | None:
    """Reduces a confirmed failure, and saves it with its standalone file. None if that file does not fail."""
    name = java_name_for(path)
    found = triage.reproducer(bench, name, reduce_on_jdk(bench, case, symptom), symptom)
    if found is None:
        return None
    finding = finding_of(bench.jdk, found.case, found.symptom, path)
    assert finding.jvm
    finding.jvm.failed, finding.jvm.tries = found.failed, found.tries
    finding.jvm.cures = triage.cures_of(bench, found.case, found.symptom, switches)
    evidence = (
        "the prover refutes C2's code"
        if symptom.is_refutation
        else f"its standalone file failed in {found.failed} of {found.tries} JVMs"
    )
    notes = [origin, f"It is {finding.label}: {evidence}."]
    notes.append(f"It passes with {', or '.join(('-Xint', *finding.jvm.cures))}.")
    finding.files = save_case(path, found.case, found.symptom, "\n".join(notes))
    java = path.with_name(f"{name}.java")
    write_whole(java, found.source)
    finding.files["java"] = str(java)
    return finding, found.case
