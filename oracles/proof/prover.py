"""Proves the rules of one nmethod, for all paths and all schedules.

The code is cut at its joins, and each segment is executed symbolically from an invariant. That
yields *obligations*, such as "this base is good", and a state on each edge out. The invariants
are only guesses. What makes a proof is checked here:

1. the state at the entry satisfies the entry's invariant;
2. the state on every edge satisfies the invariant of its target;
3. every obligation follows from its path condition.

By induction over the edges taken, no obligation then fails in any execution, however long its
loops run. A value's kind (oop, derived pointer, junk) follows it through the instruction table;
what is true of its bits, and of the collector's state, is left to Z3. A failed obligation is
not yet a refutation: that takes a satisfiable path from the entry. docs/proofs.md lists the
assumptions.
"""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from ...model.nmethod import NMethod
from ...model.nmethod.flow import Flow
from ..rules import Rule
from . import terms as t
from .axioms import Axioms, SlotMemory
from .barrier_sites import Site, barrier_sites
from .executor import Executor
from .hidden_code import check_hidden_code
from .induction import match
from .invariants import Proposal, propose
from .loop_bounds import LoopBounds
from .path import Obligation
from .poll_distance import judge_poll_distance
from .protocols.g1 import NOT_MARKED
from .protocols.satb import NOT_LOGGED
from .refutation import MAX_EFFORT, Edges, PathSearch, W
from .skipped_trips import Strides
from .solver import WORK, Model, SolverLimit, entails, find_model
from .state import Kind, State
from .stories import refuted
from .vacuity import is_vacuous
from .verdict import Result, Verdict

MAX_INSTRUCTIONS = 30_000
_DEBT_SEGMENTS = 96
_MAX_SUSPECTS = 12  # per rule
_EFFORT_OF_FIRST = 3 * MAX_EFFORT
_MAX_WAYPOINTS = 4  # per suspect
_VOTED = "only the code itself vouches for its offsets and tables, as it comes without its JVM"
_TOO_WEAK = "an invariant is too weak"
_UNFENCED = "the card of an object made here is read with no fence, which races with refinement"
_READ_EARLIER = "a store logs what its slot held before a safepoint, which misses a racing store (JDK-8242115)"


def prove(
    nmethod: NMethod,
    axioms_of: type[Axioms],
    wanted: Container[Rule] = frozenset(Rule),
    sites: list[Site] | None = None,
) -> dict[Rule, Result]:
    """Rules that do not apply to the nmethod's collector are left out. Its barriers are listed in `sites`, if given."""
    results = _prove_from_entry(nmethod, axioms_of, wanted, sites)
    for entry in nmethod.other_entries:
        entered = replace(nmethod, entry=entry.pc, signature=entry.signature, entry_guard=entry.guard)
        others = _prove_from_entry(entered, axioms_of, wanted, None)
        results = {rule: max(result, others[rule], key=Result.severity) for rule, result in results.items()}
    if nmethod.has_voted_facts:
        results = {rule: result.at_most_checked(_VOTED) for rule, result in results.items()}
    return results


def _prove_from_entry(
    nmethod: NMethod, axioms_of: type[Axioms], wanted: Container[Rule], sites: list[Site] | None
) -> dict[Rule, Result]:
    with t.term_scope():
        executor = Executor(Flow(nmethod), axioms_of(nmethod))
        rules = [rule for rule in executor.axioms.rules if rule in wanted]
        reason = nmethod.not_understood or f"more than {MAX_INSTRUCTIONS:,} instructions"
        try:
            if len(executor.flow.instructions) <= MAX_INSTRUCTIONS and not nmethod.not_understood:
                attempt = _best_attempt(executor, rules)
                if sites is not None:
                    sites += barrier_sites(executor, attempt.proposal)
                return attempt.results()
        except SolverLimit:
            reason = "the solver reached its limit"
        return dict.fromkeys(rules, Result(Verdict.UNKNOWN, reason))


