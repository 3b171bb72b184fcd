"""`oopsieve score`."""

from __future__ import annotations

import json
import math
import signal
from collections.abc import Sequence
from contextlib import closing
from statistics import median

from ...model.faults import FAULTS
from ..subjects.model.score import Score, Scoring
from ..system.status import Status
from ..system.workers import all_cores
from .progress import progress
from .summary import warn

_COLUMNS = "{:<32} {:<21} {:>6} {:>7} {:>7} {:>9} {:>5}  {}"


def score_faults(scoring: Scoring, reduces: bool, jobs: int | None, as_json: bool) -> Status:
    scores: list[Score] = []
    if not as_json:
        size = "size" if reduces else ""
        print(_COLUMNS.format("fault", "re-creates", "caught", "median", "worst", "programs", size, "by"))
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)  # nothing is saved, and the workers end with their parent
    try:
        with closing(scoring.scores(reduces, jobs or all_cores())) as results:
            for _ in scoring.plans:
                with progress(lambda seconds: f"{len(scores)} of {len(scoring.plans)} faults scored") as step:
                    scores.append(next(results))
                    step(None)
                if not as_json:
                    print(_row(scores[-1]), flush=True)
    finally:
        signal.signal(signal.SIGINT, handler)
    if as_json:
        print(json.dumps({"faults": [score.as_json() for score in scores], **scoring.as_json()}, indent=2))
    else:
        print(f"\nTimes are CPU seconds to the first failure. '-' is more than {scoring.cpu_limit:g}.")
        for label, is_real in (("Re-created bugs", True), ("Synthetic faults", False)):
            if group := [score for score in scores if bool(FAULTS[score.fault].bug) == is_real]:
                print(f"{label}: {_total(group, len(scoring.seeds))}")
    if missed := scoring.missed(scores):
        warn(f"not caught from every seed: {', '.join(missed)}")
    return scoring.status(scores)


def _number(value: float, decimals: int = 1) -> str:
    return f"{value:,.{decimals}f}" if math.isfinite(value) else "-"


def _row(score: Score) -> str:
    costs = _number(score.cpu_seconds), _number(score.worst_cpu_seconds), _number(score.programs, 0)
    caught, size = f"{score.caught}/{len(score.attempts)}", "" if score.statements is None else score.statements
    return _COLUMNS.format(
        score.fault, FAULTS[score.fault].origin, caught, *costs, size, ", ".join(score.oracles)
    ).rstrip()


def _total(scores: Sequence[Score], seeds: int) -> str:
    always = sum(score.caught == seeds for score in scores)
    return f"{always} of {len(scores)} caught from every seed; median {_number(median(s.cpu_seconds for s in scores))}"
