"""`oopsieve run`."""

from __future__ import annotations

import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ... import corpus
from ...hotspot.jdk import Jdk
from ..cases.case import CLEAN, Case
from ..cases.jvm_case import JvmCase
from ..findings.judgement import Judgement, as_jvm_case, judge_on_jdk, judge_on_model
from ..findings.tally import Tally
from ..report.junit import TestCase, junit_xml
from ..subjects.jdk.benches import open_jdks, scratch_folder, titles_of
from ..subjects.loading import find_cases, load_case, require_writable
from ..system.files import write_whole
from ..system.status import Refusal, Status
from .summary import conclude

_WIDTH = len("FAIL poll-distance")
Say = Callable[[str], None]


class RunRequest(NamedTuple):
    paths: list[Path]
    homes: Sequence[Path]
    allowed_flags: Container[str]
    ignores_expectations: bool
    max_unknown: float
    junit: Path | None
    as_json: bool


class _Row(NamedTuple):
    path: Path
    test: TestCase
    jdk: Jdk | None = None

    def as_json(self) -> dict[str, Any]:
        judgement = self.test.judgement
        row = {"case": str(self.path), "expect": judgement.expected, "broken": judgement.broken}
        where = {"jdk": str(self.jdk.home), "version": str(self.jdk)} if self.jdk else {}
        skipped = {"skipped": judgement.remark} if judgement.passed is None else {}
        return {**row, **where, "passed": judgement.passed, **skipped}


def run_cases(request: RunRequest) -> Status:
    def say(line: str) -> None:
        if not request.as_json:
            print(line, flush=True)

    if request.junit:
        require_writable(request.junit.parent)
        if request.junit.suffix.lower() != ".xml":
            raise Refusal(f"--junit {request.junit}: expected the name of an .xml file to write")
        request.junit.unlink(missing_ok=True)  # or a refusal would leave old results for CI to publish
    # All are read first, so that a typo in the last is not reported only after a long wait.
    paths = find_cases(request.paths or [Path(corpus.__file__).parent])
    cases = {path: load_case(path, request.allowed_flags) for path in paths}
    if request.ignores_expectations:
        cases = {path: without_expectations(case) for path, case in cases.items()}
    names = {path: str(path) if request.paths else path.name for path in cases}
    rows = list(_on_jdks(cases, names, request.homes, say)) if request.homes else []
    for row in rows:
        if not (row.test.judgement.passed or row.test.judgement.is_doubt or row.test.judgement.broken):
            say(f"  {row.test.name} on {row.test.suite}: {row.test.judgement}")
    if request.homes and any(isinstance(case, Case) for case in cases.values()):
        say("\nIn oopsieve's model, with no JDK:")
    for path, case in cases.items():
        if isinstance(case, Case) or not request.homes:
            rows.append(_Row(path, test := _timed("the model", names[path], partial(judge_on_model, path, case))))
            say(
                f"{ {True: 'ok', False: 'FAIL', None: 'skip'}[test.judgement.passed]:<4}  {test.name}: {test.judgement}"
            )
    return _conclude(rows, request, say)


def _conclude(rows: Sequence[_Row], request: RunRequest, say: Say) -> Status:
    tests, tally = [row.test for row in rows], Tally()
    for test in tests:
        tally.add(test.judgement.tally)
    if request.junit:
        write_whole(request.junit, junit_xml(tests, request.max_unknown))
    passed, failed, skipped = (sum(test.judgement.passed is state for test in tests) for state in (True, False, None))
    say(f"{passed} passed, {failed} failed" + f", {skipped} not judged" * bool(skipped))
    doubts = [f"{test.name} on {test.suite}: {test.judgement.remark}" for test in tests if test.judgement.is_doubt]
    if request.homes and not doubts and all(row.test.judgement.passed is None for row in rows if row.jdk):
        doubts.append("no case applies to the JDKs that were named")
    more = {"cases": [row.as_json() for row in rows]}
    return conclude(tally, request.as_json, request.max_unknown, False, more, bool(failed), doubts)


def without_expectations(case: Case | JvmCase) -> Case | JvmCase:
    return replace(case, expect=None) if isinstance(case, Case) else replace(case, expectations=())


def _timed(suite: str, name: str, judge: Callable[[], Judgement]) -> TestCase:
    start = time.monotonic()
    return TestCase(suite, name, judge(), time.monotonic() - start)


def _on_jdks(
    cases: Mapping[Path, Case | JvmCase], names: Mapping[Path, str], homes: Sequence[Path], say: Say
) -> Iterator[_Row]:
    """Prints a table of cases by JDKs."""
    with scratch_folder() as scratch:
        benches = open_jdks(homes, scratch)
        titles = titles_of([bench.jdk for bench in benches])
        say("".join(f"{title:<{_WIDTH}}  " for title in titles) + "case")
        for path, case in cases.items():
            judges = (partial(judge_on_jdk, bench, path, as_jvm_case(case)) for bench in benches)
            tests = [_timed(title, names[path], judge) for title, judge in zip(titles, judges, strict=True)]
            say("".join(f"{_cell(test.judgement):<{_WIDTH}}  " for test in tests) + names[path])
            yield from (_Row(path, test, bench.jdk) for test, bench in zip(tests, benches, strict=True))


def _cell(judgement: Judgement) -> str:
    if judgement.passed is None:
        return "?" if judgement.is_doubt else "n/a"
    return f"{'ok' if judgement.passed else 'FAIL'} {' '.join(judgement.broken) or CLEAN}"
