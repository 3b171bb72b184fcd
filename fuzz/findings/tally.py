"""A tally holds the totals over many programs or nmethods."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from ...oracles.proof.core.verdict import Result, Verdict
from ...oracles.rules import Rule
from .finding import Finding

_ALWAYS_SHOWN = (
    *("programs", "runs", "collections", "slow_paths", "nmethods"),
    *("spills", "elisions", "strips", "deoptimizations", "entry_barriers"),
)


@dataclass(slots=True)
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    verdicts: Counter[tuple[Rule, Verdict]] = field(default_factory=Counter)
    unknown_reasons: Counter[str] = field(default_factory=Counter)
    caveats: Counter[str] = field(default_factory=Counter)  # why verdicts are only `checked`, other than missing types
    coverage: set[tuple[str, str]] = field(default_factory=set)  # a collector, and something that happened under it
    findings: list[Finding] = field(default_factory=list)

    def add(self, other: Tally) -> None:
        self.counts.update(other.counts)
        self.verdicts.update(other.verdicts)
        self.unknown_reasons.update(other.unknown_reasons)
        self.caveats.update(other.caveats)
        self.coverage |= other.coverage
        self.findings += other.findings

    def add_proof(self, results: dict[Rule, Result]) -> None:
        self.verdicts.update((rule, result.verdict) for rule, result in results.items())
        self.unknown_reasons.update({result.reason for result in results.values() if result.verdict is Verdict.UNKNOWN})
        self.caveats.update({r.reason for r in results.values() if r.verdict is Verdict.CHECKED and r.reason})
        self.counts.update(nmethods_proved=1, exempt_loops=sum(len(result.exempt) for result in results.values()))

    def proofs(self) -> dict[Rule, dict[Verdict, int]]:
        rows = {rule: {verdict: self.verdicts[rule, verdict] for verdict in Verdict} for rule in Rule}
        return {rule: row for rule, row in rows.items() if any(row.values())}

    def unknown_shares(self, require_proved: bool) -> dict[Rule, float]:
        """Loops without a provable bound are common, so `poll-distance` is left out. A lost nmethod is unknown."""
        lost = self.counts["nmethods_lost"]
        too_weak = (Verdict.UNKNOWN, Verdict.CHECKED) if require_proved else (Verdict.UNKNOWN,)
        return {
            rule: (lost + sum(row[verdict] for verdict in too_weak)) / (lost + sum(row.values()))
            for rule, row in self.proofs().items()
            if rule is not Rule.POLL_DISTANCE
        }

    def unknown_share(self, require_proved: bool) -> float:
        """Returns the share of the rule that fares worst."""
        return max(self.unknown_shares(require_proved).values(), default=0.0)

    def as_json(self) -> dict[str, Any]:
        return {
            **dict.fromkeys(_ALWAYS_SHOWN, 0),
            **dict(sorted(self.counts.items())),
            "proofs": self.proofs(),
            "unknown_reasons": dict(self.unknown_reasons.most_common()),
            "checked_reasons": dict(self.caveats.most_common()),
            "findings": [finding.as_json() for finding in self.findings],
        }
