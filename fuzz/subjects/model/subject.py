"""A campaign on oopsieve's own compiler."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ....oracles.interpreter import OverLimit
from ...campaign.records import Entry, Suspicion
from ...campaign.stamps import model_build
from ...campaign.subject import Step, Subject
from ...cases.case import Case
from ...cases.jvm_case import JvmCase
from ...cases.reader import parse_case
from ...cases.writer import format_case
from ...findings.failure import Failure, Oracle
from ...judging.replay import replay
from ...system.files import write_new
from .causes import cause_of, explains, is_same, may_explain, merge
from .plan import Plan, Proofs
from .triage import finding_of, triage
from .trial import run_trial

_PLANTED = Plan(1, ("zgc-single",), "spill-before-heal", Proofs.NONE)
_ENOUGH_PROGRAMS = 200  # to catch it; two or three usually do


def catches_planted_fault(proves: bool) -> bool:
    failed = next(filter(None, (run_trial(_PLANTED, index).failed for index in range(_ENOUGH_PROGRAMS))), None)
    return failed is not None and (not proves or bool(replay(failed[0], oracles={Oracle.PROVER})))


class ModelSubject(Subject):
    is_model, batch = True, 8

    def __init__(self, folder: Path, plan: Plan) -> None:
        super().__init__(folder)
        self.plan, self.collectors = plan, plan.collectors
        self.name = f"the model with the fault {plan.fault}" if plan.fault else "the model"
        self.builds = {self.name: model_build()}

    def work(self, seed: int) -> Callable[[range], Sequence[Step]]:
        return partial(_run_batch, self.name, self.plan._replace(seed=seed))

    def catches_planted_fault(self) -> bool:
        return catches_planted_fault(self.plan.proofs is not Proofs.NONE)

    def examine(self, suspicion: Suspicion, entries: Sequence[Entry]) -> Entry | None:
        case, failure = parse_case(suspicion.case).case, suspicion.evidence
        assert isinstance(case, Case) and isinstance(failure, Failure)
        alike = [entry for entry in entries if may_explain(entry.cause, case, failure)]
        known = next((entry for entry in alike if explains(entry.cause, case, failure)), None)
        if known := known or next((entry for entry in alike if entry.cause.takes_a_guess()), None):
            return known
        reduced, reduced_failure = triage(case, failure)
        cause = cause_of(reduced, reduced_failure)
        if known := next((entry for entry in entries if is_same(entry.cause, cause)), None):
            merge(known.cause, cause)
            return known
        path = self._save(self.folder, suspicion, reduced, reduced_failure)
        return Entry(self.name, finding_of(reduced, reduced_failure, path), cause)

    def set_aside(self, suspicion: Suspicion, reason: str) -> None:
        case, failure = parse_case(suspicion.case).case, suspicion.evidence
        assert isinstance(case, Case) and isinstance(failure, Failure)
        path = self._save(self.folder / "unconfirmed", suspicion, case, failure)
        self.doubts.append(f"{path}: {failure.rule} ({failure.detail}), but {reason}")

    def _save(self, folder: Path, suspicion: Suspicion, case: Case, failure: Failure) -> Path:
        stem = "-".join(filter(None, (case.collector, failure.rule, str(suspicion.seed), suspicion.number, case.fault)))
        source = f"Found by the {failure.oracle} in {suspicion.origin} of seed {suspicion.seed}."
        return write_new(folder, stem, ".case", format_case(case, f"{failure.rule}: {failure.detail}\n{source}"))

    def still_fails(self, entry: Entry, case: Case | JvmCase) -> bool | str:
        try:
            return bool(replay(case)) if isinstance(case, Case) else "it is a case for real JDKs"
        except OverLimit as limit:
            return str(limit)


def _run_batch(compiler: str, plan: Plan, indices: range) -> list[Step]:
    steps = []
    for index in indices:
        trial = run_trial(plan, index)
        steps.append(Step(index + 1, trial.tally))
        if trial.failed:
            case, failure = trial.failed
            steps[-1].tally.counts["failures"] += 1
            steps[-1].suspicions.append(Suspicion(compiler, plan.seed, f"program {index}", format_case(case), failure))
    return steps
