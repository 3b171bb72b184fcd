"""A campaign's findings on real JDKs: one for each cause, with its files."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from ...hotspot.jdk import Jdk
from ...oracles.rules import Rule
from ..failure import Failure, Oracle
from ..tally import Finding
from . import triage
from .case import JvmCase
from .case_text import format_jvm_case
from .reduction import reduce_on_jdk
from .replay import recurs
from .traits import traits_of
from .trial import JdkPlan, Suspicion, bench_for
from .workbench import HANG, Symptom, Workbench

KEPT_REPEATS = 10  # unreduced, for each finding, in case one of them is another bug after all


@dataclass(slots=True, kw_only=True)
class JvmFinding(Finding):
    jdk: Jdk
    flags: tuple[str, ...]
    cause: str | None = None
    cures: tuple[str, ...] = ()
    traits: frozenset[str] = frozenset()
    failed: int = 0  # of the `tries` of its standalone file
    tries: int = 0
    files: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str | None:
        return None if not self.tries else "deterministic" if self.failed == self.tries else "flaky"

    def has_cause_of(self, other: JvmFinding) -> bool:
        return self.cures == other.cures and (self.traits <= other.traits or other.traits <= self.traits)

    def as_json(self) -> dict[str, Any]:
        facts = {"jdk": str(self.jdk.home), "version": str(self.jdk), "flags": self.flags, "passes_with": self.cures}
        return Finding.as_json(self) | facts | {"reproducibility": self.label, **self.files}


def finding_of(jdk: Jdk, case: JvmCase, symptom: Symptom, path: Path) -> JvmFinding:
    failure = Failure(symptom.rule, symptom.method or case.program.entry, symptom.detail, Oracle.JVM)
    size = case.program.size()
    return JvmFinding(failure, case.collector, str(path), size, jdk=jdk, flags=case.setup.flags, cause=symptom.cause)


def java_name_for(path: Path) -> str:
    return "Test" + "_".join(re.findall("[A-Za-z0-9]+", path.stem.title()))


def save_case(path: Path, case: JvmCase, symptom: Symptom, origin: str) -> dict[str, str]:
    """With the JVM's logs beside it, whose paths are returned."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    draft.write_text(format_jvm_case(case, f"{symptom.rule}: {symptom.detail}\n{origin}"), encoding="utf-8")
    draft.replace(path)
    logs = {name: path.with_suffix(f".{name}.log") for name in symptom.logs}
    for name, log in logs.items():
        log.write_bytes(symptom.logs[name])
    return {name: str(log) for name, log in logs.items()}


def finish(
    bench: Workbench, case: JvmCase, symptom: Symptom, path: Path, origin: str, switches: tuple[str, ...] = ()
) -> JvmFinding | None:
    """Reduces a confirmed failure, and saves it with its standalone file. None if that file does not fail."""
    name = java_name_for(path)
    found = triage.reproducer(bench, name, reduce_on_jdk(bench, case, symptom), symptom)
    if found is None:
        return None
    finding = finding_of(bench.jdk, found.case, found.symptom, path)
    finding.failed, finding.tries, finding.traits = found.failed, found.tries, traits_of(found.case.program)
    finding.cures = triage.cures_of(bench, found.case, found.symptom, switches)
    notes = [
        origin,
        f"It is {finding.label}: its standalone file failed in {found.failed} of {found.tries} fresh JVMs.",
    ]
    notes.append(f"It passes with {', or '.join(('-Xint', *finding.cures))}.")
    finding.files = save_case(path, found.case, found.symptom, "\n".join(notes))
    java = path.with_name(f"{name}.java")
    java.write_text(found.source, encoding="utf-8")
    finding.files["java"] = str(java)
    return finding


