"""`oopsieve run` and `oopsieve reduce`, for a Java file."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...hotspot.harness.javac import CompileError
from ...hotspot.jvm.jdk import Jdk
from ..audit.auditor import AuditOptions, Auditor
from ..findings.text import describe_finding
from ..report import reproducers as report
from ..report.proofs import describe_proof
from ..subjects.jdk.reproducers.comparison import Comparison, Kind, Outcome
from ..subjects.jdk.reproducers.program import compile_source, open_jdk
from ..subjects.jdk.reproducers.proving import prove_guilty
from ..subjects.jdk.reproducers.reduction import Reducer
from ..subjects.jdk.reproducers.source import Source, read_source
from ..subjects.jdk.reproducers.table import Limits, Row, Table, comparison_for, open_jdks
from ..system.scratch import scratch_folder
from ..system.status import Refusal, Status
from .progress import progress
from .summary import warn


class ReproducerRequest(NamedTuple):
    homes: Sequence[Path]
    flags: Sequence[str]
    limits: Limits
    as_json: bool

    def say(self, *lines: str) -> None:
        if lines and not self.as_json:
            print(*lines, sep="\n", flush=True)


def run_reproducers(paths: Sequence[Path], request: ReproducerRequest) -> Status:
    sources = [_read(path, request) for path in dict.fromkeys(paths)]
    tables, every_row = [], list[Row]()
    with scratch_folder() as scratch:
        jdks = open_jdks(request.homes, scratch)
        for source in sources:
            table = Table(source, jdks, request.limits, scratch)
            for invocation in source.invocations:
                request.say(report.describe_invocation(source, invocation))
                rows = []
                for row in table.rows(invocation):
                    request.say(report.describe_row(row, jdks))
                    rows.append(row)
                request.say(*report.describe_first_failure(source, rows, request.flags), "")
                tables.append(report.table_as_json(source, invocation, rows))
                every_row += rows
    if request.as_json:
        print(json.dumps({"reproducers": tables}, indent=2))
    doubts = [row for row in every_row if row.outcome.kind is Kind.UNKNOWN]
    for jdk, outcome in doubts:
        warn(f"no verdict: on {jdk}: {outcome.detail}")
    if any(row.outcome.fails for row in every_row):
        return Status.FOUND
    if not doubts:
        request.say("Nothing found.")
    return Status.NO_VERDICT if doubts else Status.NOTHING_FOUND


def reduce_reproducer(path: Path, request: ReproducerRequest, seconds: float) -> Status:
    source = _read(path, request)
    auditor = Auditor(AuditOptions(poll_budget=None, barriers=False, smt=None, jobs=1, keeps_rows=False))
    with scratch_folder() as scratch:
        jdk = open_jdk(request.homes[0], scratch)
        comparison, failure = _first_failure(source, jdk, request.limits, scratch)
        program = comparison.program
        request.say(f"{report.describe_invocation(source, program.invocation)}, on {jdk}")
        reducer = Reducer(comparison, failure, time.monotonic() + seconds)
        with progress(lambda elapsed: f"{elapsed:4.0f}s  {reducer.step}") as tick:
            found = reducer.reduce(lambda: tick(None))
        request.say(*report.describe_reduction(found, program.invocation))
        proofs, gap = prove_guilty(comparison, found, auditor, scratch)
    findings = auditor.tally.findings
    request.say(*(line for proof in proofs for line in describe_proof(proof)))
    request.say(*(f"\n{describe_finding(finding)}" for finding in findings))
    if gap:
        request.say(f"Not proved: {gap}.")
    elif proofs and not findings:
        request.say("No rule is refuted, so the rules for barriers and polls do not explain this failure.")
    if request.as_json:
        proved = {"methods": [proof.as_json() for proof in proofs], "not_proved": gap}
        facts = report.reduction_as_json(source, program.invocation, jdk, found) | proved
        print(json.dumps(facts | {"findings": [finding.as_json() for finding in findings]}, indent=2))
    if found.unfinished:
        warn(f"no verdict: the time ran out while {found.unfinished}; allow more with --time")
    return Status.NO_VERDICT if found.unfinished else Status.NOTHING_FOUND


def _read(path: Path, request: ReproducerRequest) -> Source:
    if not request.homes:
        raise Refusal(f"{path}: a Java file needs a JDK to run on; name one with --jdk")
    return read_source(path, request.flags)


def _first_failure(source: Source, jdk: Jdk, limits: Limits, scratch: Path) -> tuple[Comparison, Outcome]:
    """Takes the first of the header's runs that fails."""
    try:
        classes = compile_source(source, jdk, scratch)
    except CompileError as error:
        raise Refusal(str(error)) from None
    doubt = None
    for invocation in source.invocations:
        comparison = comparison_for(jdk, classes, invocation, limits)
        outcome = comparison.first_failure(invocation.flags, limits.tries)
        if outcome.fails:
            return comparison, outcome
        doubt = outcome.detail if outcome.kind is Kind.UNKNOWN else doubt
    reason = doubt or f"it passed {limits.tries} of {limits.tries} runs, so there is nothing to reduce"
    raise Refusal(f"{source.path}: on {jdk}: {reason}", Status.NO_VERDICT)
