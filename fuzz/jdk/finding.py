"""A finding on a real JDK, and its files."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...hotspot.jdk import Jdk
from ..failure import Failure, Oracle
from ..tally import Finding
from . import triage
from .case import JvmCase
from .case_text import format_jvm_case
from .reduction import reduce_on_jdk
from .symptom import Symptom, suffix_of
from .workbench import Workbench


@dataclass(slots=True, kw_only=True)
class JvmFinding(Finding):
    jdk: Jdk
    flags: tuple[str, ...]
    cures: tuple[str, ...] = ()
    failed: int = 0  # of the `tries` of its standalone file
    tries: int = 0

    @property
    def label(self) -> str | None:
        if self.failure.oracle is Oracle.PROVER:
            return "not seen at run time"
        return None if not self.tries else "deterministic" if self.failed == self.tries else "flaky"

    def as_json(self) -> dict[str, Any]:
        facts = {"jdk": str(self.jdk.home), "version": str(self.jdk), "flags": self.flags, "passes_with": self.cures}
        return Finding.as_json(self) | facts | {"reproducibility": self.label}


def finding_of(jdk: Jdk, case: JvmCase, symptom: Symptom, path: Path) -> JvmFinding:
    oracle = Oracle.PROVER if symptom.is_refutation else Oracle.JVM
    failure = Failure(symptom.rule, symptom.method or case.program.entry, symptom.detail, oracle, symptom.story)
    return JvmFinding(failure, case.collector, str(path), case.program.size(), jdk=jdk, flags=case.setup.flags)


def java_name_for(path: Path) -> str:
    return "Test" + "_".join(re.findall("[A-Za-z0-9]+", path.stem.title()))


def save_case(path: Path, case: JvmCase, symptom: Symptom, origin: str) -> dict[str, str]:
    """With the JVM's logs beside it, whose paths are returned."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(format_jvm_case(case, f"{symptom.rule}: {symptom.detail}\n{origin}"), encoding="utf-8")
    draft.replace(path)
    logs = {name: path.with_suffix(suffix_of(name)) for name in symptom.logs}
    for name, log in logs.items():
        log.write_bytes(symptom.logs[name])
    return {name: str(log) for name, log in logs.items()}


def finish(
    bench: Workbench, case: JvmCase, symptom: Symptom, path: Path, origin: str, switches: tuple[str, ...] = ()
) -> tuple[JvmFinding, JvmCase] | None:
    """Reduces a confirmed failure, and saves it with its standalone file. None if that file does not fail."""
    name = java_name_for(path)
    found = triage.reproducer(bench, name, reduce_on_jdk(bench, case, symptom), symptom)
    if found is None:
        return None
    finding = finding_of(bench.jdk, found.case, found.symptom, path)
    finding.failed, finding.tries = found.failed, found.tries
    finding.cures = triage.cures_of(bench, found.case, found.symptom, switches)
    evidence = (
        "the prover refutes C2's code"
        if symptom.is_refutation
        else f"its standalone file failed in {found.failed} of {found.tries} JVMs"
    )
    notes = [origin, f"It is {finding.label}: {evidence}."]
    notes.append(f"It passes with {', or '.join(('-Xint', *finding.cures))}.")
    finding.files = save_case(path, found.case, found.symptom, "\n".join(notes))
    java = path.with_name(f"{name}.java")
    java.write_text(found.source, encoding="utf-8")
    finding.files["java"] = str(java)
    return finding, found.case
