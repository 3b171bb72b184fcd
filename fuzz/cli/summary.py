"""How a command ends: findings, totals and the exit status."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...hotspot.flags import name_of, objection
from ...oracles.proof.verdict import Verdict
from ..jdk.finding import JvmFinding
from ..tally import Finding, Tally
from .status import Status

_EXERCISED = {
    "collections": "collections",
    "objects_moved": "objects moved",
    "slow_paths": "barrier slow paths",
    "entry_barriers": "entry barriers",
    "deoptimizations": "deoptimizations",
    "spills": "spills",
    "elisions": "elided barriers",
    "strips": "strip-mined loops",
    "derived_pointers": "derived pointers in oop maps",
    "lazy_frames": "frames fixed behind a stack watermark",
    "referents_cleared": "referents cleared",
    "racing_stores": "stores of the second mutator",
    "entries_refused": "entries refused for unloading",
    "osr_entries": "OSR entries",
}


_FILE_LABELS = {"java": "test", "hs_err": "hs_err", "replay": "ci log", "output": "output", "dump": "dump"}


def command_for(verb: str, path: str | Path) -> str:
    return f"oopsieve {verb} {shlex.quote(str(path))}"


def describe_finding(finding: Finding) -> str:
    failure = finding.failure
    seen = f", seen {finding.occurrences} times" if finding.occurrences > 1 else ""
    judge = f"by the {failure.oracle}"
    if isinstance(finding, JvmFinding):
        judge = ", ".join(filter(None, (f"JDK {finding.jdk}", finding.label)))
    lines = [f"FINDING {failure.rule} in {failure.method} ({finding.collector}, {judge}{seen})", f"  {failure.detail}"]
    lines += (f"    {step}" for step in failure.story)
    rows, replay = {}, command_for("run", finding.case or "")
    if finding.case:
        rows["case"] = f"{finding.case} ({finding.statements} statement{'s' * (finding.statements != 1)})"
    if isinstance(finding, JvmFinding):
        rows = {"flags": " ".join(finding.flags) or "none", "cures": " ".join(finding.cures), **rows}
        allowed = dict.fromkeys(f"--allow-flag={name_of(flag)}" for flag in finding.flags if objection(flag))
        replay += " " + shlex.join(["--jdk", str(finding.jdk.home), *allowed])
    rows |= {_FILE_LABELS[kind]: path for kind, path in finding.files.items()}
    if finding.case or "dump" in finding.files:
        rows["replay"] = replay if finding.case else command_for("prove", finding.files["dump"])
    return "\n".join([*lines, *(f"  {label + ':':<7} {text}" for label, text in rows.items() if text)])


def print_counts(tally: Tally, labels: Mapping[str, str]) -> None:
    for key, label in labels.items():
        print(f"  {tally.counts[key]:>12,}  {label}")


def print_exercised(tally: Tally) -> None:
    unconfirmed = {"unconfirmed": "fast runs that failed, but passed when traced"}
    print_counts(tally, _EXERCISED | (unconfirmed if tally.counts["unconfirmed"] else {}))


def conclude(
    tally: Tally,
    as_json: bool,
    max_unknown: float,
    require_proved: bool,
    extra: Mapping[str, object],
    unmet: bool = False,
    doubts: Sequence[str] = (),
    methods: Iterable[str] | None = None,
) -> Status:
    """`methods` are more rows for the JSON, as text."""
    if as_json:
        _print_json(tally.as_json() | dict(extra), methods)
    else:
        _print_proofs(tally)
        for finding in tally.findings:
            print(f"\n{describe_finding(finding)}")
    for doubt in doubts:
        print(f"oopsieve: no verdict: {doubt}", file=sys.stderr)
    if tally.findings or unmet:
        return Status.FOUND
    share = tally.unknown_share(require_proved)
    if doubts:
        return Status.NO_VERDICT
    if not (tally.counts["nmethods"] or tally.counts["programs"]):
        print("oopsieve: no verdict: nothing was exercised", file=sys.stderr)
    elif share > max_unknown:
        what = "not proved" if require_proved else "unknown"
        print(
            f"oopsieve: no verdict: {share:.1%} of a rule is {what}; --max-unknown is {max_unknown:.1%}",
            file=sys.stderr,
        )
    else:
        print("" if as_json else "\nNothing found.\n", end="")
        return Status.NOTHING_FOUND
    return Status.NO_VERDICT


def _print_json(totals: Mapping[str, object], methods: Iterable[str] | None) -> None:
    text = json.dumps(totals, indent=2)
    if methods is not None:
        print(text.removesuffix("\n}"), ',\n  "methods": [', sep="", end="")
        sys.stdout.writelines(f"{',' * bool(number)}\n    {row}" for number, row in enumerate(methods))
        text = "\n  ]\n}"
    print(text)


def _print_proofs(tally: Tally) -> None:
    if proofs := tally.proofs():
        print(f"\n  {'nmethods, by rule':<22}" + "".join(f"{verdict:>9}" for verdict in Verdict))
        for rule, row in proofs.items():
            print(f"  {rule:<22}" + "".join(f"{count:>9,}" for count in row.values()))
    if tally.counts["exempt_loops"]:
        print(f"  CAS retry loops and intrinsics' loops, exempt from poll-distance: {tally.counts['exempt_loops']:,}")
    for reason, count in tally.unknown_reasons.most_common():
        print(f"  unknown in {count:,}: {reason}")
    for reason, count in tally.caveats.most_common():
        print(f"  only checked in {count:,}: {reason}")
