"""Judges a case with every oracle."""

from __future__ import annotations

from collections.abc import Container

from ...oracles.interpreter import MAX_STEPS
from ...oracles.rules import Rule
from ..cases.case import CLEAN, Case
from ..cases.writer import statements_by_site
from ..findings.failure import Failure, Oracle
from ..findings.tally import Tally
from .harness import Harness
from .proving import prove_nmethod, refutations


def replay(
    case: Case,
    tally: Tally | None = None,
    *,
    oracles: Container[Oracle] = frozenset(Oracle),
    proved_rules: Container[Rule] = frozenset(Rule),
    max_steps: int = MAX_STEPS,
) -> list[Failure]:
    """Each rule that the runs break first, then each that the prover refutes. Every run is traced."""
    if not isinstance(case, Case):
        raise TypeError("this is a case for real JDKs; replay it with 'oopsieve run --jdk'")
    tally = tally or Tally()
    harness = Harness(case.program, case.collector, case.fault, max_steps)
    nmethods = harness.compile(case.options).nmethods
    failures: dict[Rule, Failure] = {}
    for schedule in case.schedules() if Oracle.EMULATOR in oracles else ():
        if failure := harness.trace(nmethods, schedule)[0]:
            failures.setdefault(failure.rule, failure)
    refuted = []
    for nmethod in nmethods if Oracle.PROVER in oracles else ():
        results = prove_nmethod(nmethod, proved_rules)
        tally.add_proof(results)
        refuted += refutations(nmethod, results, statements_by_site(case.program))
    tally.counts.update(harness.counts, programs=1)
    return [*failures.values(), *refuted]


def meets_expectation(case: Case, failures: list[Failure]) -> bool:
    if case.expect in (None, CLEAN):
        return not failures
    return any(failure.rule is case.expect for failure in failures)
