"""Sorts a campaign's failures on real JDKs by their causes, and makes one finding of each."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ...oracles.rules import Rule
from . import triage
from .finding import JvmFinding, finish, java_name_for, save_case
from .replay import recurs
from .symptom import HANG
from .traits import traits_of
from .trial import JdkPlan, Suspicion, bench_for
from .workbench import Workbench

KEPT_REPEATS = 10  # for each finding, in case one of them is another bug after all


@dataclass
class _Cause:
    """What all the reduced failures of one bug have in common, as far as they are known."""

    finding: JvmFinding
    cures: frozenset[str]
    traits: frozenset[str]
    absorbed: int = 0
    guesses_left: int = 0  # unexplained failures to take for this one, before the next is reduced

    def is_same_as(self, other: _Cause) -> bool:
        """The traits of the loops decide only where no optimization is to blame."""
        if self.finding.collector != other.finding.collector or bool(self.cures) != bool(other.cures):
            return False
        mine, others = (self.cures, other.cures) if self.cures else (self.traits, other.traits)
        return mine <= others or others <= mine

    def absorb(self, other: _Cause) -> None:
        self.cures, self.traits = self.cures & other.cures, self.traits & other.traits
        self.finding.occurrences += 1
        self.guesses_left, self.absorbed = 2**self.absorbed - 1, self.absorbed + 1


class Causes:
    def __init__(self, plan: JdkPlan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        self.doubts: list[str] = []  # failures that are no finding, and no clean bill either
        self.counts: Counter[str] = Counter()
        self._known: dict[object, list[_Cause]] = {}  # by JDK and kind of symptom
        self._doubted: Counter[object] = Counter()
        # The off state of each flag that the user varies may be a cure too.
        self._switches = tuple(flag for off, _ in plan.varied for flag in off)

    def examine(self, suspicion: Suspicion) -> JvmFinding | None:
        """Returns a new finding."""
        bench, symptom = bench_for(self.plan.targets[suspicion.target].jdk, self.plan.scratch), suspicion.symptom
        alike = self._known.setdefault((suspicion.target, symptom.kind), [])
        if symptom.is_mishap:
            self.doubt(suspicion, "the machine may be to blame")
        elif known := self._explaining(bench, suspicion, alike) or self._guessed(alike):
            self._repeat(known.finding, suspicion)
        elif cause := self._investigate(bench, suspicion):
            known = next((other for other in alike if other.is_same_as(cause)), None)
            if known is None:
                alike.append(cause)
                return cause.finding
            known.absorb(cause)
            (self.folder / "repeats").mkdir(exist_ok=True)
            for file in map(Path, (str(cause.finding.case), *cause.finding.files.values())):
                file.replace(self.folder / "repeats" / file.name)
        return None

    def _guessed(self, alike: list[_Cause]) -> _Cause | None:
        """A bug that reductions keep leading to must not take all of a campaign's time."""
        known = next((known for known in alike if known.guesses_left), None)
        if known:
            known.guesses_left -= 1
        return known

    def _explaining(self, bench: Workbench, suspicion: Suspicion, alike: list[_Cause]) -> _Cause | None:
        """Without the cost of a reduction. A cause with no cure explains only a failure with none."""
        case, symptom = suspicion.case, suspicion.symptom
        if alike and symptom.cause not in (None, HANG):
            return alike[0]
        if not alike or not recurs(bench, case, symptom):
            return None
        alike = [known for known in alike if known.finding.collector in ("g1", case.collector)]
        for known in alike:
            if known.cures and all(triage.is_cured(bench, case, symptom, cure) for cure in sorted(known.cures)):
                return known
        incurable = next(
            (known for known in alike if not known.cures and known.traits <= traits_of(case.program)), None
        )
        return incurable if incurable and not triage.cures_of(bench, case, symptom, self._switches) else None

    def _investigate(self, bench: Workbench, suspicion: Suspicion) -> _Cause | None:
        symptom, origin = suspicion.symptom, self._origin(suspicion)
        case = triage.confirmed(bench, suspicion.case, symptom)
        if case is None and symptom.rule is Rule.POLL_DISTANCE and not symptom.is_refutation:
            self.counts["timeouts_not_repeated"] += 1
        elif case is None:
            self.doubt(suspicion, "it did not recur in a fresh JVM")
        elif interpreted := triage.failure_when_interpreted(bench, case):
            blame = "no fault of the compiler" if "hs_err" in interpreted.logs else "oopsieve's own fault"
            self.doubt(suspicion, f"it fails with -Xint too, so it is {blame}")
        else:
            path = self._unused_path(self.folder, suspicion)
            # Saved before it is reduced, so that an interruption loses nothing.
            early = [str(path), *save_case(path, case, symptom, origin).values()]
            finished = finish(bench, case, symptom, path, origin, self._switches)
            for file in set(early) - ({str(path), *finished[0].files.values()} if finished else set()):
                Path(file).unlink()
            if finished:
                return _Cause(finished[0], frozenset(finished[0].cures), traits_of(finished[1].program))
            self.doubt(suspicion, "it did not recur" if symptom.is_refutation else "its standalone file does not fail")
        return None

    def _repeat(self, known: JvmFinding, suspicion: Suspicion) -> None:
        known.occurrences += 1
        if known.occurrences <= 1 + KEPT_REPEATS:
            note = f"{self._origin(suspicion)}\nTaken for {Path(str(known.case)).name}."
            save_case(self._unused_path(self.folder / "repeats", suspicion), suspicion.case, suspicion.symptom, note)

    def doubt(self, suspicion: Suspicion, reason: str) -> None:
        symptom = suspicion.symptom
        self.counts["unconfirmed"] += 1
        self._doubted[kind := (suspicion.target, symptom.kind, reason)] += 1
        if self._doubted[kind] <= KEPT_REPEATS:
            path = self._unused_path(self.folder / "unconfirmed", suspicion)
            save_case(path, suspicion.case, symptom, f"{self._origin(suspicion)}\nIt is no finding: {reason}.")
            self.doubts.append(f"{path}: {symptom.rule} ({symptom.detail}), but {reason}")

    def _origin(self, suspicion: Suspicion) -> str:
        return f"Found on JDK {self.plan.targets[suspicion.target].jdk} in {suspicion.origin} of seed {self.plan.seed}."

    def _unused_path(self, folder: Path, suspicion: Suspicion) -> Path:
        """Its name is free among the repeats too, where its files may go."""
        version = "_".join(map(str, self.plan.targets[suspicion.target].jdk.version))
        stem = f"jdk{version}-{suspicion.symptom.rule}-{self.plan.seed}-{suspicion.origin.rpartition(' ')[2]}"
        for path in (folder / f"{stem}{f'-{copy}' if copy else ''}.case" for copy in count()):
            names = (path.name, f"{java_name_for(path)}.java")
            if not any((place / name).exists() for place in (folder, self.folder / "repeats") for name in names):
                break
        return path
