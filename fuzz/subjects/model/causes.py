"""Decides whether two failures of the model are one bug. Like any oracle, this never looks at the fault that is on.

A cause is what a reduced case shows: its symptoms, the collectors under which it fails, and the optimizations,
operations and events that it needs. One bug can be reached in several ways, so a new finding learns from its repeats
which of these are incidental. A known finding learns nothing more, and takes only failures like those that it has had.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ....model.compiler.options import Optimization
from ....model.ir import program as ir
from ....model.machine.schedule import DEOPTIMIZE, DEOPTIMIZE_CALLERS, INTERPRET, UNLOAD
from ....oracles.reference.evaluation import OverLimit
from ...campaign.causes import Causes, is_frequent_and_new
from ...campaign.operations import operations_in
from ...campaign.records import Entry, Suspicion
from ...campaign.repeats import REPEATS, keeps_next_repeat
from ...cases.case import AnyCase, Case
from ...cases.reader import parse_case
from ...cases.registry import COLLECTORS
from ...findings.cause import Cause
from ...findings.failure import Failure, Oracle
from ...findings.finding import Standing
from ...judging.harness import Harness
from ...judging.replay import replay
from ...reducer.editing import with_replacement
from .symptoms import is_distinctive, most_telling, symptom_of
from .triage import finding_of, recurrence, save_case, triage, with_only

_EVENTS = dict.fromkeys((DEOPTIMIZE, DEOPTIMIZE_CALLERS, INTERPRET), "the interpreter") | {UNLOAD: "unloading"}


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

    def cause_of_finding(self, entry: Entry, case: AnyCase) -> Cause:
        own = case.for_model()
        return cause_of(own, entry.finding.failure) if own else entry.cause

    def explains(self, entry: Entry, suspect: Suspect) -> str | None:
        cause, case, failure = entry.cause, suspect.case, suspect.suspicion.failure
        optimizations = case.options.optimizations
        is_alike = (
            is_frequent_and_new(entry)
            and symptom_of(failure) in cause.traits
            and case.collector in cause.collectors
            and cause.cures <= optimizations
            and _operations_of(case).issuperset(cause.operations or ())
            and _events_of(case).issuperset(filter(None, cause.kind.split(", ")))
        )
        if is_alike and cause.cures and not recurrence(with_only(case, optimizations - cause.cures), failure):
            return f"it has the same symptom, and passes without {', '.join(sorted(cause.cures))}"
        if is_alike and not cause.cures and (not optimizations or recurrence(with_only(case, ()), failure)):
            return "it has the same symptom, and needs no optimization either"
        return None

    def save_repeat(self, suspect: Suspect, note: str) -> None:
        save_case(self.folder / REPEATS, suspect.suspicion, suspect.case, suspect.suspicion.failure, note)

    def reduce(self, suspect: Suspect) -> Reduced:
        case, failure = triage(suspect.case, suspect.suspicion.failure)
        return Reduced(case, failure, cause_of(case, failure))

    def is_same(self, entry: Entry, cause: Cause) -> str | None:
        known = entry.cause
        symptoms = most_telling(cause.traits) & known.traits
        if not symptoms or known.kind != cause.kind or known.collectors.isdisjoint(cause.collectors):
            return None
        needed, used = known.operations or frozenset(), cause.operations or frozenset()
        if entry.finding.standing is Standing.KNOWN:
            agrees = needed <= used and known.cures <= cause.cures <= known.blamed
        else:
            # An optimization may only set the stage for a bug. Distinctive symptoms outweigh that.
            shares_blame = bool(known.cures & cause.cures) or known.cures == cause.cures
            agrees = (needed <= used or used <= needed) and (shares_blame or is_distinctive(symptoms))
        blame = ", ".join(sorted(cause.cures)) or "no optimization"
        return f"it has the same symptom ({'; '.join(sorted(symptoms))}), and needs {blame}" if agrees else None

    def merge(self, entry: Entry, suspect: Suspect, reduced: Reduced, note: str) -> None:
        if keeps_next_repeat(entry.finding):
            save_case(self.folder / REPEATS, suspect.suspicion, reduced.case, reduced.failure, note)
        if entry.finding.standing is Standing.NEW:
            _learn(entry.cause, reduced.cause)

    def new_entry(self, suspect: Suspect, reduced: Reduced) -> Entry:
        path = save_case(self.folder, suspect.suspicion, reduced.case, reduced.failure)
        return Entry(suspect.suspicion.compiler, finding_of(reduced.case, reduced.failure, path), reduced.cause)


def _learn(known: Cause, repeat: Cause) -> None:
    known.collectors |= repeat.collectors
    known.traits |= repeat.traits
    known.blamed |= repeat.blamed
    known.cures &= repeat.cures
    known.operations = (known.operations or frozenset()).intersection(repeat.operations or ())


def cause_of(case: Case, failure: Failure) -> Cause:
    """Works out the cause of a case that has been through triage. Its kind is the rare events that it needs."""
    symptoms = frozenset(map(symptom_of, (failure, *replay(case, oracles={Oracle.PROVER}))))
    collectors = frozenset(name for name in COLLECTORS if name == case.collector or _fails_under(case, name))
    # Scheduling shuffles any code, so the most varied bugs need it by chance.
    blame = case.options.optimizations - {Optimization.SCHEDULING}
    operations = _operations_of(_with_plain_stores(case, failure))
    return Cause(", ".join(sorted(_events_of(case))), collectors, blame, symptoms, operations, blame)


def _with_plain_stores(case: Case, failure: Failure) -> Case:
    """An atomic or a copy may be left in a reduced case only because it is a store. A plain one then fails as well."""
    for statement in case.program.statements():
        if store := _plain_store(statement):
            plainer = replace(case, program=with_replacement(case.program, statement.site, (store,)))
            case = plainer if recurrence(plainer, failure) else case
    return case


def _plain_store(statement: ir.Statement) -> ir.Assign | None:
    if isinstance(statement, ir.Atomic):
        return ir.Assign(statement.site, statement.slot, statement.operands[-1])
    if isinstance(statement, ir.ArrayCopy):
        source, start, target, offset, _ = statement.operands
        if ir.is_array(target.type) and source.type == target.type:
            type_ = ir.element_type(target.type)
            return ir.Assign(statement.site, ir.Element(type_, target, offset), ir.Element(type_, source, start))
    return None


def _fails_under(case: Case, collector: str) -> bool:
    try:
        harness = Harness(case.program, collector, case.fault)
        nmethods = harness.compile(case.options).nmethods
        schedules = replace(case, collector=collector, schedule=None).schedules()
        return any(harness.trace(nmethods, schedule)[0] for schedule in schedules)
    except OverLimit:
        return False


def _events_of(case: Case) -> frozenset[str]:
    return frozenset(_EVENTS[event.action] for event in case.schedule or () if event.action in _EVENTS)


def _operations_of(case: Case) -> frozenset[str]:
    return frozenset[str]().union(*map(operations_in, case.program.statements()))
