"""`oopsieve score --jdk`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ...hotspot.jvm.process import JdkError
from ..subjects.jdk.benches import folder_for_benches
from ..subjects.jdk.planting.plots import Planted
from ..subjects.jdk.planting.scoring import JdkScoring, KindScore
from ..system.status import Refusal, Status
from ..system.workers import all_cores
from .progress import progress
from .summary import warn

_COLUMNS = "{:<25} {:>7} {:>12} {:>12}"


def score_jdk(
    home: Path, kinds: Sequence[str], collectors: Sequence[str], sites: int, seed: int, jobs: int | None, as_json: bool
) -> Status:
    with folder_for_benches() as scratch:
        scoring = JdkScoring(home, kinds, collectors, sites, seed, scratch)
        try:
            faults = _plant(scoring, jobs or all_cores())
        except JdkError as failure:
            raise Refusal(f"--jdk {home}: {failure}", Status.NO_VERDICT) from None
    scores, total = scoring.scores(faults), KindScore("all", faults)
    if as_json:
        print(json.dumps({"faults": [score.as_json() for score in scores], **scoring.as_json()}, indent=2))
    else:
        print(_COLUMNS.format("fault", "planted", "seen", "refuted"), *map(_row, [*scores, total]), sep="\n")
        print(f"\nEach fault was planted in the live C2 code of JDK {scoring.jdk}, from seed {seed}.")
        print("It is seen if its JVM then fails, and refuted if the prover rejects the changed code.")
    for fault in total.unnoticed:
        warn(f"neither seen nor refuted: {fault.kind} at {fault.site}, under {fault.collector}")
    if short := [score.name for score in scores if len(score.faults) < sites]:
        warn(f"fewer than {sites} sites that run were found for: {', '.join(short)}")
    if total.unnoticed:
        return Status.FOUND
    return Status.NO_VERDICT if short else Status.NOTHING_FOUND


def _plant(scoring: JdkScoring, jobs: int) -> list[Planted]:
    faults, wanted = list[Planted](), scoring.sites * len(scoring.kinds)
    with (
        progress(lambda seconds: f"{len(faults)} of {wanted} faults planted") as step,
        closing(scoring.planted(jobs)) as plots,
    ):
        for planted in plots:
            faults += planted
            step(None)
    return faults


def _row(score: KindScore) -> str:
    planted = len(score.faults)
    shares = (f"{count} {count / planted:>4.0%}" if planted else "-" for count in (score.seen, score.refuted))
    return _COLUMNS.format(score.name, planted, *shares)
