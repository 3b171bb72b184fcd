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

from collections.abc import Container, Iterator
from functools import partial
from itertools import islice

from ...model.nmethod import NMethod
from ...model.nmethod.flow import Flow
from ..rules import Rule
from . import terms as t
from .axioms import Axioms
from .executor import Executor
from .hidden_code import check_hidden_code
from .induction import match
from .invariants import Proposal, propose
from .path import Obligation
from .poll_distance import judge_poll_distance
from .refutation import MAX_EFFORT, PathSearch
from .solver import SolverLimit, entails, find_model
from .state import State
from .verdict import Result, Verdict

MAX_INSTRUCTIONS = 30_000
_DEBT_SEGMENTS = 32
_MAX_SUSPECTS = 12  # per rule
_TOO_WEAK = "an invariant is too weak"


def prove(nmethod: NMethod, axioms_of: type[Axioms], wanted: Container[Rule] = frozenset(Rule)) -> dict[Rule, Result]:
    """Rules that do not apply to the nmethod's collector are left out."""
    with t.term_scope():
        executor = Executor(Flow(nmethod), axioms_of(nmethod))
        rules = [rule for rule in executor.axioms.rules if rule in wanted]
        reason = f"more than {MAX_INSTRUCTIONS:,} instructions"
        try:
            if len(executor.flow.instructions) <= MAX_INSTRUCTIONS:
                return _judge(executor, rules)
        except SolverLimit:
            reason = "the solver reached its limit"
        return dict.fromkeys(rules, Result(Verdict.UNKNOWN, reason))


def _judge(executor: Executor, rules: list[Rule]) -> dict[Rule, Result]:
    entry, at_entry = executor.entry_state(exact=False)
    proposal = propose(executor, entry)
    inductive = _is_inductive(executor, entry, proposal)
    unchecked = at_entry.unchecked.union(*(segment.findings.unchecked for _, segment in proposal.values()))
    failed = [
        (pc, obligation)
        for pc, (_, segment) in proposal.items()
        for obligation in segment.findings.obligations
        if obligation.rule in rules and not _is_met(obligation)
    ]
    has_hidden_code, hidden_doubt = check_hidden_code(executor)
    # One fault often casts doubt on every rule. Its doubts are searched only if nothing else has failed.
    suspects = [pair for pair in failed if not pair[1].doubt]
    suspects = suspects or [pair for pair in failed if pair[1].can_be_refuted]
    results = {}
    for rule in rules:
        own = [(pc, obligation) for pc, obligation in failed if obligation.rule is rule]
        if own:
            first = own[0][1]
            result = _refute(executor, proposal, [pair for pair in suspects if pair[1].rule is rule]) or Result(
                Verdict.UNKNOWN, first.doubt or _TOO_WEAK, first.pc
            )
        elif not inductive:
            result = Result(Verdict.UNKNOWN, "no inductive invariant was found")
        elif rule is Rule.POLL_DISTANCE:
            result = judge_poll_distance(executor, proposal)
        else:
            result = Result(Verdict.CHECKED if rule in unchecked else Verdict.PROVED)
        if has_hidden_code and result.verdict in (Verdict.PROVED, Verdict.CHECKED):
            result = hidden_doubt or result._replace(verdict=Verdict.CHECKED)
        results[rule] = result
    return results


def _is_inductive(executor: Executor, entry: State, proposal: Proposal) -> bool:
    edges = [(executor.nmethod.entry, entry)]
    edges += [(exit_.edge.target, exit_.state) for _, segment in proposal.values() for exit_ in segment.exits]
    return all(pc in proposal and match(executor.axioms, state, proposal[pc][0]).holds for pc, state in edges)


def _is_met(obligation: Obligation) -> bool:
    try:
        return entails(obligation.assumptions, obligation.goal, thorough=True)
    except SolverLimit:
        return False


def _refute(executor: Executor, proposal: Proposal, failed: list[tuple[int, Obligation]]) -> Result | None:
    def breaks(start: int, suspect: Obligation, state: State, from_entry: bool) -> Obligation | None:
        for obligation in _obligations_from(executor, start, state):
            is_suspect = (obligation.pc, obligation.rule) == (suspect.pc, suspect.rule)
            # Doubt that stems from an invariant may be gone once the path starts at the entry.
            counts = is_suspect and not (obligation.doubt and from_entry)
            if counts and find_model([*obligation.assumptions, t.negation(obligation.goal)]) is not None:
                return obligation
        return None

    search, nmethod = PathSearch(executor, proposal), executor.nmethod
    distinct = {suspect.pc: (start, suspect) for start, suspect in failed}
    for number, (start, suspect) in enumerate(islice(distinct.values(), _MAX_SUSPECTS), 1):
        search.allow(MAX_EFFORT // number)  # one that cannot happen must not starve the rest
        if found := search.find(start, partial(breaks, start, suspect)):
            edges, broken = found
            since = f" (since {nmethod.describe(broken.origin)})" if broken.origin else ""
            reason = f"at {nmethod.describe(broken.pc)}, {broken.what}{since}"
            return Result(Verdict.REFUTED, reason, broken.pc, tuple(edge.source for edge in edges))
    return None


def _obligations_from(executor: Executor, start: int, state: State) -> Iterator[Obligation]:
    """Those of the segment, and of the next few on each path that leaves it in debt."""
    pending = [(start, state)]
    for _ in range(_DEBT_SEGMENTS):
        if not pending:
            return
        segment = executor.run(*pending.pop())
        yield from segment.findings.obligations
        pending += [(exit_.edge.target, exit_.state) for exit_ in segment.exits if exit_.state.debts]
