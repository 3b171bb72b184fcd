"""Prints how a command ends: its totals, findings and doubts."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from collections.abc import Iterable, Mapping

from ...oracles.proof.core.verdict import Verdict
from ..audit.dumps import Dump
from ..findings.conclusion import Conclusion
from ..findings.finding import Standing
from ..findings.tally import Tally
from ..findings.text import describe_finding
from ..report.proofs import some_of
from ..system.status import Status


def warn(message: str) -> None:
    print(f"oopsieve: {message}", file=sys.stderr)


def print_skipped(dump: Dump) -> None:
    if dump.skipped:
        print(f"{dump.path}: nmethods skipped: {dump.skipped}", file=sys.stderr)


def print_ending(
    tally: Tally,
    conclusion: Conclusion,
    as_json: bool,
    facts: Mapping[str, object],
    methods: Iterable[str] | None = None,
    tells_upstream: bool = False,
) -> Status:
    """`facts` are more keys for the JSON, and `methods` its rows for the nmethods, as text.

    Upstream findings get one line for each cause, and with `tells_upstream` their stories too.
    """
    if as_json:
        _print_json(tally.as_json() | dict(facts), methods)
    else:
        _print_proofs(tally)
        _print_old_findings(tally)
        for finding in tally.findings:
            if finding.standing is Standing.NEW or (tells_upstream and finding.standing is Standing.UPSTREAM):
                print(f"\n{describe_finding(finding)}")
    for doubt in conclusion.doubts:
        warn(f"no verdict: {doubt}")
    if conclusion.status is Status.NOTHING_FOUND and not as_json:
        print("\nNothing new found." if tally.findings else "\nNothing found.")
    return conclusion.status


def _print_old_findings(tally: Tally) -> None:
    old = [finding for finding in tally.findings if finding.standing is not Standing.NEW]
    if old:
        print()
    upstream = defaultdict(list)
    for finding in old:
        if finding.standing is Standing.UPSTREAM:
            upstream[finding.failure.rule, finding.upstream].append(finding.failure.method)
            continue
        assert finding.history
        note = f"on {finding.history.replayed_on}" if finding.history.is_fixed else finding.history.note
        seen = f"{finding.failure.rule}, seen {finding.occurrences:,} {'time' if finding.occurrences == 1 else 'times'}"
        print(f"{finding.standing:<5}  {finding.path}: {seen}" + (f" ({note})" if note else ""))
    for (rule, cause), methods in upstream.items():
        print(f"{Standing.UPSTREAM}  {rule} in {some_of(list(dict.fromkeys(methods)))}: {cause}")


def _print_json(totals: Mapping[str, object], methods: Iterable[str] | None) -> None:
    text = json.dumps(totals, indent=2)
    if methods is not None:
        print(text.removesuffix("\n}"), ',\n  "methods": [', sep="", end="")
        for number, row in enumerate(methods):
            print(f"{',' if number else ''}\n    {row}", end="")
        text = "\n  ]\n}"
    print(text)


def _print_proofs(tally: Tally) -> None:
    if proofs := tally.proofs():
        print(f"\n  {'nmethods, by rule':<22}" + "".join(f"{verdict:>9}" for verdict in Verdict))
        for rule, row in proofs.items():
            print(f"  {rule:<22}" + "".join(f"{count:>9,}" for count in row.values()))
    if tally.counts["exempt_loops"]:
        print(f"  CAS retry loops and intrinsics' loops, exempt from poll-distance: {tally.counts['exempt_loops']:,}")
    if tally.counts["nmethods_lost"]:
        print(f"  lost, as their JVM freed them first or could not be read: {tally.counts['nmethods_lost']:,}")
    for reason, count in tally.unknown_reasons.most_common():
        print(f"  unknown in {count:,}: {reason}")
    for reason, count in tally.caveats.most_common():
        print(f"  only checked in {count:,}: {reason}")
