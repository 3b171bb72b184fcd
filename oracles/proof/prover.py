"""The prover's entry. It joins the trusted checker to the search for invariants and refutations."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence

from ...model.nmethod import NMethod
from ..rules import Rule
from .checker.proof import Failed, check
from .checker.recording import RecordingExecutor
from .core.induction import Invariant
from .core.state import State
from .core.verdict import Refutation, Result, Verdict
from .explain.barrier_sites import Site, barrier_sites
from .explain.stories import tell_counterexample, tell_long_loop
from .isa.catalog import cpu_of
from .loops.poll_distance import UnpolledLoops
from .protocols.catalog import AXIOMS
from .runtime.executor import Executor, Proposal
from .search.counterexamples import find_counterexample
from .search.invariants import propose
from .search.long_loops import find_long_loop
from .smt.solver import WORK


def prove_nmethod(
    nmethod: NMethod, wanted: Container[Rule] = frozenset(Rule), sites: list[Site] | None = None
) -> dict[Rule, Result]:
    """Rules that do not apply to the nmethod's protocol are left out. Its barriers are listed in `sites`, if given."""
    return check(nmethod, cpu_of(nmethod), AXIOMS[nmethod.protocol], wanted, _Searcher(nmethod, sites))


def is_proved(nmethod: NMethod, wanted: Container[Rule] = frozenset(Rule)) -> bool:
    """Says whether every rule is proved, and spends no time on refuting one that is not."""
    searcher = _Searcher(nmethod, None, refutes=False)
    results = check(nmethod, cpu_of(nmethod), AXIOMS[nmethod.protocol], wanted, searcher)
    return all(result.verdict is Verdict.PROVED for result in results.values())


def refute_other_loop(nmethod: NMethod, passed_over: Container[int]) -> Result | None:
    """Looks for a loop that breaks `poll-distance`, other than those with these headers."""
    searcher = _Searcher(nmethod, None, passed_over=passed_over)
    (result,) = check(nmethod, cpu_of(nmethod), AXIOMS[nmethod.protocol], [Rule.POLL_DISTANCE], searcher).values()
    return result if result.verdict is Verdict.REFUTED else None


class _Searcher:
    def __init__(
        self, nmethod: NMethod, sites: list[Site] | None, refutes: bool = True, passed_over: Container[int] = ()
    ) -> None:
        self.nmethod, self.sites, self.refutes, self.passed_over = nmethod, sites, refutes, passed_over
        self.work_done = 0

    def propose(self, executor: RecordingExecutor, entry: State) -> Mapping[int, Invariant]:
        return propose(executor, entry)

    def review(self, executor: Executor, proposal: Proposal) -> None:
        if self.sites is not None and executor.nmethod is self.nmethod:  # The other entries lead to the same body.
            self.sites += barrier_sites(executor, proposal)

    def refute(self, executor: Executor, proposal: Proposal, suspects: Sequence[Failed]) -> Refutation | None:
        before = WORK.done
        found = find_counterexample(executor, proposal, suspects, self.work_done) if self.refutes else None
        self.work_done += WORK.done - before
        return found and tell_counterexample(executor, found)

    def refute_loops(self, loops: UnpolledLoops, headers: Sequence[int]) -> Refutation | None:
        headers = [pc for pc in headers if pc not in self.passed_over]
        found = find_long_loop(loops, headers) if self.refutes else None
        return found and tell_long_loop(loops.executor.flow, found)
