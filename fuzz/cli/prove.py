"""`oopsieve prove`."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ...hotspot.crash_site import is_hs_err
from ...hotspot.protocols.recognition import PROTOCOLS
from ...hotspot.saved import SUFFIX
from ..audit.auditor import ProofOptions, Verdicts, describe_proof
from ..audit.dumps import open_dump
from ..audit.proofs import prove_records
from ..cases.case import Case
from ..cases.jvm_case import JvmCase
from ..cases.registry import AXIOMS, collectors_named
from ..cases.writer import format_event, site_labels, statements_by_site
from ..judging.harness import Harness
from ..judging.proving import Proof, proof_of
from ..subjects.loading import find_cases, is_case, load_case, reading
from ..subjects.model.counterexample import replayed
from ..system.status import Refusal, Status
from .crash import explain_crash

_OPENING = 1 << 14  # bytes within which an hs_err log says what it is


def prove_files(paths: list[Path], gc: str | None, options: ProofOptions) -> tuple[Verdicts, list[dict[str, object]]]:
    """Also gives what each hs_err log says of its crash."""
    verdicts, crashes, collector = Verdicts(options), [], _collector(gc)
    found = find_cases(paths, (".case", SUFFIX))
    for path, case in {path: load_case(path) if is_case(path) else None for path in found}.items():
        if isinstance(case, JvmCase):
            if path in paths:
                raise Refusal(f"{path} is a case for real JDKs, which has no machine code; try 'oopsieve run --jdk'")
        elif case:
            _prove_case(path, case, verdicts)
        elif _is_crash_log(path):
            crashes.append(explain_crash(path, verdicts))
        else:
            _prove_dump(path, collector, verdicts)
    return verdicts, crashes


def _prove_dump(path: Path, collector: str | None, verdicts: Verdicts) -> None:
    options, (records, jvm) = verdicts.options, open_dump(path, collector)
    if jvm.protocol not in AXIOMS:
        cause = "no barrier in it shows which collector it is for; name one with --gc"
        cause = f"the prover does not know the protocol {jvm.protocol!r}" if jvm.protocol else cause
        raise Refusal(f"{path}: {cause}", Status.NO_VERDICT)
    if facts := verdicts.add_jvm(jvm, str(path)):
        print(f"{path}: {facts}")
    proofs = prove_records(records, jvm, options.poll_budget, options.extras, options.jobs)
    with reading(path), closing(proofs):
        for _, proof in proofs:
            verdicts.add(proof, str(path))
            _print(path, proof, options)


def _collector(name: str | None) -> str | None:
    known = list(dict.fromkeys(protocol.collector for protocol in PROTOCOLS))
    chosen = collectors_named(name, known) if name else [""]
    if len(chosen) != 1:
        raise Refusal(f"--gc takes one of {', '.join(known)}")
    return chosen[0] or None


def _is_crash_log(path: Path) -> bool:
    if not path.is_file():
        return False
    with reading(path), path.open("rb") as file:
        return is_hs_err(file.read(_OPENING).decode(errors="replace"))


def _prove_case(path: Path, case: Case, verdicts: Verdicts) -> None:
    harness, options = Harness(case.program, case.collector, case.fault), verdicts.options
    nmethods = harness.compile(case.options).nmethods
    verdicts.tally.counts["programs"] += 1
    for nmethod in nmethods:
        proof = proof_of(nmethod, options.extras, sources=statements_by_site(case.program))
        for finding in verdicts.add(proof, str(path), str(path), case.program.size()):
            failure, endings = finding.failure, ["The case's own input does not show it in the emulator."]
            if seen := replayed(harness, nmethods, nmethod, proof.results[failure.rule]):
                labels = site_labels(replace(case, schedule=seen[0]))
                endings = [f"The emulator sees {seen[1].rule} under this schedule:"]
                endings += (f"  {format_event(event, labels)}" for event in seen[0])
            finding.failure = failure._replace(story=(*failure.story, *endings))
        _print(path, proof, options)


def _print(path: Path, proof: Proof, options: ProofOptions) -> None:
    if not options.as_json:
        print(f"{path}:", "\n".join(describe_proof(proof)), flush=True)
