"""Whether a case meets its expectation, in the model or on one JDK."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile

from ...hotspot.javac import CompileError
from ...oracles.interpreter import OverLimit
from ..cases.case import CLEAN, Case
from ..cases.jvm_case import JvmCase, Setup
from ..judging.replay import meets_expectation, replay
from ..subjects.jdk.attempts import decisive_attempt, obstacle
from ..subjects.jdk.failures import suffix_of
from ..subjects.jdk.saving import finding_of
from ..subjects.jdk.triage import failure_when_interpreted
from ..subjects.jdk.workbench import FlagsRefused, Workbench
from .finding import Finding
from .tally import Tally


@dataclass(slots=True)
class Judgement:
    passed: bool | None  # None if it does not apply, or there is no verdict
    expected: str | None = None
    broken: tuple[str, ...] = ()
    remark: str | None = None
    is_doubt: bool = False
    tally: Tally = field(default_factory=Tally)  # with the failure that was not expected, if any

    def __str__(self) -> str:
        if self.passed is None:
            return self.remark or ""
        outcome = f"breaks {', '.join(self.broken)}" if self.broken else CLEAN
        if self.expected is None:
            return outcome
        return f"{outcome}, as expected" if self.passed else f"{outcome}, but expects {self.expected}"

    def doubt(self, max_unknown: float = 0) -> str | None:
        """Why it neither passes nor fails, though it applies."""
        if self.passed and self.tally.unknown_share(require_proved=False) > max_unknown:
            return f"a proof is unknown: {next(iter(self.tally.unknown_reasons))}"
        return self.remark if self.is_doubt else None


def as_jvm_case(case: Case | JvmCase) -> JvmCase:
    """Of a case of the model, only the program and the collector mean anything to HotSpot."""
    return case if isinstance(case, JvmCase) else JvmCase(case.program, Setup(case.collector))


def judge_on_model(path: Path, case: Case | JvmCase) -> Judgement:
    if isinstance(case, JvmCase):
        return Judgement(None, remark="it needs --jdk")
    failures = replay(case, tally := Tally())
    passed = meets_expectation(case, failures)
    if passed and failures:
        tally = Tally(tally.counts)  # the verdicts on an expected bug say nothing against the run
    elif failures:
        tally.findings.append(Finding(failures[0], case.collector, str(path), case.program.size()))
    return Judgement(passed, case.expect, tuple(dict.fromkeys(failure.rule for failure in failures)), tally=tally)


def judge_on_jdk(bench: Workbench, path: Path, case: JvmCase) -> Judgement:
    expected = next((each.outcome for each in case.expectations if each.covers(bench.jdk.version)), None)
    tally = Tally()

    def no_verdict(why: str) -> Judgement:
        return Judgement(None, expected, remark=why, is_doubt=True, tally=tally)

    if case.expectations and expected is None:
        return Judgement(None, remark="its expectations do not cover this version")
    if reason := obstacle(bench.jdk, case.setup):
        return Judgement(None, expected, remark=reason)
    try:
        symptom, shortfall, tally = decisive_attempt(bench, case)
    except (CompileError, OverLimit) as refusal:
        is_ours = isinstance(refusal, CompileError) and not refusal.is_size_limit
        return no_verdict(f"{'oopsieve wrote bad Java' if is_ours else 'it is too large to run as Java'}: {refusal}")
    except FlagsRefused as refusal:
        return no_verdict(f"the JVM refuses its flags: {refusal}")
    tally.counts["programs"] += 1
    if symptom is None:
        return no_verdict(shortfall) if shortfall else Judgement(expected in (None, CLEAN), expected, tally=tally)
    if symptom.is_mishap:
        return no_verdict(symptom.detail)
    if interpreted := failure_when_interpreted(bench, case):
        return no_verdict(f"it fails with -Xint too, so C2 is not to blame: {interpreted.detail}")
    if symptom.rule == expected:
        return Judgement(True, expected, (symptom.rule,), tally=Tally(tally.counts))
    tally.findings.append(finding := finding_of(bench.jdk, case, symptom, path))
    finding.files = {name: _kept(name, log) for name, log in symptom.logs.items()}
    return Judgement(False, expected, (symptom.rule,), tally=tally)


def _kept(name: str, log: bytes) -> str:
    with NamedTemporaryFile(prefix="oopsieve-", suffix=suffix_of(name), delete=False) as file:
        file.write(log)
    return file.name
