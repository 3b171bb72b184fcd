"""`oopsieve run --jdk`: a table of cases by JDKs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, NamedTuple

from ...hotspot.javac import CompileError
from ...oracles.interpreter import OverLimit
from ..case import CLEAN, Case
from ..jdk.case import JvmCase, Setup
from ..jdk.finding import finding_of
from ..jdk.replay import Attempt, attempts, obstacle
from ..jdk.symptom import suffix_of
from ..jdk.triage import failure_when_interpreted
from ..jdk.workbench import FlagsRefused, Workbench
from ..tally import Tally
from .jdks import open_jdks, scratch_folder, titles_of

_WIDTH = len("FAIL poll-distance")


class JdkTable(NamedTuple):
    rows: list[dict[str, Any]]
    doubts: list[str]


class _Cell(NamedTuple):
    passed: bool | None  # None if there is no verdict
    broken: str | None = None
    remark: str | None = None
    is_doubt: bool = False

    def __str__(self) -> str:
        if self.passed is None:
            return "?" if self.is_doubt else "n/a"
        return f"{'ok' if self.passed else 'FAIL'} {self.broken or CLEAN}"


def as_jvm_case(case: Case | JvmCase) -> JvmCase:
    """Of a case of the model, only the program and the collector mean anything to HotSpot."""
    return case if isinstance(case, JvmCase) else JvmCase(case.program, Setup(case.collector))


def run_on_jdks(
    cases: Mapping[Path, Case | JvmCase],
    names: Mapping[Path, str],
    homes: Sequence[Path],
    tally: Tally,
    as_json: bool,
) -> JdkTable:
    table, remarks = JdkTable([], []), list[str]()

    def print_row(cells: Sequence[object], name: str) -> None:
        print("" if as_json else "".join(f"{cell!s:<{_WIDTH}}  " for cell in cells) + f"{name}\n", end="", flush=True)

    with scratch_folder() as scratch:
        benches = open_jdks(homes, scratch)
        titles = titles_of([bench.jdk for bench in benches])
        print_row(titles, "case")
        for path, case in zip(cases, map(as_jvm_case, cases.values()), strict=True):
            cells = [_judge(bench, path, case, tally) for bench in benches]
            print_row(cells, names[path])
            for bench, title, cell in zip(benches, titles, cells, strict=True):
                row: dict[str, Any] = {
                    "case": str(path),
                    "jdk": str(bench.jdk.home),
                    "version": str(bench.jdk),
                    "passed": cell.passed,
                }
                row |= {"expect": _expected(bench, case), "broken": [cell.broken] if cell.broken else []}
                table.rows.append(row | ({"skipped": cell.remark} if cell.passed is None else {}))
                if cell.remark:
                    (table.doubts if cell.is_doubt else remarks).append(f"{names[path]} on {title}: {cell.remark}")
    print("" if as_json else "".join(f"  {remark}\n" for remark in remarks), end="")
    return table


def _expected(bench: Workbench, case: JvmCase) -> str | None:
    return next((e.outcome for e in case.expectations if e.covers(bench.jdk.version)), None)


def _no_verdict(why: str) -> _Cell:
    return _Cell(None, remark=why, is_doubt=True)


def _judge(bench: Workbench, path: Path, case: JvmCase, tally: Tally) -> _Cell:
    expected = _expected(bench, case)
    if case.expectations and expected is None:
        return _Cell(None, remark="its expectations do not cover this version")
    if reason := obstacle(bench.jdk, case.setup):
        return _Cell(None, remark=reason)
    try:
        symptom, shortfall, done = _decisive_attempt(bench, case)
    except (CompileError, OverLimit) as refusal:
        is_ours = isinstance(refusal, CompileError) and not refusal.is_size_limit
        return _no_verdict(f"{'oopsieve wrote bad Java' if is_ours else 'it is too large to run as Java'}: {refusal}")
    except FlagsRefused as refusal:
        return _no_verdict(f"the JVM refuses its flags: {refusal}")
    tally.add(done)
    tally.counts["programs"] += 1
    if symptom is None:
        is_met = expected in (None, CLEAN)
        return (
            _no_verdict(shortfall) if shortfall else _Cell(is_met, remark=None if is_met else f"it expects {expected}")
        )
    if symptom.is_mishap:
        return _no_verdict(symptom.detail)
    if interpreted := failure_when_interpreted(bench, case):
        return _no_verdict(f"it fails with -Xint too, so C2 is not to blame: {interpreted.detail}")
    if symptom.rule != expected:
        finding = finding_of(bench.jdk, case, symptom, path)
        finding.files = {name: _kept(name, log) for name, log in symptom.logs.items()}
        tally.findings.append(finding)
    return _Cell(symptom.rule == expected, symptom.rule)


def _decisive_attempt(bench: Workbench, case: JvmCase) -> Attempt:
    """The first that fails, or else the last. A busy machine can fake a wait, so that has to happen twice."""
    tries = attempts(bench, case)
    for attempt in islice(tries, case.attempts):
        if attempt.symptom:
            return next(tries) if attempt.symptom.rests_on_time else attempt
    return attempt


def _kept(name: str, log: bytes) -> str:
    with NamedTemporaryFile(prefix="oopsieve-", suffix=suffix_of(name), delete=False) as file:
        file.write(log)
    return file.name
