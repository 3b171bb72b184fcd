"""Measures how soon random programs catch a planted fault."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from itertools import count, islice
from statistics import median
from typing import Any, NamedTuple

from ....model.faults import FAULTS
from ...campaign.budget import Proofs
from ...findings.failure import Oracle
from ...judging.replay import replay
from ...reducer.search import reduce
from ...system.status import Status
from ...system.workers import in_order
from .plan import Plan, make_plan
from .trial import run_trial

_CPU_LIMIT, _GENTLE_CPU_LIMIT = 120, 10  # seconds for each campaign


class Attempt(NamedTuple):
    """Records one seed's campaign, up to its first failure. If there is none, its cost counts as infinite."""

    cpu_seconds: float = math.inf
    programs: float = math.inf
    rule: str | None = None
    first: Oracle | None = None
    oracles: frozenset[Oracle] = frozenset()  # all that reject the failing program, asked afterwards
    statements: int | None = None  # after reduction
    reduction_seconds: float = math.inf


def attempt(plan: Plan, cpu_limit: float, reduces: bool) -> Attempt:
    start = time.process_time()
    for index in count():
        failed = run_trial(plan, index).failed
        seconds = time.process_time() - start
        if seconds > cpu_limit:
            break
        if failed:
            case, failure = failed
            asks_prover = plan.proofs is not Proofs.NONE and failure.oracle is Oracle.EMULATOR
            oracles = {failure.oracle}
            if asks_prover and replay(case, oracles={Oracle.PROVER}):
                oracles.add(Oracle.PROVER)
            caught = Attempt(seconds, index + 1, failure.rule, failure.oracle, frozenset(oracles))
            if not reduces:
                return caught
            start = time.process_time()
            statements = reduce(case, failure)[0].program.size()
            return caught._replace(statements=statements, reduction_seconds=time.process_time() - start)
    return Attempt()


class Score(NamedTuple):
    fault: str
    attempts: Sequence[Attempt]

    @property
    def caught(self) -> int:
        return sum(attempt.rule is not None for attempt in self.attempts)

    @property
    def cpu_seconds(self) -> float:
        return median(attempt.cpu_seconds for attempt in self.attempts)

    @property
    def worst_cpu_seconds(self) -> float:
        return max(attempt.cpu_seconds for attempt in self.attempts)

    @property
    def programs(self) -> float:
        return median(attempt.programs for attempt in self.attempts)

    @property
    def oracles(self) -> list[Oracle]:
        """The one that was most often first comes first."""
        firsts = Counter(attempt.first for attempt in self.attempts)
        involved = [oracle for oracle in Oracle if any(oracle in attempt.oracles for attempt in self.attempts)]
        return sorted(involved, key=lambda oracle: -firsts[oracle])

    @property
    def statements(self) -> int | None:
        return max((attempt.statements for attempt in self.attempts if attempt.statements is not None), default=None)

    def as_json(self) -> dict[str, Any]:
        fault = FAULTS[self.fault]
        costs = {
            "cpu_seconds": self.cpu_seconds,
            "worst_cpu_seconds": self.worst_cpu_seconds,
            "programs": self.programs,
            "reduction_seconds": median(attempt.reduction_seconds for attempt in self.attempts),
        }
        return {
            "name": fault.name,
            "bug": fault.bug,
            "analogue": fault.analogue,
            "caught": self.caught == len(self.attempts),
            "seeds_caught": self.caught,
            **{key: round(cost, 3) if math.isfinite(cost) else None for key, cost in costs.items()},
            "by": self.oracles,
            "rules": sorted({attempt.rule for attempt in self.attempts if attempt.rule}),
            "statements": self.statements,
        }


class Scoring:
    """Plans and runs one campaign for each fault and seed. With no faults named, it takes all that apply."""

    def __init__(
        self,
        faults: Sequence[str],
        collectors: Sequence[str],
        seeds: range,
        cpu_limit: float | None,
        proofs: Proofs | None,
        gentle: bool,
    ) -> None:
        self.seeds, self.gentle = seeds, gentle
        self.cpu_limit = cpu_limit or (_GENTLE_CPU_LIMIT if gentle else _CPU_LIMIT)
        self.proofs = proofs or (Proofs.NONE if gentle else Proofs.AUTO)
        chosen = make_plan(collectors, None, 0, self.proofs).collectors
        faults = faults or [name for name, fault in FAULTS.items() if any(map(fault.applies_to, chosen))]
        self.plans = list(dict.fromkeys(make_plan(collectors, name, 0, self.proofs) for name in faults))

    def scores(self, reduces: bool, jobs: int) -> Generator[Score, None, None]:
        seeded = [plan._replace(seed=seed, gentle=self.gentle) for plan in self.plans for seed in self.seeds]
        with closing(in_order(partial(attempt, cpu_limit=self.cpu_limit, reduces=reduces), seeded, jobs)) as results:
            for plan in self.plans:
                assert plan.fault
                yield Score(plan.fault, list(islice(results, len(self.seeds))))

    def missed(self, scores: Sequence[Score]) -> list[str]:
        """Returns the faults that fail the run. Gentle schedules are expected to miss some, so there none does."""
        if self.gentle:
            return []
        return [score.fault for score in scores if score.caught < len(self.seeds)]

    def status(self, scores: Sequence[Score]) -> Status:
        return Status.FOUND if self.missed(scores) else Status.NOTHING_FOUND

    def as_json(self) -> dict[str, Any]:
        return {"seeds": list(self.seeds), "cpu_limit": self.cpu_limit, "proofs": self.proofs, "gentle": self.gentle}
