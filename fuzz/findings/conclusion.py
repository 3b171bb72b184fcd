"""Decides between the exit statuses 0, 1 and 3. Status 0 promises that everything that was asked for ran and held."""

from __future__ import annotations

from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from ..system.status import Status
from .finding import Standing
from .tally import STALE_PRE_BARRIER, Tally


class Demands(NamedTuple):
    """Says how much may stay unproved in a run that still passes."""

    max_unknown: float  # a share of the nmethods, for each rule
    require_proved: bool = True  # if set, `checked` counts as unknown
    counts_loops: bool = False  # if set, `poll-distance` is held to `max_unknown` too


class Conclusion(NamedTuple):
    status: Status
    doubts: Sequence[str]  # the reasons why finding nothing is no verdict


def conclude(
    tally: Tally, demands: Demands, doubts: Sequence[str] = (), *, unmet: bool = False, this_run: Tally | None = None
) -> Conclusion:
    """A new finding or an `unmet` expectation outweighs any doubt.

    The `tally` of a campaign includes its earlier runs. Their findings count, but only `this_run` can earn status 0.
    """
    if unmet or any(finding.standing is Standing.NEW for finding in tally.findings):
        return Conclusion(Status.FOUND, doubts)
    if doubts:
        return Conclusion(Status.NO_VERDICT, doubts)
    if shortfall := _shortfall(this_run or tally, demands):
        return Conclusion(Status.NO_VERDICT, [shortfall])
    return Conclusion(Status.NOTHING_FOUND, [])


def _shortfall(tally: Tally, demands: Demands) -> str | None:
    if not (tally.counts["nmethods"] or tally.counts["programs"]):
        return "nothing was exercised"
    if demands.require_proved and (count := tally.stale_pre_barriers):  # It is a miscompile, so no share excuses it.
        what = f"nmethods whose pre-barrier misses a racing store ({STALE_PRE_BARRIER}): {count:,}"
        return f"{what}; --require checked would accept these"
    shares = tally.unknown_shares(demands.require_proved, demands.counts_loops)
    rule, share = max(shares.items(), key=itemgetter(1), default=(None, 0.0))
    if rule is None or share <= demands.max_unknown:
        return None
    is_checked = tally.unknown_shares(False, demands.counts_loops)[rule] <= demands.max_unknown
    limit = f"--max-unknown is {demands.max_unknown:.1%}" + (
        ", and --require checked would accept these" if is_checked else ""
    )
    return f"{rule} is {'not proved' if is_checked else 'unknown'} for {share:.1%} of the nmethods; {limit}"
