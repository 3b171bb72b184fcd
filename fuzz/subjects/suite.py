"""Replays many saved cases, and decides what their judgements amount to."""

from __future__ import annotations

import time
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ... import corpus
from ...hotspot.nmethods.saved import SUFFIX
from ..audit.saved_code import expectation_of, is_saved_code, judge_saved_code
from ..cases.files import find_cases
from ..findings.conclusion import Conclusion, Demands, conclude
from ..findings.judgement import Judgement
from ..findings.tally import Tally
from ..system.status import Refusal
from .judge import Judge
from .loading import load_case
from .model.judge import ModelJudge


class SavedCode:
    """Stands where a judge would, for code that was compiled long ago."""

    title = "saved code"

    def as_json(self) -> dict[str, str]:
        return {}


class Replayed(NamedTuple):
    """Holds one case's judgement by one compiler."""

    path: Path
    name: str
    judge: Judge | SavedCode
    judgement: Judgement
    seconds: float

    def as_json(self) -> dict[str, Any]:
        judgement = self.judgement
        row: dict[str, Any] = {"case": str(self.path), "expect": judgement.expected, "broken": judgement.broken}
        row |= {**self.judge.as_json(), "passed": judgement.passed}
        if judgement.passed is None:
            row["skipped"] = judgement.remark
        return row


class Suite:
    def __init__(self, paths: list[Path], allowed_flags: Container[str], ignores_expectations: bool) -> None:
        """With no paths it is the shipped corpus. All cases are read now, so that a typo in the last shows at once."""
        found = find_cases(paths or [Path(corpus.__file__).parent], (".case", SUFFIX))
        self.cases = {path: load_case(path, allowed_flags) for path in found if not is_saved_code(path)}
        # In a folder, saved nmethods are tests only once they are promoted. The others belong to findings.
        saved = {path: expectation_of(path) for path in filter(is_saved_code, found)}
        self._saved = {path: expect for path, expect in saved.items() if expect or path in paths}
        if not (self.cases or self._saved):
            raise Refusal(f"{paths[0]}: this folder holds no .case file; 'oopsieve prove' replays an audit's findings")
        if ignores_expectations:
            self._saved = dict.fromkeys(self._saved)
            self.cases = {path: case.without_expectations() for path, case in self.cases.items()}
        self._names = {path: str(path) if paths else path.name for path in found}
        self.on_jdks: list[Replayed] = []
        self.on_model: list[Replayed] = []

    @property
    def results(self) -> list[Replayed]:
        return [*self.on_jdks, *self.on_model]

    def replay_on_jdks(self, judges: Sequence[Judge]) -> Iterator[list[Replayed]]:
        """Yields one row for each case, with the judgement of each JDK."""
        for path in self.cases:
            row = [self._replay(judge, path) for judge in judges]
            self.on_jdks += row
            yield row

    def paths_for_model(self) -> list[Path]:
        """A case for real JDKs is among them only if no JDK has judged it, so that it is reported as skipped."""
        return [path for path, case in self.cases.items() if case.for_model() or not self.on_jdks]

    def replay_on_model(self) -> Iterator[Replayed]:
        for path in self.paths_for_model():
            self.on_model.append(self._replay(ModelJudge(), path))
            yield self.on_model[-1]
        for path, expect in self._saved.items():
            start, judgement = time.monotonic(), judge_saved_code(path, expect)
            self.on_model.append(Replayed(path, self._names[path], SavedCode(), judgement, time.monotonic() - start))
            yield self.on_model[-1]

    def _replay(self, judge: Judge, path: Path) -> Replayed:
        start = time.monotonic()
        judgement = judge.judge(path, self.cases[path])
        return Replayed(path, self._names[path], judge, judgement, time.monotonic() - start)

    def tally(self) -> Tally:
        tally = Tally()
        for result in self.results:
            tally.add(result.judgement.tally)
        return tally

    def conclusion(self, demands: Demands) -> Conclusion:
        doubted = (result for result in self.results if result.judgement.is_doubt)
        doubts = [f"{result.name} on {result.judge.title}: {result.judgement.remark}" for result in doubted]
        if self.on_jdks and not doubts and all(result.judgement.passed is None for result in self.on_jdks):
            doubts.append("no case applies to the JDKs that were named")
        unmet = any(result.judgement.passed is False for result in self.results)
        return conclude(self.tally(), demands, doubts, unmet=unmet)
