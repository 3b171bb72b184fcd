"""`oopsieve run`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import NamedTuple

from ..cases.case import CLEAN
from ..findings.conclusion import Demands
from ..findings.judgement import Judgement
from ..report.junit import clear_junit, junit_xml
from ..subjects.jdk.judge import judges_for
from ..subjects.suite import Suite
from ..system.files import write_whole
from ..system.status import Status
from .summary import print_ending

_WIDTH = len("FAIL poll-distance")
Say = Callable[[str], None]
_MARKS = {True: "ok", False: "FAIL", None: "skip"}


class RunRequest(NamedTuple):
    paths: list[Path]
    homes: Sequence[Path]
    allowed_flags: Container[str]
    ignores_expectations: bool
    demands: Demands
    junit: Path | None
    as_json: bool


def run_cases(request: RunRequest) -> Status:
    def say(line: str) -> None:
        if not request.as_json:
            print(line, flush=True)

    clear_junit(request.junit)
    suite = Suite(request.paths, request.allowed_flags, request.ignores_expectations)
    if request.homes:
        _tabulate_jdks(suite, request.homes, say)
        if suite.paths_for_model():
            say("\nIn oopsieve's model, with no JDK:")
    for result in suite.replay_on_model():
        say(f"{_MARKS[result.judgement.passed]:<4}  {result.name}: {result.judgement}")
    if request.junit:
        write_whole(
            request.junit, junit_xml(suite.results, request.demands.max_unknown, request.demands.require_proved)
        )
    counts = Counter(result.judgement.passed for result in suite.results)
    say(f"{counts[True]} passed, {counts[False]} failed" + (f", {counts[None]} not judged" if counts[None] else ""))
    facts = {"cases": [result.as_json() for result in suite.results]}
    return print_ending(suite.tally(), suite.conclusion(request.demands), request.as_json, facts)


def _tabulate_jdks(suite: Suite, homes: Sequence[Path], say: Say) -> None:
    """Prints a table of cases by JDKs, and under it the reasons that its cells do not show."""
    with judges_for(homes) as judges:
        say("".join(f"{judge.title:<{_WIDTH}}  " for judge in judges) + "case")
        for row in suite.replay_on_jdks(judges):
            say("".join(f"{_cell(result.judgement):<{_WIDTH}}  " for result in row) + row[0].name)
    for result in suite.on_jdks:
        if not (result.judgement.passed or result.judgement.is_doubt or result.judgement.broken):
            say(f"  {result.name} on {result.judge.title}: {result.judgement}")


def _cell(judgement: Judgement) -> str:
    if judgement.passed is None:
        return "?" if judgement.is_doubt else "n/a"
    return f"{'ok' if judgement.passed else 'FAIL'} {' '.join(judgement.broken) or CLEAN}"
