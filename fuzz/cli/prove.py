"""`oopsieve prove`."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ...model.nmethod import NMethod
from ...oracles.proof.verdict import Result, Verdict
from ...oracles.rules import Rule
from ..harness import Harness, prove_nmethod, refutations
from ..jdk.case import JvmCase
from ..tally import Finding, Tally
from .inputs import find_cases, is_case, load_case, load_dump
from .status import Refusal


def prove_files(paths: list[Path], poll_budget: int | None, as_json: bool) -> tuple[Tally, list[dict[str, object]]]:
    tally = Tally()
    rows: list[dict[str, object]] = []
    files = {path: load_case(path) if is_case(path) else None for path in find_cases(paths)}
    for path, case in files.items():
        if isinstance(case, JvmCase):
            if path in paths:
                raise Refusal(f"{path} is a case for real JDKs, which has no machine code; try 'oopsieve run --jdk'")
            continue
        nmethods: Iterable[NMethod]
        if case:
            nmethods = Harness(case.program, case.collector, case.fault).compile(case.options).nmethods
            tally.counts["programs"] += 1
        else:
            nmethods = load_dump(path, poll_budget)
        for nmethod in nmethods:
            results = prove_nmethod(nmethod)
            tally.add_proof(results)
            tally.counts["nmethods"] += 1
            where = (str(path), case.program.size()) if case else (None, 0)
            tally.findings += [Finding(failure, nmethod.collector, *where) for failure in refutations(nmethod, results)]
            if as_json:
                verdicts = {rule: result._asdict() for rule, result in results.items()}
                rows.append({"file": str(path), "method": nmethod.name, "verdicts": verdicts})
            else:
                _print_verdicts(path, nmethod, results)
    return tally, rows


def _print_verdicts(path: Path, nmethod: NMethod, results: dict[Rule, Result]) -> None:
    by_verdict = {verdict: [rule for rule in results if results[rule].verdict is verdict] for verdict in Verdict}
    counts = ", ".join(f"{len(rules)} {verdict}" for verdict, rules in by_verdict.items() if rules)
    print(f"{path}: {nmethod.name}{' (OSR)' if nmethod.is_osr else ''}: {counts}", flush=True)
    notes: dict[str, list[Rule]] = {}
    for rule, result in results.items():
        if result.verdict is Verdict.REFUTED:
            way = " -> ".join(f"+{pc - nmethod.base:#x}" for pc in (nmethod.entry, *result.path, result.pc or 0))
            notes.setdefault(f"refuted on the path {way}", []).append(rule)
        elif result.verdict is Verdict.UNKNOWN:
            where = f" at {nmethod.describe(result.pc)}" if result.pc else ""
            notes.setdefault(f"unknown{where}: {result.reason}", []).append(rule)
        for loop in result.exempt:
            notes[f"exempts {loop}"] = [rule]
    for note, rules in notes.items():
        print(f"    {'all rules' if len(rules) == len(results) else ', '.join(rules)}: {note}")
