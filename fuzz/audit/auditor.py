"""Gathers the verdicts of one `prove` or `audit` command: their totals, findings, doubts and SMT queries."""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from ...hotspot.nmethods.saved import SUFFIX
from ...hotspot.protocols.description import JvmDescription
from ...hotspot.records.record import NMethodRecord
from ..findings.conclusion import Conclusion, Demands, conclude
from ..findings.failure import DUMP
from ..findings.finding import Finding
from ..findings.tally import Tally
from ..judging.proving import Extras, Proof
from ..system.files import numbered, require_writable
from .proofs import ProofSettings, Proved, prove_records, rules_of


class AuditOptions(NamedTuple):
    poll_budget: int | None
    barriers: bool  # whether to list each access with its barrier
    smt: Path | None  # the folder for the solver's queries
    jobs: int
    keeps_rows: bool  # whether to keep a row of JSON for each nmethod


class Auditor:
    def __init__(self, options: AuditOptions, refuted_folder: Path | None = None) -> None:
        """Each refuted nmethod of a JVM is saved in `refuted_folder`, if there is one."""
        for folder in (refuted_folder, options.smt):
            if folder:
                require_writable(folder)
        self.options, self.tally = options, Tally()
        self.extras = Extras(options.barriers, options.smt is not None)
        self.doubts: list[str] = []
        self.protocols: list[dict[str, Any]] = []  # for the JSON
        self._refuted_folder = refuted_folder
        self._rows = TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115 - they may be too many for memory

    def add_jvm(self, jvm: JvmDescription, file: Path | None) -> None:
        self.protocols.append({"file": file and str(file), **_protocol_as_json(jvm)})

    def prove(
        self, records: Iterable[NMethodRecord], jvm: JvmDescription, file: Path | None
    ) -> Generator[Proof, None, None]:
        """Proves the nmethods of one JVM, and yields each proof once it is counted."""
        settings = ProofSettings(extras=self.extras, poll_budget=self.options.poll_budget, jobs=self.options.jobs)
        with closing(prove_records(records, jvm, settings)) as results:
            for proved in results:
                self.add_proof(proved.proof, file)
                self.add_refutations(proved)
                yield proved.proof

    def add_proof(self, proof: Proof, file: Path | None) -> None:
        """Counts the verdicts. Making findings of the refutations is left to the caller."""
        self.tally.add_proof(proof.results)
        self.tally.counts["nmethods"] += 1
        if self.options.keeps_rows:
            print(json.dumps({"file": file and str(file), **proof.as_json()}), file=self._rows)
        if self.options.smt and proof.smt:
            self.options.smt.mkdir(parents=True, exist_ok=True)
            name = re.sub(r"[^\w.]+", "_", proof.method, flags=re.ASCII)[-150:]
            (self.options.smt / f"{self.tally.counts['nmethods']}-{name}.smt2").write_text(proof.smt, "utf-8")

    def add_refutations(self, proved: Proved) -> None:
        """Makes a finding of each rule that the nmethod breaks."""
        findings = [Finding(failure, proved.proof.collector, None, 0) for failure in proved.proof.failures]
        self.tally.findings += findings
        if findings and self._refuted_folder:
            path = _save(proved, self._refuted_folder)
            for finding in findings:
                finding.files[DUMP] = str(path)

    def conclusion(self, demands: Demands) -> Conclusion:
        return conclude(self.tally, demands, self.doubts)

    def rows(self) -> Iterator[str]:
        """Yields the JSON of each nmethod. This can be done only once."""
        with self._rows:
            self._rows.seek(0)
            yield from map(str.rstrip, self._rows)


def _save(proved: Proved, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"\W+", "-", proved.record.name, flags=re.ASCII).strip("-")[-100:]
    path = next(path for path in numbered(folder, stem, SUFFIX) if not path.exists())
    path.write_bytes(proved.as_file())
    return path


def _protocol_as_json(jvm: JvmDescription) -> dict[str, Any]:
    facts = [fact._asdict() for fact in jvm.facts]
    return {"protocol": jvm.protocol, "gc": jvm.collector, "rules": rules_of(jvm), "facts": facts}
