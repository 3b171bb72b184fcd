"""`oopsieve score`."""

from __future__ import annotations

import json
import math
import signal
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import islice
from statistics import median

from ...model.faults import FAULTS
from ..subjects.model.plan import Proofs
from ..subjects.model.score import Score, attempt
from ..system.status import Status
from ..system.workers import in_order
from .campaigns import all_cores
from .fuzz import make_plan
from .progress import progress

_COLUMNS = "{:<32} {:<21} {:>6} {:>7} {:>7} {:>9} {:>5}  {}"


def score_faults(
    names: Sequence[str],
    collectors: list[str],
    seeds: range,
    cpu_limit: float,
    proofs: Proofs,
    gentle: bool,
    reduces: bool,
    jobs: int | None,
    as_json: bool,
) -> Status:
    chosen = make_plan(collectors, None, 0, proofs).collectors
    names = names or [name for name, fault in FAULTS.items() if any(map(fault.applies_to, chosen))]
    first_plans = dict.fromkeys(make_plan(collectors, name, 0, proofs) for name in names)
    plans = [plan._replace(seed=seed, gentle=gentle) for plan in first_plans for seed in seeds]
    scores: list[Score] = []
    if not as_json:
        print(_COLUMNS.format("fault", "re-creates", "caught", "median", "worst", "programs", "size" * reduces, "by"))
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)  # nothing is saved, and the workers end with their parent
    attempts = in_order(partial(attempt, cpu_limit=cpu_limit, reduces=reduces), plans, jobs or all_cores())
    try:
        with closing(attempts):
            for plan in first_plans:
                assert plan.fault
                with progress(lambda seconds: f"{len(scores)} of {len(first_plans)} faults scored") as step:
                    scores.append(Score(plan.fault, list(islice(attempts, len(seeds)))))
                    step(None)
                if not as_json:
                    print(_row(scores[-1]), flush=True)
    finally:
        signal.signal(signal.SIGINT, handler)
    if as_json:
        settings = {"seeds": list(seeds), "cpu_limit": cpu_limit, "proofs": proofs, "gentle": gentle}
        print(json.dumps({"faults": [score.as_json() for score in scores], **settings}, indent=2))
    else:
        print(f"\nTimes are CPU seconds to the first failure. '-' is more than {cpu_limit:g}.")
        for label, is_real in (("Re-created bugs", True), ("Synthetic faults", False)):
            if group := [score for score in scores if bool(FAULTS[score.fault].bug) == is_real]:
                print(f"{label}: {_total(group, len(seeds))}")
    missed = [score.fault for score in scores if score.caught < len(seeds)]
    if missed and not gentle:
        print(f"oopsieve: not caught from every seed: {', '.join(missed)}", file=sys.stderr)
        return Status.FOUND
    return Status.NOTHING_FOUND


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
