"""`oopsieve prove`."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from ...hotspot.nmethods.saved import SUFFIX
from ..audit.auditor import AuditOptions, Auditor
from ..audit.crash_logs import audit_crash, is_crash_log
from ..audit.dumps import Dump, collector_of_dumps, open_dump
from ..cases.files import find_cases, is_case
from ..findings.conclusion import Demands
from ..judging.proving import Proof
from ..report.crashes import describe_crash
from ..report.junit import clear_junit, junit_of_proofs
from ..report.proofs import describe_facts, describe_proof
from ..subjects.loading import load_case
from ..subjects.model.judge import prove_case
from ..system.files import reading, write_whole
from ..system.status import Refusal, Status
from .summary import print_ending, print_skipped


def prove_files(
    paths: list[Path], gc: str | None, options: AuditOptions, demands: Demands, junit: Path | None, as_json: bool
) -> Status:
    clear_junit(junit)
    auditor, collector = Auditor(options), collector_of_dumps(gc)
    found = dict.fromkeys(find_cases(paths, (".case", SUFFIX)))
    cases = {path: load_case(path) for path in found if is_case(path)}
    crashes = []
    for path in found:
        if path in cases:
            if case := cases[path].for_model():
                _print_proofs(path, prove_case(path, case, auditor), as_json)
            elif path in paths:
                raise Refusal(f"{path} is a case for real JDKs, which has no machine code; try 'oopsieve run --jdk'")
        elif is_crash_log(path):
            crashes.append(report := audit_crash(path, auditor))
            if not as_json:
                print(*describe_crash(report), sep="\n")
            if report.follows_dump:
                _prove_dump(open_dump(path, collector or report.collector), auditor, as_json)
        else:
            _prove_dump(open_dump(path, collector), auditor, as_json)
    conclusion = auditor.conclusion(demands)
    facts: dict[str, object] = {"doubts": conclusion.doubts}
    if crashes:
        facts["crashes"] = [report.as_json() for report in crashes]
    if auditor.protocols:
        facts["protocols"] = auditor.protocols
    status = print_ending(auditor.tally, conclusion, as_json, facts, auditor.rows(), tells_upstream=True)
    if junit:
        write_whole(junit, junit_of_proofs(auditor.tally, conclusion))
    return status


def _prove_dump(dump: Dump, auditor: Auditor, as_json: bool) -> None:
    print_skipped(dump)
    auditor.doubts += dump.cuts
    dump.require_known_protocol()
    auditor.add_jvm(dump.jvm, dump.path)
    if auditor.options.barriers and not as_json:
        print(f"{dump.path}:", "\n".join(describe_facts(dump.jvm)))
    before = auditor.tally.counts["nmethods"]
    with reading(dump.path), closing(auditor.prove(dump.records, dump.jvm, dump.path)) as proofs:
        _print_proofs(dump.path, proofs, as_json)
    if auditor.tally.counts["nmethods"] == before:
        auditor.doubts.append(f"{dump.path}: it holds no nmethod")


def _print_proofs(path: Path, proofs: Iterable[Proof], as_json: bool) -> None:
    """Each proof is made as it is asked for, so all are taken even if none is printed."""
    for proof in proofs:
        if not as_json:
            print(f"{path}:", "\n".join(describe_proof(proof)), flush=True)