def _best_attempt(executor: Executor, rules: list[Rule]) -> _Attempt:
    """C2 optimizes barriers that it expands early in ways that are right only if no other thread interferes."""
    axioms, attempt = executor.axioms, _Attempt(executor, rules)
    while axioms.by_c2 and axioms.slot_memory < SlotMemory.ALWAYS and (failed := attempt.first_failed(NOT_LOGGED)):
        axioms.slot_memory = SlotMemory(axioms.slot_memory + 1)
        caveat = Result(Verdict.CHECKED, _READ_EARLIER, failed.pc) if axioms.slot_memory is SlotMemory.ALWAYS else None
        attempt = _Attempt(executor, rules, caveat)
    if axioms.by_c2 and axioms.allocations and (failed := attempt.first_failed(NOT_MARKED)):
        axioms.excuses_fences = True
        attempt = _Attempt(executor, rules, Result(Verdict.CHECKED, _UNFENCED, failed.pc))
    return attempt


class _Attempt:
    def __init__(self, executor: Executor, rules: list[Rule], caveat: Result | None = None) -> None:
        """With a caveat, that is the best verdict on store barriers."""
        self.executor, self.rules, self.caveat = executor, rules, caveat
        self.entry, at_entry = executor.entry_state(exact=False)
        WORK.purpose = "whether an invariant may keep a fact"
        self.proposal = propose(executor, self.entry)
        findings = {pc: segment.findings for pc, (_, segment) in self.proposal.items()}
        self.unchecked = at_entry.unchecked.union(*(found.unchecked for found in findings.values()))
        obligations = ((pc, obligation) for pc, found in findings.items() for obligation in found.obligations)
        self.failed = [(pc, owed) for pc, owed in obligations if owed.rule in rules and not self._is_met(owed)]

    def _is_met(self, obligation: Obligation) -> bool:
        if WORK.queries is not None:
            WORK.purpose = (
                f"{obligation.rule}: whether at {self.executor.nmethod.describe(obligation.pc)} {obligation.what}"
            )
        try:
            return entails(obligation.assumptions, obligation.goal, thorough=True)
        except SolverLimit:
            return False

    def first_failed(self, what: str) -> Obligation | None:
        return next((obligation for _, obligation in self.failed if obligation.what == what), None)

    def _flaw(self) -> str | None:
        """Why obligations that are all met would still prove nothing."""
        axioms, proposal = self.executor.axioms, self.proposal
        WORK.purpose = "whether an edge meets its invariant"
        edges = [(self.executor.nmethod.entry, self.entry)]
        edges += [(exit_.edge.target, exit_.state) for _, segment in proposal.values() for exit_ in segment.exits]
        if not all(pc in proposal and match(axioms, state, proposal[pc][0]).holds for pc, state in edges):
            return "no inductive invariant was found"
        WORK.purpose = "whether the assumptions can hold"
        return "its assumptions cannot hold" if is_vacuous(axioms, proposal) else None

    def results(self) -> dict[Rule, Result]:
        flaw, results = self._flaw(), {}
        has_hidden_code, hidden_doubt = check_hidden_code(self.executor)
        # One fault often casts doubt on every rule. Its doubts are searched only if nothing else has failed.
        suspects = [pair for pair in self.failed if not pair[1].doubt]
        suspects = suspects or [pair for pair in self.failed if pair[1].can_be_refuted]
        for rule in self.rules:
            WORK.purpose = f"{rule}: a loop's bound, or a path that breaks the rule"
            first = next((obligation for _, obligation in self.failed if obligation.rule is rule), None)
            if first:
                found = _refute(self.executor, self.proposal, [pair for pair in suspects if pair[1].rule is rule])
                result = found or Result(Verdict.UNKNOWN, first.doubt or _TOO_WEAK, first.pc)
            else:
                result = Result(Verdict.UNKNOWN, flaw) if flaw else self._holding(rule)
            # A hidden edge may also lead to code that is known, in a state that is not. It would hardly close a loop.
            is_partial = has_hidden_code or not (self.executor.nmethod.tables_complete or rule is Rule.POLL_DISTANCE)
            if is_partial and result.verdict in (Verdict.PROVED, Verdict.CHECKED):
                result = hidden_doubt or result._replace(verdict=Verdict.CHECKED)
            results[rule] = result
        return results

    def _holding(self, rule: Rule) -> Result:
        if rule is Rule.POLL_DISTANCE:
            return judge_poll_distance(self.executor, self.proposal)
        if self.caveat and rule is Rule.MISSED_STORE_BARRIER:
            return self.caveat
        return Result(Verdict.CHECKED if rule in self.unchecked else Verdict.PROVED)


