"""`oopsieve fuzz`: runs a campaign in its folder, with progress, until a limit or a signal."""

from __future__ import annotations

import signal
import sys
from pathlib import Path
from typing import Any, NamedTuple

from ..campaign.budget import Limits
from ..campaign.pools import open_pool
from ..campaign.runner import Campaign
from ..campaign.store import claimed
from ..campaign.subject import Summary
from ..findings.conclusion import Demands
from ..findings.finding import Standing
from ..subjects.choice import FuzzRequest, subject_for
from ..system.files import require_writable
from ..system.status import Status
from ..system.workers import Pool
from .progress import progress
from .summary import print_ending


class CampaignOptions(NamedTuple):
    folder: Path
    seed: int | None
    limits: Limits
    jobs: int | None
    scheduler: str | None
    as_json: bool


def fuzz_subject(request: FuzzRequest, options: CampaignOptions, demands: Demands) -> Status:
    with subject_for(request, demands, options.folder) as subject:
        require_writable(options.folder)
        with (
            open_pool(subject, options.limits, options.jobs, options.scheduler) as (pool, workers),
            claimed(options.folder) as store,
        ):
            campaign = Campaign(store, subject, options.seed)
            _print_opening(campaign, options.folder, workers)
            _run_with_progress(campaign, options.limits, pool)
    summary = subject.summary(campaign.tally, campaign.total)
    if not options.as_json:
        _print_summary(campaign, summary)
    facts = {
        **summary.facts,
        "seed": campaign.seed,
        "builds": subject.builds,
        "programs_this_run": campaign.tally.counts["programs"],
        "doubts": subject.doubts,
    }
    if not subject.is_model:
        facts |= {"compilations": campaign.total.counts["compilations"], "seconds": round(campaign.seconds, 1)}
        facts |= {"triage_seconds": round(campaign.triage.spent + campaign.tally.counts["crash_search_seconds"], 1)}
    return print_ending(campaign.total, campaign.conclusion(demands), options.as_json, facts)


def _print_opening(campaign: Campaign, folder: Path, workers: str) -> None:
    print(f"{campaign.subject.title}: seed {campaign.seed}, {workers}", file=sys.stderr)
    if done := campaign.total.counts["programs"]:
        where = f"at program {campaign.first_index:,} of that seed"
        print(f"The campaign in {folder} has {done:,} programs, and goes on {where}.", file=sys.stderr)
    for compiler, count in campaign.findings_of_others().items():
        print(f"{folder} also has new findings of {compiler}, which this run leaves alone: {count}", file=sys.stderr)


def _run_with_progress(campaign: Campaign, limits: Limits, pool: Pool) -> None:
    counts = campaign.tally.counts

    def describe(seconds: float) -> str:
        new = sum(entry.finding.standing is Standing.NEW for entry in campaign.entries)
        done = (
            f"{counts['programs']:,} programs ({counts['programs'] / max(seconds, 1):.0f}/s), {counts['runs']:,} runs"
        )
        return f"{seconds:4.0f}s  {done}, {counts['nmethods_proved']:,} proofs, {new} new findings"

    def interrupt(number: int, _: object) -> None:
        campaign.interrupted = True
        signal.signal(number, handlers[number])  # a second one does not wait

    handlers: dict[int, Any] = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with progress(describe) as step:
            campaign.run(limits, pool, step)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if campaign.interrupted:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)


def _print_summary(campaign: Campaign, summary: Summary) -> None:
    if summary.shows_amount:
        print(_describe_amount(campaign))
    print(*summary.lines, sep="\n")
    for key, label in summary.events.items():
        print(f"  {campaign.total.counts[key]:>12,}  {label}")


def _describe_amount(campaign: Campaign) -> str:
    own, total = campaign.tally.counts, campaign.total.counts
    done = f"{own['programs']:,} programs, {own['nmethods']:,} nmethods and {own['runs']:,} runs"
    text = f"{done} in {campaign.seconds:.0f} s, from seed {campaign.seed}."
    if total != own:
        text += f" With earlier runs that makes {total['programs']:,} programs, which are counted below."
    return text
