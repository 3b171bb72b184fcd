"""`oopsieve run`."""

from __future__ import annotations

from pathlib import Path

from ... import corpus
from ..case import CLEAN
from ..replay import meets_expectation, replay
from ..tally import Finding, Tally
from .inputs import find_cases, load_case
from .status import Status
from .summary import conclude


def run_cases(paths: list[Path], as_json: bool, max_unknown: float) -> Status:
    # All are read first, so that a typo in the last is not reported only after a long wait.
    cases = {path: load_case(path) for path in find_cases(paths or [Path(corpus.__file__).parent])}
    tally, rows = Tally(), []
    for path, case in cases.items():
        own = Tally()
        failures = replay(case, own)
        passed = meets_expectation(case, failures)
        broken = list(dict.fromkeys(failure.rule for failure in failures))
        if passed and failures:
            own = Tally(own.counts)  # the verdicts on an expected bug say nothing against the run
        elif failures:
            own.findings.append(Finding(failures[0], case.collector, str(path), case.program.size()))
        tally.add(own)
        rows.append({"case": str(path), "expect": case.expect, "broken": broken, "passed": passed})
        if not as_json:
            outcome = f"breaks {', '.join(broken)}" if broken else CLEAN
            remark = "" if case.expect is None else ", as expected" if passed else f", but expects {case.expect}"
            print(f"{'ok  ' if passed else 'FAIL'}  {path if paths else path.name}: {outcome}{remark}", flush=True)
    failed = sum(not row["passed"] for row in rows)
    if not as_json:
        print(f"{len(rows) - failed} passed, {failed} failed")
    return conclude(tally, as_json, max_unknown, False, {"cases": rows}, unmet=bool(failed))
