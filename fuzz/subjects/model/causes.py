"""Whether two failures of the model are one bug. Like any oracle, this never looks at the fault that is on.

One bug shows under several collectors, and as several rules. So a cause is what its reduced case does under each
collector, and the optimizations that it needs.
"""

from __future__ import annotations

from dataclasses import replace

from ....oracles.interpreter import OverLimit
from ....oracles.rules import Rule
from ...campaign.records import Cause
from ...cases.case import Case
from ...cases.registry import COLLECTORS
from ...findings.failure import Failure
from ...judging.replay import replay
from .triage import recurrence, with_only

_BAD_OOP = frozenset((Rule.BAD_OOP_ON_STACK, Rule.BAD_OOP_AT_SAFEPOINT, Rule.BAD_OOP_USED))


def cause_of(case: Case, failure: Failure) -> Cause:
    """Of a case that has been through triage. Its traits are the rules that it breaks."""
    collectors, rules = {case.collector}, {failure.rule}
    for name in COLLECTORS:
        try:
            broken = {other.rule for other in replay(replace(case, collector=name, schedule=None))}
        except OverLimit:
            continue
        collectors |= {name} if broken else set()
        rules |= broken
    return Cause("", frozenset(collectors), frozenset(case.options.optimizations), frozenset(rules))


def _rules_of(cause: Cause) -> frozenset[str]:
    """Which rule a missing barrier breaks depends on what comes next. An optimization may drop either kind."""
    kin = _BAD_OOP | {Rule.MISSED_STORE_BARRIER} if cause.cures else _BAD_OOP
    return cause.traits | kin if cause.traits & kin else cause.traits


def may_explain(cause: Cause, case: Case, failure: Failure) -> bool:
    is_alike = case.collector in cause.collectors and failure.rule in _rules_of(cause)
    return is_alike and cause.cures <= case.options.optimizations


def explains(cause: Cause, case: Case, failure: Failure) -> bool:
    """Without the cost of a reduction."""
    optimizations = case.options.optimizations
    if not cause.cures:
        return not optimizations or bool(recurrence(with_only(case, ()), failure))
    return not recurrence(with_only(case, optimizations - cause.cures), failure)


def is_same(one: Cause, other: Cause) -> bool:
    nested = one.cures <= other.cures or other.cures <= one.cures
    return nested and not one.collectors.isdisjoint(other.collectors) and bool(_rules_of(one) & other.traits)


def merge(known: Cause, other: Cause) -> None:
    known.collectors, known.traits = known.collectors | other.collectors, known.traits | other.traits
    known.cures &= other.cures
    known.confirm()
