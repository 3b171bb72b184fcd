"""Takes proofs one at a time, for `prove` and `audit`: counts them, prints them and writes their queries."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from ...hotspot.protocols.description import JvmDescription
from ...oracles.proof.verdict import Verdict
from ...oracles.rules import Rule
from ..findings.finding import Finding
from ..findings.tally import Tally
from ..judging.proving import Extras, Proof
from ..subjects.loading import require_writable
from .facts import describe_facts, facts_as_json


class ProofOptions(NamedTuple):
    poll_budget: int | None
    barriers: bool
    smt: Path | None
    jobs: int
    as_json: bool

    @property
    def extras(self) -> Extras:
        return Extras(self.barriers, self.smt is not None)


class Verdicts:
    def __init__(self, options: ProofOptions) -> None:
        self.options, self.tally = options, Tally()
        self.doubts: list[str] = []
        self.protocols: list[dict[str, Any]] = []  # for the JSON
        self._rows = TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115 - they may be too many for memory
        if options.smt:
            require_writable(options.smt)

    def add(self, proof: Proof, file: str | None, case: str | None = None, statements: int = 0) -> list[Finding]:
        self.tally.add_proof(proof.results)
        self.tally.counts["nmethods"] += 1
        findings = [Finding(failure, proof.collector, case, statements) for failure in proof.failures]
        self.tally.findings += findings
        if self.options.as_json:
            print(json.dumps({"file": file, **proof.as_json()}), file=self._rows)
        if self.options.smt and proof.smt:
            self.options.smt.mkdir(parents=True, exist_ok=True)
            name = re.sub(r"[^\w.]+", "_", proof.method, flags=re.ASCII)[-150:]
            (self.options.smt / f"{self.tally.counts['nmethods']}-{name}.smt2").write_text(proof.smt, "utf-8")
        return findings

    def add_jvm(self, jvm: JvmDescription, file: str | None) -> str | None:
        """Returns the text about its protocol, if that is to be shown."""
        self.protocols.append({"file": file, **facts_as_json(jvm)})
        return "\n".join(describe_facts(jvm)) if self.options.barriers and not self.options.as_json else None

    def rows(self) -> Iterator[str]:
        with self._rows:
            self._rows.seek(0)
            yield from map(str.rstrip, self._rows)


def describe_proof(proof: Proof) -> Iterator[str]:
    results = proof.results
    by_verdict = {verdict: [rule for rule in results if results[rule].verdict is verdict] for verdict in Verdict}
    counts = ", ".join(f"{len(rules)} {verdict}" for verdict, rules in by_verdict.items() if rules)
    yield f"{proof.method}{' (OSR)' if proof.is_osr else ''}: {counts}"
    notes: dict[str, list[Rule]] = {}
    for rule, result in results.items():
        if result.verdict is Verdict.REFUTED:
            way = " -> ".join(f"+{pc - proof.base:#x}" for pc in (*result.path, result.pc or 0))
            notes.setdefault(f"refuted on the path from the entry -> {way}", []).append(rule)
        elif result.reason:
            where = f" at +{result.pc - proof.base:#x}" if result.pc else ""
            notes.setdefault(f"{result.verdict}{where}: {result.reason}", []).append(rule)
        for loop in result.exempt:
            notes[f"exempts {loop}"] = [rule]
    for note, rules in notes.items():
        yield f"    {'all rules' if len(rules) == len(results) else ', '.join(rules)}: {note}"
    yield from (f"    {barrier}" for barrier in proof.barriers)