def _refute(executor: Executor, proposal: Proposal, failed: list[tuple[int, Obligation]]) -> Result | None:
    def breaks(start: int, suspect: Obligation, state: State, from_entry: bool) -> tuple[Obligation, Model] | None:
        for obligation in _obligations_from(executor, start, state, suspect.pc):
            is_suspect = (obligation.pc, obligation.rule) == (suspect.pc, suspect.rule)
            # Doubt that stems from an invariant may be gone once the path starts at the entry.
            counts = is_suspect and not (obligation.doubt and from_entry)
            if counts and (model := find_model([t.negation(obligation.goal), *obligation.assumptions])) is not None:
                return obligation, model
        return None

    search = PathSearch(executor, proposal)
    distinct = {suspect.pc: (start, suspect) for start, suspect in failed}
    executor.skippable = _loop_variables(executor, proposal) if executor.nmethod.by_c2 else {}
    try:
        for number, (start, suspect) in enumerate(islice(distinct.values(), _MAX_SUSPECTS), 1):
            for attempt in _searches(search, start, suspect, breaks):
                # One that cannot happen must not starve the rest.
                search.allow(_EFFORT_OF_FIRST if number == 1 else MAX_EFFORT // number)
                if found := attempt():
                    return refuted(executor, found[0], *found[1])
    finally:
        executor.skippable = {}
    return None


def _searches(
    search: PathSearch, start: int, suspect: Obligation, breaks: Callable[[int, Obligation, State, bool], W | None]
) -> Iterator[Callable[[], tuple[Edges, W] | None]]:
    """The likeliest first. A debt may come due far from where it arose, and junk be used far from where it was made."""
    own = search.segment_of(suspect.pc)
    waypoints = [pc for pc in sorted(suspect.via) if search.segment_of(pc) != start][:_MAX_WAYPOINTS]
    test = partial(breaks, start, suspect)
    if own is not None and own != start:
        yield partial(search.find, own, partial(breaks, own, suspect))
    if waypoints:
        yield lambda: next(filter(None, (search.find_via(pc, start, test) for pc in waypoints)), None)
    yield partial(search.find, start, test)


def _loop_variables(executor: Executor, proposal: Proposal) -> dict[int, Strides]:
    bounds = LoopBounds(executor.axioms, proposal)
    return {
        pc: {
            place: bounds.stride(value.bits)
            for place, value in state.values.items()
            if value.kind is Kind.DATA and value.bits in phis and not isinstance(place, str)
        }
        for pc, ((state, phis), _) in proposal.items()
        if pc in executor.flow.loop_headers
    }


def _obligations_from(executor: Executor, start: int, state: State, pc: int) -> Iterator[Obligation]:
    """Those of the segment, and of the next ones for as long as a debt that arose at that pc is unpaid."""
    pending, visits = deque([(start, state)]), Counter[int]()
    while pending:
        segment = executor.run(*pending.popleft())
        yield from segment.findings.obligations
        for exit_ in segment.exits:
            is_new = visits[exit_.edge.target] < 2 and visits.total() < _DEBT_SEGMENTS
            if is_new and any(debt.pc == pc for debt in exit_.state.debts):
                visits[exit_.edge.target] += 1
                pending.append((exit_.edge.target, exit_.state))
