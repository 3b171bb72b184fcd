"""A campaign on real JDKs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from ....hotspot.flags import name_of
from ....hotspot.javac import SUPPORT, CompileError
from ....hotspot.process import JdkError
from ....hotspot.recording.recording import JvmKind
from ....model.ir.syntax import TextError
from ....oracles.interpreter import OverLimit
from ....oracles.rules import Rule
from ...audit.self_check import self_check
from ...campaign.records import Entry, Suspicion
from ...campaign.stamps import jdk_build
from ...campaign.subject import Step, Subject
from ...cases.case import Case
from ...cases.jvm_case import JvmCase
from ...cases.reader import parse_case
from ...system.files import write_new
from ..model import subject as model
from ..model.plan import Proofs
from .attempts import decisive_attempt, obstacle
from .baseline import Comparison, Difference, compare_batch
from .batch import Batch
from .causes import Causes, Suspect
from .expected import Expected
from .failures import Symptom
from .trial import BATCH, JdkPlan, Target, bench_for, run_batch
from .workbench import FlagsRefused, Task, Workbench

KEPT_DIFFERENCES = 50
_ADDS = "format: 1\ngc: g1\njvm:\ncollections: 0\nprogram: static int n = 1; int main() { return n + %d; } run main();"


class JdkSubject(Subject):
    is_model, batch = False, BATCH

    def __init__(self, folder: Path, plan: JdkPlan) -> None:
        super().__init__(folder)
        self.plan, self.jdks = plan, {str(target.jdk.home): target.jdk for target in plan.targets}
        self.name = " and ".join(sorted(self.jdks))
        self.builds = {home: jdk_build(jdk) for home, jdk in self.jdks.items()}
        self.collectors = tuple(dict.fromkeys(chain(*(target.collectors for target in plan.targets))))
        self.allowed_flags = set(map(name_of, chain(plan.flags, *chain(*plan.varied))))
        # The off state of each flag that the user varies may be a cure too.
        self.causes = Causes(folder, tuple(flag for off, _ in plan.varied for flag in off), self.doubts, self.counts)

    def _bench(self, home: str) -> Workbench:
        return bench_for(self.jdks[home], self.plan.scratch)

    def work(self, seed: int) -> Callable[[range], Sequence[Step]]:
        return partial(run_batch, self.plan._replace(seed=seed))

    def require_same_builds(self) -> None:
        for home, jdk in self.jdks.items():
            if jdk_build(jdk) != self.builds[home]:
                raise JdkError(f"the JDK at {home} was replaced; the next run takes up the new build")

    def catches_planted_fault(self) -> bool:
        """Each JVM is given a program that is off by one. The prover is checked on the model, and on each JVM."""
        right, wrong = (parse_case(_ADDS % addend).case for addend in (1, 2))
        assert isinstance(right, JvmCase)
        (planted := Expected(right.program)).program = wrong.program
        for target in self.plan.targets:
            bench, setup = self._bench(str(target.jdk.home)), right.setup._replace(collector=target.collectors[0])
            with bench.compiled([planted], setup) as compiled:
                if [found.rule for _, found in Batch(bench, compiled, setup, Task.TEST).failures()] != [
                    Rule.WRONG_RESULT
                ]:
                    return False
            if self.plan.proofs is not Proofs.NONE and target.jdk.is_provable:
                self.doubts += self._complaints_of_prover(bench, target)
        return self.plan.proofs is Proofs.NONE or model.catches_planted_fault(proves=True)

    def _complaints_of_prover(self, bench: Workbench, target: Target) -> Iterator[str]:
        """The campaign goes on all the same, as it may make a finding of what is broken."""
        jdk, flags = target.jdk, [flag for flag in self.plan.flags if flag.startswith("-XX:")]
        for collector in target.collectors:
            chosen = (*jdk.launcher_options, *jdk.collectors[collector], *bench.provable_flags(flags), *flags)
            if complaint := self_check(JvmKind(jdk.java, chosen), bench.folder / SUPPORT, bench.folder).complaint:
                yield f"JDK {jdk} under {collector}: {complaint}"

    def examine(self, suspicion: Suspicion, entries: Sequence[Entry]) -> Entry | None:
        try:
            case = parse_case(suspicion.case, self.allowed_flags).case
        except TextError as bad:  # an earlier run had other flags
            self.set_aside(suspicion, bad.cause)
            return None
        assert isinstance(case, JvmCase) and isinstance(suspicion.evidence, Symptom)
        suspect = Suspect(self._bench(suspicion.compiler), suspicion, case, suspicion.evidence)
        with suppress(FlagsRefused):
            return self.causes.examine(suspect, [entry for entry in entries if entry.compiler == suspicion.compiler])
        self.set_aside(suspicion, "this build refuses its flags")
        return None

    def set_aside(self, suspicion: Suspicion, reason: str) -> None:
        rule, detail = suspicion.evidence.rule, suspicion.evidence.detail
        stem = f"{rule}-{suspicion.seed}-{suspicion.number}"
        path = write_new(self.folder / "unconfirmed", stem, ".case", suspicion.case)
        self.doubts.append(f"{path}: {rule} ({detail}), but {reason}")

    def still_fails(self, entry: Entry, case: Case | JvmCase) -> bool | str:
        bench = self._bench(entry.compiler)
        if not isinstance(case, JvmCase):
            return "it is no case for real JDKs"
        if reason := obstacle(bench.jdk, case.setup):
            return reason
        try:
            symptom, shortfall, _ = decisive_attempt(bench, replace(case, expectations=()))
        except (CompileError, OverLimit, FlagsRefused) as refusal:
            return str(refusal)
        return (symptom.detail if symptom.is_mishap else True) if symptom else shortfall or False


class BaselineSubject(JdkSubject):
    """Proves both builds' code. Only the one under test can have findings."""

    def __init__(self, folder: Path, plan: JdkPlan, baseline: Target) -> None:
        super().__init__(folder, plan)
        self.baseline, self.name = baseline, f"{self.name} against {baseline.jdk.home}"
        self.differences: list[Difference] = []  # the first few of this run

    def work(self, seed: int) -> Callable[[range], Sequence[Step]]:
        return partial(compare_batch, self.plan._replace(seed=seed), self.baseline)

    def took(self, step: Step) -> None:
        assert isinstance(step, Comparison)
        self.differences += step.differences[: KEPT_DIFFERENCES - len(self.differences)]
