"""How a command ends: findings, totals and the exit status."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

from ...oracles.proof.verdict import Verdict
from ..findings.finding import Standing
from ..findings.tally import Tally
from ..findings.text import describe_finding
from ..system.status import Status


def print_counts(tally: Tally, labels: Mapping[str, str]) -> None:
    for key, label in labels.items():
        print(f"  {tally.counts[key]:>12,}  {label}")


def conclude(
    tally: Tally,
    as_json: bool,
    max_unknown: float,
    require_proved: bool,
    extra: Mapping[str, object],
    unmet: bool = False,
    doubts: Sequence[str] = (),
    methods: Iterable[str] | None = None,
    latest: Tally | None = None,
) -> Status:
    """`methods` are more rows for the JSON, as text. Of a campaign, only the `latest` run can give a clean bill."""
    new, latest = [finding for finding in tally.findings if finding.standing is Standing.NEW], latest or tally
    if as_json:
        _print_json(tally.as_json() | dict(extra), methods)
    else:
        _print_proofs(tally)
        _print_old_findings(tally)
        for finding in new:
            print(f"\n{describe_finding(finding)}")
    for doubt in doubts:
        print(f"oopsieve: no verdict: {doubt}", file=sys.stderr)
    if new or unmet:
        return Status.FOUND
    rule, share = max(latest.unknown_shares(require_proved).items(), key=itemgetter(1), default=(None, 0.0))
    if doubts:
        return Status.NO_VERDICT
    if not (latest.counts["nmethods"] or latest.counts["programs"]):
        print("oopsieve: no verdict: nothing was exercised", file=sys.stderr)
    elif share > max_unknown:
        what = "not proved" if require_proved else "unknown"
        doubt = f"{rule} is {what} for {share:.1%} of the nmethods; --max-unknown is {max_unknown:.1%}"
        print(f"oopsieve: no verdict: {doubt}", file=sys.stderr)
    else:
        print("" if as_json else f"\nNothing {'new ' * bool(tally.findings)}found.\n", end="")
        return Status.NOTHING_FOUND
    return Status.NO_VERDICT


def _print_old_findings(tally: Tally) -> None:
    old = [finding for finding in tally.findings if finding.standing is not Standing.NEW]
    print("\n" * bool(old), end="")
    for finding in old:
        assert finding.history
        note = f"on {finding.history.replayed_on}" if finding.history.is_fixed else finding.history.note
        seen = f"{finding.failure.rule}, seen {finding.occurrences:,} time{'s' * (finding.occurrences != 1)}"
        print(f"{finding.standing:<5}  {finding.case}: {seen}" + f" ({note})" * bool(note))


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
    if tally.counts["nmethods_lost"]:
        print(f"  lost, as their JVM freed them or ended before they were read: {tally.counts['nmethods_lost']:,}")
    for reason, count in tally.unknown_reasons.most_common():
        print(f"  unknown in {count:,}: {reason}")
    for reason, count in tally.caveats.most_common():
        print(f"  only checked in {count:,}: {reason}")
