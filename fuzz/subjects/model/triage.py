"""Reduces a failure of the model, and finds the optimizations that are to blame."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from ....oracles.reference.evaluation import OverLimit
from ...campaign.records import Suspicion
from ...cases.case import Case
from ...cases.writer import format_case
from ...findings.failure import Failure, Oracle
from ...findings.finding import Finding
from ...judging.replay import replay
from ...reducer.search import reduce
from ...system.files import write_new
from .oop_trail import trail_of

_MOST_FOR_ALL_SUBSETS = 6


def with_only(case: Case, optimizations: Iterable[str]) -> Case:
    return replace(case, options=replace(case.options, optimizations=frozenset(optimizations)))


def recurrence(case: Case, failure: Failure) -> Failure | None:
    """Returns the failure of this case in which the same oracle names the same rule, if there is one."""
    try:
        found = replay(case, oracles={failure.oracle}, proved_rules={failure.rule})
    except OverLimit:
        return None
    return next((other for other in found if other.rule is failure.rule), None)


def blamed(case: Case, failure: Failure) -> tuple[Case, Failure]:
    """Keeps the fewest optimizations under which the case fails. One can hide a bug, so subsets are tried too."""
    for optimization in sorted(case.options.optimizations):
        fewer = with_only(case, case.options.optimizations - {optimization})
        if again := recurrence(fewer, failure):
            case, failure = fewer, again
    needed = sorted(case.options.optimizations)
    for size in range(len(needed) if len(needed) <= _MOST_FOR_ALL_SUBSETS else 2):
        for subset in combinations(needed, size):
            if again := recurrence(fewer := with_only(case, subset), failure):
                return fewer, again
    return case, failure


def triage(case: Case, failure: Failure) -> tuple[Case, Failure]:
    """Returns the case and its failure again, reduced, with only the optimizations that are to blame."""
    case, failure = blamed(*reduce(case, failure))
    return case, replace(failure, story=trail_of(case)) if failure.oracle is Oracle.EMULATOR else failure


def finding_of(case: Case, failure: Failure, path: Path) -> Finding:
    """Makes the finding of a case that has been through triage."""
    blame = tuple(sorted(case.options.optimizations))
    return Finding(failure, case.collector, str(path), case.program.size(), blame=blame)


def save_case(folder: Path, suspicion: Suspicion, case: Case, failure: Failure, note: str = "") -> Path:
    stem = "-".join(filter(None, (case.collector, failure.rule, str(suspicion.seed), suspicion.number, case.fault)))
    comment = f"{failure.rule}: {failure.detail}\nFound by the {failure.oracle} in {suspicion.source}.\n{note}"
    return write_new(folder, stem, ".case", format_case(case, comment))
