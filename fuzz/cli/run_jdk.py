"""`oopsieve run --jdk`: a table of cases by JDKs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ...hotspot.javac import CompileError
from ...oracles.interpreter import OverLimit
from ..case import CLEAN, Case
from ..jdk.case import JvmCase, Setup
from ..jdk.finding import finding_of
from ..jdk.replay import attempts, obstacle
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
    ignores_expectations: bool,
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
            case = replace(case, expectations=()) if ignores_expectations else case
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


def _judge(bench: Workbench, path: Path, case: JvmCase, tally: Tally) -> _Cell:
    expected, counts = _expected(bench, case), Counter[str]()
    if case.expectations and expected is None:
        return _Cell(None, remark="its expectations do not cover this version")
    if reason := obstacle(bench.jdk, case.setup):
        return _Cell(None, remark=reason)
    try:
        symptom = next(filter(None, islice(attempts(bench, case, counts=counts), case.attempts)), None)
    except (CompileError, OverLimit) as limit:
        return _Cell(None, remark=f"it is too large to run as Java: {limit}", is_doubt=True)
    except FlagsRefused as refusal:
        return _Cell(None, remark=f"the JVM refuses its flags: {refusal}", is_doubt=True)
    has_run, polls_off = counts.pop("attempts_as_c2", 0), counts.pop("polls_off", 0)
    tally.counts.update(counts, programs=1)
    if symptom is None:
        if polls_off or not has_run:
            why = "its flags turn off the polls in counted loops" if polls_off else "it never ran as C2 code"
            return _Cell(None, remark=why, is_doubt=True)
        return _Cell(expected in (None, CLEAN), remark=None if expected in (None, CLEAN) else f"it expects {expected}")
    if interpreted := failure_when_interpreted(bench, case):
        return _Cell(
            None, remark=f"it fails with -Xint too, so C2 is not to blame: {interpreted.detail}", is_doubt=True
        )
    if symptom.rule != expected:
        tally.findings.append(finding_of(bench.jdk, case, symptom, path))
    tally.counts["nmethods"] = max(1, tally.counts["nmethods"])  # a crash of C2 itself leaves none
    return _Cell(symptom.rule == expected, symptom.rule)
