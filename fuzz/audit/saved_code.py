"""Judges saved nmethods as tests of a regression corpus. Their code is fixed, so no JDK has a say in the result."""

from __future__ import annotations

from pathlib import Path

from ...hotspot.nmethods.saved import SUFFIX, SavedNMethods, encode_nmethods
from ...oracles.rules import Rule
from ..cases.case import CLEAN
from ..findings.failure import DUMP
from ..findings.finding import Finding
from ..findings.judgement import Judgement
from ..findings.tally import Tally
from ..system.files import reading
from ..system.status import Refusal
from .dumps import open_dump
from .proofs import ProofSettings, prove_records

OUTCOMES = (CLEAN, *(rule for rule in Rule if rule.is_provable))


def is_saved_code(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def expectation_of(path: Path) -> str | None:
    with reading(path):
        expect = SavedNMethods(path).expect
    if expect is not None and expect not in OUTCOMES:
        raise Refusal(f"{path}:1: its expectation must be one of {', '.join(OUTCOMES)}")
    return expect


def with_expectation(path: Path, expect: str) -> bytes:
    if expect not in OUTCOMES:
        raise Refusal(f"--expect {expect[:80]!r}: for saved nmethods, expected one of {', '.join(OUTCOMES)}")
    with reading(path):
        saved = SavedNMethods(path)
        return encode_nmethods(saved.jvm, *saved, expect=expect)


def judge_saved_code(path: Path, expected: str | None) -> Judgement:
    """A bug of stock JDKs counts as broken here, as it does in a case."""
    dump, tally, broken = open_dump(path), Tally(), dict[str, None]()
    dump.require_known_protocol()
    with reading(path):
        for proved in prove_records(dump.records, dump.jvm, ProofSettings(hides_data=True)):
            proof = proved.proof
            tally.add_proof(proof.results, proved.upstream)
            tally.counts["nmethods"] += 1
            broken |= dict.fromkeys([*(failure.rule for failure in proof.failures), *proved.upstream])
            tally.findings += (
                Finding(each, proof.collector, None, 0, files={DUMP: str(path)}) for each in proof.failures
            )
    if not tally.counts["nmethods"]:
        return Judgement(None, expected, remark="it holds no nmethod", is_doubt=True)
    if expected in broken:
        return Judgement(True, expected, tuple(broken), tally=Tally(tally.counts))
    return Judgement(not broken and expected in (None, CLEAN), expected, tuple(broken), tally=tally)
