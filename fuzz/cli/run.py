"""`oopsieve run`."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ... import corpus
from ..case import CLEAN, Case
from ..jdk.case import JvmCase
from ..replay import meets_expectation, replay
from ..tally import Finding, Tally
from .inputs import find_cases, load_case
from .run_jdk import JdkTable, run_on_jdks
from .status import Status
from .summary import conclude


def run_cases(
    paths: list[Path],
    homes: Sequence[Path],
    allowed_flags: Container[str],
    ignores_expectations: bool,
    as_json: bool,
    max_unknown: float,
) -> Status:
    # All are read first, so that a typo in the last is not reported only after a long wait.
    cases = {path: load_case(path, allowed_flags) for path in find_cases(paths or [Path(corpus.__file__).parent])}
    if ignores_expectations:
        cases = {path: _without_expectations(case) for path, case in cases.items()}
    names = {path: str(path) if paths else path.name for path in cases}
    tally, rows = Tally(), list[dict[str, Any]]()
    table = run_on_jdks(cases, names, homes, tally, as_json) if homes else JdkTable([], [])
    for path, case in cases.items():
        if isinstance(case, Case):
            rows.append(_run_on_model(path, names[path], case, tally, as_json))
        elif not homes:
            rows.append({"case": str(path), "passed": None, "skipped": "it needs --jdk"})
            print("" if as_json else f"skip  {names[path]}: it needs --jdk\n", end="")
    rows += table.rows
    passed, failed, skipped = (sum(row["passed"] is state for row in rows) for state in (True, False, None))
    if not as_json:
        print(f"{passed} passed, {failed} failed" + f", {skipped} not judged" * bool(skipped))
    return conclude(tally, as_json, max_unknown, False, {"cases": rows}, bool(failed), table.doubts)


def _without_expectations(case: Case | JvmCase) -> Case | JvmCase:
    return replace(case, expect=None) if isinstance(case, Case) else replace(case, expectations=())


def _run_on_model(path: Path, name: str, case: Case, tally: Tally, as_json: bool) -> dict[str, Any]:
    own, expect = Tally(), case.expect
    failures = replay(case, own)
    passed = meets_expectation(case, failures)
    broken = list(dict.fromkeys(failure.rule for failure in failures))
    if passed and failures:
        own = Tally(own.counts)  # the verdicts on an expected bug say nothing against the run
    elif failures:
        own.findings.append(Finding(failures[0], case.collector, str(path), case.program.size()))
    tally.add(own)
    if not as_json:
        outcome = f"breaks {', '.join(broken)}" if broken else CLEAN
        remark = "" if expect is None else ", as expected" if passed else f", but expects {expect}"
        print(f"{'ok  ' if passed else 'FAIL'}  {name}: {outcome}{remark}", flush=True)
    return {"case": str(path), "expect": expect, "broken": broken, "passed": passed}
