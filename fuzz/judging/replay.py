"""Judges a case with every oracle."""

from __future__ import annotations

from collections.abc import Container

from ...oracles.proof.prover import prove_nmethod
from ...oracles.reference.interpreter_base import MAX_STEPS
from ...oracles.rules import Rule
from ..cases.case import Case
from ..cases.writer import statements_by_site
from ..findings.failure import Failure, Oracle
from ..findings.tally import Tally
from .harness import Harness
from .proving import refutations


def replay(
    case: Case,
    tally: Tally | None = None,
    *,
    oracles: Container[Oracle] = frozenset(Oracle),
    proved_rules: Container[Rule] = frozenset(Rule),
    max_steps: int = MAX_STEPS,
) -> list[Failure]:
    """Returns a failure for each rule that a run breaks, and then the refutations. Every run is traced."""
    if not isinstance(case, Case):
        raise TypeError("this is a case for real JDKs; replay it with 'oopsieve run --jdk'")
    tally = tally or Tally()
    harness = Harness(case.program, case.collector, case.fault, max_steps)
    nmethods = harness.compile(case.options).nmethods
    failures: dict[Rule, Failure] = {}
    if Oracle.EMULATOR in oracles:
        for schedule in case.schedules():
            if failure := harness.trace(nmethods, schedule)[0]:
                failures.setdefault(failure.rule, failure)
    refuted = []
    if Oracle.PROVER in oracles:
        for nmethod in nmethods:
            results = prove_nmethod(nmethod, proved_rules)
            tally.add_proof(results)
            refuted += refutations(nmethod, results, statements_by_site(case.program))
    tally.counts.update(harness.counts, programs=1)
    return [*failures.values(), *refuted]
