"""A campaign keeps these records from run to run. They are stored as JSON, so they are a format."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ...oracles.proof.core.verdict import Verdict
from ...oracles.rules import Rule
from ..findings.cause import Cause
from ..findings.failure import Failure
from ..findings.finding import Finding
from ..findings.tally import Tally


@dataclass(slots=True)
class Entry:
    compiler: str  # the model and its fault, or a JDK's path
    finding: Finding
    cause: Cause


@dataclass(frozen=True, slots=True)
class Suspicion:
    """Holds a failure that has not been examined yet."""

    compiler: str
    seed: int
    origin: str  # such as "program 12"
    case: str  # its text
    failure: Failure

    @property
    def source(self) -> str:
        return f"{self.origin} of seed {self.seed}"

    @property
    def number(self) -> str:
        return self.origin.rpartition(" ")[2]


class Sample(NamedTuple):
    """Is a point on the coverage chart. Both numbers count from the start of the whole campaign."""

    programs: int
    coverage: int


@dataclass(slots=True)
class Totals:
    """Holds a tally without its findings."""

    counts: dict[str, int] = field(default_factory=dict)
    proofs: dict[Rule, dict[Verdict, int]] = field(default_factory=dict)
    unknown_reasons: dict[str, int] = field(default_factory=dict)
    caveats: dict[str, int] = field(default_factory=dict)
    coverage: set[tuple[str, str]] = field(default_factory=set)

    @staticmethod
    def of(tally: Tally) -> Totals:
        return Totals(
            dict(tally.counts), tally.proofs(), dict(tally.unknown_reasons), dict(tally.caveats), tally.coverage
        )

    def tally(self) -> Tally:
        verdicts = {(rule, verdict): count for rule, row in self.proofs.items() for verdict, count in row.items()}
        reasons = Counter(self.unknown_reasons), Counter(self.caveats)
        return Tally(Counter(self.counts), Counter(verdicts), *reasons, set(self.coverage))


@dataclass(slots=True)
class Run:
    """Records one start of `oopsieve fuzz`."""

    subject: str
    is_model: bool
    builds: dict[str, str]  # by compiler
    collectors: tuple[str, ...]
    seed: int
    next_index: int
    started: str
    seconds: float = 0
    totals: Totals = field(default_factory=Totals)
    samples: list[Sample] = field(default_factory=list)  # taken whenever the coverage grew
