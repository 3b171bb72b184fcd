"""Sorts a campaign's failures on real JDKs by their causes, and makes one finding of each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ....oracles.rules import Rule
from ...campaign.causes import Causes
from ...campaign.records import Entry, Suspicion
from ...campaign.subject import UNCONFIRMED
from ...cases.jvm_case import JvmCase
from ...findings.cause import Cause
from ...findings.failure import HANG, Failure
from ...system.files import numbered
from . import triage
from .attempts import recurs
from .saving import finish, java_file_for, save_case
from .traits import traits_of
from .workbench import Workbench

KEPT_REPEATS = 10  # for each finding, in case one of them is another bug after all


class Suspect(NamedTuple):
    bench: Workbench
    suspicion: Suspicion
    case: JvmCase

    @property
    def failure(self) -> Failure:
        return self.suspicion.failure

    @property
    def kind(self) -> str:
        return "{}: {}".format(*self.failure.kind)

    @property
    def origin(self) -> str:
        return f"Found on JDK {self.bench.jdk} in {self.suspicion.source}."


class JdkCauses(Causes[Suspect, Entry]):
    def __init__(self, folder: Path, switches: tuple[str, ...], doubts: list[str], counts: Counter[str]) -> None:
        self.folder, self.switches, self.doubts, self.counts = folder, switches, doubts, counts
        self._doubted: Counter[object] = Counter()
        self._guessed: Counter[str | None] = Counter()  # in this run, by the finding's case

    def examine(self, suspect: Suspect, entries: Sequence[Entry]) -> Entry | None:
        if suspect.failure.is_environmental:
            self._doubt(suspect, "the machine may be to blame")
            return None
        return super().examine(suspect, entries)

    def is_alike(self, cause: Cause, suspect: Suspect) -> bool:
        return cause.kind == suspect.kind

    @staticmethod
    def is_same(one: Cause, other: Cause) -> bool:
        """The traits of the loops decide only where no optimization is to blame."""
        if one.kind != other.kind or one.collectors != other.collectors or bool(one.cures) != bool(other.cures):
            return False
        mine, others = (one.cures, other.cures) if one.cures else (one.traits, other.traits)
        return mine <= others or others <= mine

    def merge(self, known: Cause, reduced: Entry) -> None:
        """The files of the reduced failure are saved already, so they move to the repeats."""
        known.cures &= reduced.cause.cures
        known.traits &= reduced.cause.traits
        (self.folder / "repeats").mkdir(exist_ok=True)
        for file in map(Path, (str(reduced.finding.case), *reduced.finding.files.values())):
            file.replace(self.folder / "repeats" / file.name)

    def new_entry(self, suspect: Suspect, reduced: Entry) -> Entry:
        return reduced

    def explaining(self, suspect: Suspect, alike: Sequence[Entry]) -> Entry | None:
        """A signature is enough where there is one. A cause with no cure explains only a failure with none."""
        bench, case, failure = suspect.bench, suspect.case, suspect.failure
        if alike and failure.signature not in (None, HANG):
            return alike[0]
        if not alike or not recurs(bench, case, failure):
            return None
        alike = [known for known in alike if known.cause.collectors & {"g1", case.collector}]
        for known in alike:
            cures = sorted(known.cause.cures)
            if cures and all(self._is_cure(cure) and triage.is_cured(bench, case, failure, cure) for cure in cures):
                return known
        traits = traits_of(case.program)
        incurable = next((known for known in alike if not known.cause.cures and known.cause.traits <= traits), None)
        return incurable if incurable and not triage.cures_of(bench, case, failure, self.switches) else None

    def _is_cure(self, flag: str) -> bool:
        """No flag reaches a JVM on the word of a stored record alone."""
        return flag in (*triage.CURES, *self.switches)

    def reduce(self, suspect: Suspect) -> Entry | None:
        bench, failure = suspect.bench, suspect.failure
        case = triage.confirmed(bench, suspect.case, failure)
        if case is None and failure.rule is Rule.POLL_DISTANCE and not failure.is_refutation:
            self.counts["timeouts_not_repeated"] += 1
        elif case is None:
            self._doubt(suspect, "it did not recur in a fresh JVM")
        elif interpreted := triage.failure_when_interpreted(bench, case):
            blame = "no fault of the compiler" if "hs_err" in interpreted.logs else "oopsieve's own fault"
            self._doubt(suspect, f"it fails with -Xint too, so it is {blame}")
        elif finished := finish(
            bench, case, failure, self._unused_path(self.folder, suspect), suspect.origin, self.switches
        ):
            finding, reduced = finished
            cures = frozenset(finding.jvm.cures if finding.jvm else ())
            cause = Cause(suspect.kind, frozenset([finding.collector]), cures, traits_of(reduced.program))
            return Entry(suspect.suspicion.compiler, finding, cause)
        else:
            self._doubt(suspect, "it did not recur" if failure.is_refutation else "its standalone file does not fail")
        return None

    def note_repeat(self, known: Entry, suspect: Suspect, is_guess: bool) -> None:
        finding = known.finding
        if is_guess:
            self._guessed[finding.case] += 1
        repeats = self._guessed[finding.case] if is_guess else finding.occurrences
        if repeats <= KEPT_REPEATS:
            note = f"{suspect.origin}\nTaken for {Path(str(finding.case)).name}."
            save_case(self._unused_path(self.folder / "repeats", suspect), suspect.case, suspect.failure, note)

    def _doubt(self, suspect: Suspect, reason: str) -> None:
        failure = suspect.failure
        self.counts["unconfirmed"] += 1
        self._doubted[kind := (suspect.suspicion.compiler, suspect.kind, reason)] += 1
        if self._doubted[kind] <= KEPT_REPEATS:
            path = self._unused_path(self.folder / UNCONFIRMED, suspect)
            save_case(path, suspect.case, failure, f"{suspect.origin}\nIt is no finding: {reason}.")
            self.doubts.append(f"{path}: {failure.rule} ({failure.detail}), but {reason}")

    def _unused_path(self, folder: Path, suspect: Suspect) -> Path:
        """Returns a path whose name is free among the repeats too, as its files may move there."""
        version, places = "_".join(map(str, suspect.bench.jdk.version)), (folder, self.folder / "repeats")
        stem = f"jdk{version}-{suspect.failure.rule}-{suspect.suspicion.seed}-{suspect.suspicion.number}"

        def is_free(path: Path) -> bool:
            names = path.name, java_file_for(path).name
            return not any((place / name).exists() for place in places for name in names)

        return next(filter(is_free, numbered(folder, stem, ".case")))
