"""Decides whether two failures of the model are one bug. Like any oracle, this never looks at the fault that is on.

One bug shows under several collectors, and as several rules. So a cause is what its reduced case does under each
collector, and the optimizations that it needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ....oracles.reference.evaluation import OverLimit
from ....oracles.rules import Rule
from ...campaign.causes import Causes
from ...campaign.records import Entry, Suspicion
from ...cases.case import Case
from ...cases.reader import parse_case
from ...cases.registry import COLLECTORS
from ...findings.cause import Cause
from ...findings.failure import Failure
from ...judging.replay import replay
from .triage import finding_of, recurrence, save_case, triage, with_only

_BAD_OOP = frozenset((Rule.BAD_OOP_ON_STACK, Rule.BAD_OOP_AT_SAFEPOINT, Rule.BAD_OOP_USED))


class Suspect(NamedTuple):
    suspicion: Suspicion
    case: Case

    @staticmethod
    def of(suspicion: Suspicion) -> Suspect:
        case = parse_case(suspicion.case).case.for_model()
        assert case, "only the model's own trials make its suspicions"
        return Suspect(suspicion, case)


class Reduced(NamedTuple):
    case: Case
    failure: Failure
    cause: Cause


class ModelCauses(Causes[Suspect, Reduced]):
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def is_alike(self, cause: Cause, suspect: Suspect) -> bool:
        return (
            suspect.case.collector in cause.collectors
            and suspect.suspicion.failure.rule in _rules_of(cause)
            and cause.cures <= suspect.case.options.optimizations
        )

    def explaining(self, suspect: Suspect, alike: Sequence[Entry]) -> Entry | None:
        return next((entry for entry in alike if _explains(entry.cause, suspect.case, suspect.suspicion.failure)), None)

    def reduce(self, suspect: Suspect) -> Reduced:
        case, failure = triage(suspect.case, suspect.suspicion.failure)
        return Reduced(case, failure, cause_of(case, failure))

    @staticmethod
    def is_same(one: Cause, other: Cause) -> bool:
        nested = one.cures <= other.cures or other.cures <= one.cures
        return nested and not one.collectors.isdisjoint(other.collectors) and bool(_rules_of(one) & other.traits)

    def merge(self, known: Cause, reduced: Reduced) -> None:
        known.collectors |= reduced.cause.collectors
        known.traits |= reduced.cause.traits
        known.cures &= reduced.cause.cures

    def new_entry(self, suspect: Suspect, reduced: Reduced) -> Entry:
        path = save_case(self.folder, suspect.suspicion, reduced.case, reduced.failure)
        return Entry(suspect.suspicion.compiler, finding_of(reduced.case, reduced.failure, path), reduced.cause)


def _explains(cause: Cause, case: Case, failure: Failure) -> bool:
    """The failure must go away without the cause's optimizations. If the cause needs none, the failure must not."""
    optimizations = case.options.optimizations
    if not cause.cures:
        return not optimizations or bool(recurrence(with_only(case, ()), failure))
    return not recurrence(with_only(case, optimizations - cause.cures), failure)


def cause_of(case: Case, failure: Failure) -> Cause:
    """Works out the cause of a case that has been through triage. Its traits are the rules that it breaks."""
    collectors, rules = {case.collector}, {failure.rule}
    for name in COLLECTORS:
        try:
            broken = {other.rule for other in replay(replace(case, collector=name, schedule=None))}
        except OverLimit:
            continue
        if broken:
            collectors.add(name)
        rules |= broken
    return Cause("", frozenset(collectors), frozenset(case.options.optimizations), frozenset(rules))


def _rules_of(cause: Cause) -> frozenset[str]:
    """Which rule a missing barrier breaks depends on what comes next. An optimization may drop either kind."""
    kin = _BAD_OOP | {Rule.MISSED_STORE_BARRIER} if cause.cures else _BAD_OOP
    return cause.traits | kin if cause.traits & kin else cause.traits
