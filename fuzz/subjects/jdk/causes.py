"""Sorts a campaign's failures on real JDKs by their causes, and makes one finding of each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ....oracles.rules import Rule
from ...campaign.records import Cause, Entry, Suspicion
from ...cases.jvm_case import JvmCase
from ...findings.finding import Finding
from ...system.files import numbered
from . import triage
from .attempts import recurs
from .failures import HANG, Symptom
from .saving import finish, java_name_for, save_case
from .traits import traits_of
from .workbench import Workbench

KEPT_REPEATS = 10  # for each finding, in case one of them is another bug after all


class Suspect(NamedTuple):
    bench: Workbench
    suspicion: Suspicion
    case: JvmCase
    symptom: Symptom

    @property
    def kind(self) -> str:
        return "{}: {}".format(*self.symptom.kind)

    @property
    def origin(self) -> str:
        return f"Found on JDK {self.bench.jdk} in {self.suspicion.origin} of seed {self.suspicion.seed}."


def _is_same(one: Cause, other: Cause) -> bool:
    """The traits of the loops decide only where no optimization is to blame."""
    if one.collectors != other.collectors or bool(one.cures) != bool(other.cures):
        return False
    mine, others = (one.cures, other.cures) if one.cures else (one.traits, other.traits)
    return mine <= others or others <= mine


class Causes:
    def __init__(self, folder: Path, switches: tuple[str, ...], doubts: list[str], counts: Counter[str]) -> None:
        self.folder, self.switches, self.doubts, self.counts = folder, switches, doubts, counts
        self._doubted: Counter[object] = Counter()
        self._guessed: Counter[str | None] = Counter()  # in this run, by the finding's case

    def examine(self, suspect: Suspect, entries: Sequence[Entry]) -> Entry | None:
        """The one of these entries that explains it, or a new one."""
        if suspect.symptom.is_mishap:
            self._doubt(suspect, "the machine may be to blame")
            return None
        alike = [entry for entry in entries if entry.cause.kind == suspect.kind]
        explaining = self._explaining(suspect, alike)
        if known := explaining or next((e for e in alike if e.cause.takes_a_guess()), None):
            self._guessed[known.finding.case] += explaining is None
            if (known.finding.occurrences if explaining else self._guessed[known.finding.case]) <= KEPT_REPEATS:
                self._keep_repeat(known.finding, suspect)
            return known
        new = self._investigate(suspect)
        known = next((entry for entry in alike if _is_same(entry.cause, new.cause)), None) if new else None
        if new and known:
            known.cause.cures &= new.cause.cures
            known.cause.traits &= new.cause.traits
            known.cause.confirm()
            (self.folder / "repeats").mkdir(exist_ok=True)
            for file in map(Path, (str(new.finding.case), *new.finding.files.values())):
                file.replace(self.folder / "repeats" / file.name)
        return known or new

    def _explaining(self, suspect: Suspect, alike: list[Entry]) -> Entry | None:
        """Without the cost of a reduction. A cause with no cure explains only a failure with none."""
        bench, _, case, symptom = suspect
        if alike and symptom.cause not in (None, HANG):
            return alike[0]
        if not alike or not recurs(bench, case, symptom):
            return None
        alike = [known for known in alike if known.cause.collectors & {"g1", case.collector}]
        for known in alike:
            cures = sorted(known.cause.cures)
            if cures and all(self._is_cure(cure) and triage.is_cured(bench, case, symptom, cure) for cure in cures):
                return known
        traits = traits_of(case.program)
        incurable = next((known for known in alike if not known.cause.cures and known.cause.traits <= traits), None)
        return incurable if incurable and not triage.cures_of(bench, case, symptom, self.switches) else None

    def _is_cure(self, flag: str) -> bool:
        """No flag reaches a JVM on the word of a stored record alone."""
        return flag in (*triage.CURES, *self.switches)

    def _investigate(self, suspect: Suspect) -> Entry | None:
        bench, symptom = suspect.bench, suspect.symptom
        case = triage.confirmed(bench, suspect.case, symptom)
        if case is None and symptom.rule is Rule.POLL_DISTANCE and not symptom.is_refutation:
            self.counts["timeouts_not_repeated"] += 1
        elif case is None:
            self._doubt(suspect, "it did not recur in a fresh JVM")
        elif interpreted := triage.failure_when_interpreted(bench, case):
            blame = "no fault of the compiler" if "hs_err" in interpreted.logs else "oopsieve's own fault"
            self._doubt(suspect, f"it fails with -Xint too, so it is {blame}")
        elif finished := finish(
            bench, case, symptom, self._unused_path(self.folder, suspect), suspect.origin, self.switches
        ):
            finding, reduced = finished
            cures = frozenset(finding.jvm.cures if finding.jvm else ())
            cause = Cause(suspect.kind, frozenset([finding.collector]), cures, traits_of(reduced.program))
            return Entry(suspect.suspicion.compiler, finding, cause)
        else:
            self._doubt(suspect, "it did not recur" if symptom.is_refutation else "its standalone file does not fail")
        return None

    def _keep_repeat(self, known: Finding, suspect: Suspect) -> None:
        note = f"{suspect.origin}\nTaken for {Path(str(known.case)).name}."
        save_case(self._unused_path(self.folder / "repeats", suspect), suspect.case, suspect.symptom, note)

    def _doubt(self, suspect: Suspect, reason: str) -> None:
        symptom = suspect.symptom
        self.counts["unconfirmed"] += 1
        self._doubted[kind := (suspect.suspicion.compiler, suspect.kind, reason)] += 1
        if self._doubted[kind] <= KEPT_REPEATS:
            path = self._unused_path(self.folder / "unconfirmed", suspect)
            save_case(path, suspect.case, symptom, f"{suspect.origin}\nIt is no finding: {reason}.")
            self.doubts.append(f"{path}: {symptom.rule} ({symptom.detail}), but {reason}")

    def _unused_path(self, folder: Path, suspect: Suspect) -> Path:
        """Its name is free among the repeats too, where its files may go."""
        version, places = "_".join(map(str, suspect.bench.jdk.version)), (folder, self.folder / "repeats")
        stem = f"jdk{version}-{suspect.symptom.rule}-{suspect.suspicion.seed}-{suspect.suspicion.number}"

        def is_free(path: Path) -> bool:
            names = path.name, f"{java_name_for(path)}.java"
            return not any((place / name).exists() for place in places for name in names)

        return next(filter(is_free, numbered(folder, stem, ".case")))
