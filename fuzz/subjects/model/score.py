"""How soon random programs catch a planted fault."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Sequence
from itertools import count
from statistics import median
from typing import Any, NamedTuple

from ....model.faults import FAULTS
from ...findings.failure import Oracle
from ...judging.replay import replay
from ...reducer.search import reduce
from .plan import Plan, Proofs
from .trial import run_trial


class Attempt(NamedTuple):
    """One seed's campaign, up to its first failure. If there is none, its cost counts as infinite."""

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
            oracles = {
                failure.oracle,
                *(other.oracle for other in (replay(case, oracles={Oracle.PROVER}) if asks_prover else ())),
            }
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
