"""Proves the rules of one nmethod, for all paths and all schedules.

The code is cut at its joins, and each segment is executed symbolically from an invariant. That yields *obligations*,
such as "this base is good", and a state on each edge out. The invariants are only guesses, which a `Searcher` makes.
What makes a proof is checked here:

1. the state at the entry satisfies the entry's invariant;
2. the state on every edge satisfies the invariant of its target;
3. every obligation follows from its path condition.

By induction over the edges taken, no obligation then fails in any execution, however long its loops run. A value's kind
(oop, derived pointer, junk) follows it through the operations. What is true of its bits, and of the collector's state,
is left to Z3. A failed obligation is not yet a refutation: the searcher must find a satisfiable path from the entry.
docs/proofs.md lists the assumptions.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from ....model.nmethod import NMethod
from ...rules import Rule
from ..core.axioms import Axioms, Relaxation
from ..core.cpu import Cpu
from ..core.induction import Invariant, match
from ..core.obligations import Obligation
from ..core.state import State
from ..core.verdict import Refutation, Result, Verdict
from ..loops.poll_distance import UnpolledLoops
from ..runtime.executor import Executor, Proposal
from ..smt import terms as t
from ..smt.solver import WORK, SolverLimit, entails, keep_evident
from .hidden_code import HIDDEN_EDGES, check_hidden_code
from .recording import RecordingExecutor
from .vacuity import is_vacuous

MAX_INSTRUCTIONS = 30_000
_VOTED = "only the code itself vouches for its offsets and tables, as it comes without its JVM"
_TOO_WEAK = "an invariant is too weak"
_UNBOUNDED = "no bound was found for a loop without a poll"

# An obligation that does not follow from its path condition, with the start of its segment.
Failed = tuple[int, Obligation]


class Searcher(Protocol):
    """The untrusted half of the prover. It can turn `unknown` into `refuted`, but nothing into `proved`."""

    def propose(self, executor: RecordingExecutor, entry: State) -> Mapping[int, Invariant]:
        """Guesses an invariant for each join, and executes the join's segment from it."""

    def review(self, executor: Executor, proposal: Proposal) -> None:
        """It is shown the proposal, once all that is proved is settled."""

    def refute(self, executor: Executor, proposal: Proposal, suspects: Sequence[Failed]) -> Refutation | None: ...

    def refute_loops(self, loops: UnpolledLoops, headers: Sequence[int]) -> Refutation | None: ...


def check(
    nmethod: NMethod, cpu: Cpu, axioms_of: type[Axioms], wanted: Container[Rule], searcher: Searcher
) -> dict[Rule, Result]:
    """Gives each rule its worst verdict from any entry. Rules that do not apply to the protocol are left out."""
    results = _check_from_entry(nmethod, cpu, axioms_of, wanted, searcher)
    for entry in nmethod.other_entries:
        entered = replace(nmethod, entry=entry.pc, signature=entry.signature, entry_guard=entry.guard)
        others = _check_from_entry(entered, cpu, axioms_of, wanted, searcher)
        results = {rule: max(result, others[rule], key=Result.severity) for rule, result in results.items()}
    if nmethod.has_voted_facts:
        results = {rule: result.at_most_checked(_VOTED) for rule, result in results.items()}
    return results


def _check_from_entry(
    nmethod: NMethod, cpu: Cpu, axioms_of: type[Axioms], wanted: Container[Rule], searcher: Searcher
) -> dict[Rule, Result]:
    with t.term_scope():
        executor = Executor(cpu, cpu.flow_of(nmethod), axioms_of(nmethod))
        rules = [rule for rule in executor.axioms.rules if rule in wanted]
        if nmethod.not_understood:
            return _all_unknown(rules, nmethod.not_understood)
        if len(executor.flow.instructions) > MAX_INSTRUCTIONS:
            return _all_unknown(rules, f"more than {MAX_INSTRUCTIONS:,} instructions")
        try:
            attempt = _Attempt(executor, rules, searcher, None)
            while relaxation := executor.axioms.relax([obligation for _, obligation in attempt.failed]):
                attempt = _Attempt(executor, rules, searcher, relaxation if relaxation.caveat else attempt.relaxed)
            results = attempt.results()
            searcher.review(executor, attempt.proposal)
            return results
        except SolverLimit:
            return _all_unknown(rules, "the solver reached its limit")


def _all_unknown(rules: list[Rule], reason: str) -> dict[Rule, Result]:
    return dict.fromkeys(rules, Result(Verdict.UNKNOWN, reason))