class Findings:
    def __init__(self, plan: JdkPlan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        self.found: list[JvmFinding] = []
        self.doubts: list[str] = []  # failures that are no finding, and no clean bill either
        self.counts: Counter[str] = Counter()
        self._doubted: Counter[tuple[object, ...]] = Counter()
        # The off state of each flag that the user varies may be a cure too.
        self._switches = tuple(flag for off, _ in plan.varied for flag in off)

    def examine(self, suspicion: Suspicion) -> JvmFinding | None:
        """Returns a new finding."""
        jdk, symptom = self.plan.targets[suspicion.target].jdk, suspicion.symptom
        bench = bench_for(jdk, self.plan.scratch)
        alike = [f for f in self.found if (f.jdk, f.failure.rule, f.cause) == (jdk, symptom.rule, symptom.cause)]
        if alike and symptom.cause not in (None, HANG):
            return self._repeat(alike[0], suspicion)
        if alike and recurs(bench, suspicion.case, symptom) and (known := self._explaining(bench, suspicion, alike)):
            return self._repeat(known, suspicion)
        case = triage.confirmed(bench, suspicion.case, symptom)
        if case is None:
            is_timed = symptom.rule is Rule.POLL_DISTANCE or symptom.cause == HANG
            self.counts["timeouts_not_repeated"] += is_timed
            return None if is_timed else self._doubt(suspicion, "it did not recur in a fresh JVM")
        if interpreted := triage.failure_when_interpreted(bench, case):
            blame = "oopsieve's own fault" if interpreted.rule is not Rule.CRASH else "no fault of the compiler"
            return self._doubt(suspicion, f"it fails with -Xint too, so it is {blame}")
        path = self._unused_path(self.folder, suspicion)
        # Saved before it is reduced, so that an interruption loses nothing.
        early = [path, *map(Path, save_case(path, case, symptom, self._origin(suspicion)).values())]
        finding = finish(bench, case, symptom, path, self._origin(suspicion), self._switches)
        known = next((other for other in alike if finding and finding.has_cause_of(other)), None)
        if finding and known:
            known.traits &= finding.traits
        if finding and not known:
            self.found.append(finding)
            return finding
        for file in (*early, *map(Path, finding.files.values() if finding else ())):
            file.unlink(missing_ok=True)
        return self._repeat(known, suspicion) if known else self._doubt(suspicion, "its standalone file does not fail")

    def _explaining(self, bench: Workbench, suspicion: Suspicion, alike: list[JvmFinding]) -> JvmFinding | None:
        """A known finding whose traits and cures this one has too. One with no cure explains only another with none."""
        case, symptom = suspicion.case, suspicion.symptom
        alike = [known for known in alike if known.traits <= traits_of(case.program)]
        for known in alike:
            if known.cures and all(triage.is_cured(bench, case, symptom, cure) for cure in known.cures):
                return known
        incurable = next((known for known in alike if not known.cures), None)
        return incurable if incurable and not triage.cures_of(bench, case, symptom, self._switches) else None

    def _repeat(self, known: JvmFinding, suspicion: Suspicion) -> JvmFinding | None:
        known.occurrences += 1
        if known.occurrences <= 1 + KEPT_REPEATS:
            path = self._unused_path(self.folder / "repeats", suspicion)
            save_case(
                path,
                suspicion.case,
                suspicion.symptom,
                f"{self._origin(suspicion)}\nTaken for {Path(known.case or '').name}.",
            )
        return None

    def _doubt(self, suspicion: Suspicion, reason: str) -> JvmFinding | None:
        symptom = suspicion.symptom
        self.counts["unconfirmed"] += 1
        self._doubted[kind := (suspicion.target, symptom.rule, symptom.cause, reason)] += 1
        if self._doubted[kind] <= KEPT_REPEATS:
            path = self._unused_path(self.folder / "unconfirmed", suspicion)
            save_case(path, suspicion.case, symptom, f"{self._origin(suspicion)}\nIt is no finding: {reason}.")
            self.doubts.append(f"{path}: {symptom.rule} ({symptom.detail}), but {reason}")
        return None

    def _origin(self, suspicion: Suspicion) -> str:
        return f"Found on JDK {self.plan.targets[suspicion.target].jdk} in {suspicion.origin} of seed {self.plan.seed}."

    def _unused_path(self, folder: Path, suspicion: Suspicion) -> Path:
        version = "_".join(map(str, self.plan.targets[suspicion.target].jdk.version))
        number = suspicion.origin.rpartition(" ")[2]
        stem = f"jdk{version}-{suspicion.symptom.rule}-{self.plan.seed}-{number}"
        paths = (folder / f"{stem}{f'-{copy}' if copy else ''}.case" for copy in count())
        return next(p for p in paths if not p.exists() and not p.with_name(f"{java_name_for(p)}.java").exists())
