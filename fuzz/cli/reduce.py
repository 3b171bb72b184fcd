"""`oopsieve reduce`."""

from __future__ import annotations

import json
from collections.abc import Container
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ...hotspot.process import JdkError
from ...oracles.interpreter import OverLimit
from ..cases.case import Case
from ..cases.jvm_case import JvmCase
from ..cases.writer import format_case
from ..findings.finding import Finding
from ..findings.judgement import as_jvm_case
from ..findings.text import describe_finding
from ..judging.replay import replay
from ..subjects.jdk.attempts import symptoms
from ..subjects.jdk.benches import bench_for_case
from ..subjects.jdk.saving import finish, java_name_for
from ..subjects.jdk.triage import failure_when_interpreted
from ..subjects.loading import load_case, require_writable
from ..subjects.model.triage import finding_of, triage
from ..system.files import write_whole
from ..system.status import Refusal, Status


def reduce_file(path: Path, out: Path | None, home: Path | None, allowed_flags: Container[str], as_json: bool) -> None:
    case = load_case(path, allowed_flags)
    target = out or path.with_suffix(".reduced.case")
    for file in [target, target.with_name(f"{java_name_for(target)}.java")][: 2 if home else 1]:
        if file.exists():
            raise Refusal(f"{file} exists already; remove it, or name another file with --out")
    require_writable(target.parent)
    if home:
        finding = _reduce_on_jdk(path, as_jvm_case(case), target, home)
    elif isinstance(case, Case):
        finding = _reduce_on_model(path, case, target)
    else:
        raise Refusal(f"{path} is a case for real JDKs; name one on which it fails with --jdk")
    if as_json:
        print(json.dumps({"statements_before": case.program.size(), "findings": [finding.as_json()]}, indent=2))
    else:
        print(f"Reduced from {case.program.size()} statements to {finding.statements}.\n\n{describe_finding(finding)}")


def _reduce_on_model(path: Path, case: Case, target: Path) -> Finding:
    failures = replay(case)
    if not failures:
        raise Refusal(f"{path} breaks no rule, so there is nothing to reduce", Status.NO_VERDICT)
    reduced, failure = triage(case, next((f for f in failures if f.rule == case.expect), failures[0]))
    write_whole(target, format_case(reduced, f"{failure.rule}: {failure.detail}"))
    return finding_of(reduced, failure, target)


def _reduce_on_jdk(path: Path, case: JvmCase, target: Path, home: Path) -> Finding:
    with bench_for_case(home, case, path) as bench:
        try:
            symptom = next(filter(None, islice(symptoms(bench, case), case.attempts)), None)
        except (JdkError, OverLimit) as refusal:
            raise Refusal(f"--jdk {home} cannot run {path}: {refusal}") from None
        if symptom and symptom.is_mishap:
            raise Refusal(f"{path}: {symptom.detail}", Status.NO_VERDICT)
        if symptom is None:
            raise Refusal(f"{path} breaks no rule on JDK {bench.jdk}, so there is nothing to reduce", Status.NO_VERDICT)
        if failure_when_interpreted(bench, case):
            raise Refusal(f"{path} fails with -Xint too, so C2 is not to blame", Status.NO_VERDICT)
        # What is known of other versions may not hold for a smaller program.
        finished = finish(bench, replace(case, expectations=()), symptom, target, f"Reduced on JDK {bench.jdk}.")
    if finished is None:
        raise Refusal(f"{path} did not fail again as a standalone file", Status.NO_VERDICT)
    return finished[0]