class _Attempt:
    def __init__(self, executor: Executor, rules: list[Rule], searcher: Searcher, relaxed: Relaxation | None) -> None:
        self.executor, self.rules, self.searcher, self.relaxed = executor, rules, searcher, relaxed
        self.unbounded: tuple[UnpolledLoops, list[int]] | None = None
        self.entry, at_entry = executor.entry_state()
        WORK.purpose = "whether an invariant may keep a fact"
        recording = RecordingExecutor(executor)
        self.proposal = recording.proposal_of(searcher.propose(recording, self.entry.copy()))
        notes = {pc: segment.notes for pc, (_, segment) in self.proposal.items()}
        self.unchecked = ChainMap(at_entry.unchecked, *(found.unchecked for found in notes.values()))
        obligations = ((pc, obligation) for pc, found in notes.items() for obligation in found.obligations)
        self.failed = [(pc, owed) for pc, owed in obligations if owed.rule in rules and not self._is_met(owed)]

    def _is_met(self, obligation: Obligation) -> bool:
        if WORK.queries is not None:
            where = self.executor.nmethod.describe(obligation.pc)
            WORK.purpose = f"{obligation.rule}: whether at {where} {obligation.violation}"
            if obligation.goal is t.TRUE:
                keep_evident(t.TRUE)
        try:
            return entails(obligation.assumptions, obligation.goal, thorough=True)
        except SolverLimit:
            return False

    def _flaw(self) -> str | None:
        """Says why obligations that are all met would still prove nothing."""
        axioms, proposal = self.executor.axioms, self.proposal
        WORK.purpose = "whether an edge meets its invariant"
        edges = [(self.executor.nmethod.entry, self.entry)]
        edges += [(exit_.edge.target, exit_.state) for _, segment in proposal.values() for exit_ in segment.exits]
        if not all(pc in proposal and match(axioms, state, proposal[pc][0]).holds for pc, state in edges):
            return "no inductive invariant was found"
        WORK.purpose = "whether the assumptions can hold"
        return "its assumptions cannot hold" if is_vacuous(axioms, proposal) else None

    def results(self) -> dict[Rule, Result]:
        """The search sees the proposal only after the checker has given each rule its verdict."""
        results = self._verdicts()
        for rule in self.rules:
            WORK.purpose = f"{rule}: a path that breaks the rule"
            if results[rule].verdict is Verdict.UNKNOWN and (refutation := self._refutation(rule)):
                results[rule] = refutation.as_result()
        return results

    def _verdicts(self) -> dict[Rule, Result]:
        flaw, results = self._flaw(), {}
        has_hidden_code, hidden_doubt = check_hidden_code(self.executor)
        for rule in self.rules:
            if first := next((obligation for _, obligation in self.failed if obligation.rule is rule), None):
                result = Result(Verdict.UNKNOWN, first.doubt or _TOO_WEAK, first.pc)
            else:
                result = Result(Verdict.UNKNOWN, flaw) if flaw else self._holding(rule)
            # A hidden edge may also lead to code that is known, in a state that is not. It would hardly close a loop.
            is_partial = has_hidden_code or not (self.executor.nmethod.tables_complete or rule is Rule.POLL_DISTANCE)
            if is_partial and result.verdict in (Verdict.PROVED, Verdict.CHECKED):
                result = hidden_doubt or result.at_most_checked(HIDDEN_EDGES)
            results[rule] = result
        return results

    def _holding(self, rule: Rule) -> Result:
        """Gives the verdict on a rule whose obligations are all met."""
        if rule is Rule.POLL_DISTANCE:
            WORK.purpose = f"{rule}: a loop's bound"
            loops = UnpolledLoops(self.executor, self.proposal)
            if headers := loops.without_bound():
                self.unbounded = loops, headers
                return Result(Verdict.UNKNOWN, _UNBOUNDED, headers[-1])
            return Result(Verdict.PROVED, exempt=loops.exempt)
        if self.relaxed and self.relaxed.caveat and rule is Rule.MISSED_STORE_BARRIER:
            return Result(Verdict.CHECKED, self.relaxed.caveat, self.relaxed.pc)
        return Result(Verdict.CHECKED, *self.unchecked[rule]) if rule in self.unchecked else Result(Verdict.PROVED)

    def _refutation(self, rule: Rule) -> Refutation | None:
        if rule is Rule.POLL_DISTANCE and self.unbounded:
            return self.searcher.refute_loops(*self.unbounded)
        # One fault often casts doubt on every rule. Its doubts are searched only if nothing else has failed.
        sure = [pair for pair in self.failed if not pair[1].doubt]
        suspects = sure or [pair for pair in self.failed if pair[1].can_be_refuted]
        own = [pair for pair in suspects if pair[1].rule is rule]
        return self.searcher.refute(self.executor, self.proposal, own) if own else None
