"""Runs a campaign in its folder, with progress, until a limit or a signal."""

from __future__ import annotations

import os
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ...hotspot.process import JdkError
from ..campaign.runner import Campaign
from ..campaign.store import claimed
from ..campaign.subject import Subject
from ..findings.finding import Standing
from ..subjects.loading import require_writable
from ..subjects.model.plan import Limits
from ..system.status import Refusal, Status
from ..system.workers import LocalPool, Pool
from .progress import progress


class CampaignOptions(NamedTuple):
    folder: Path
    seed: int | None
    limits: Limits
    jobs: int | None
    scheduler: str | None
    as_json: bool


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_campaign(subject: Subject, title: str, options: CampaignOptions) -> Campaign:
    """Its total then has the findings, and its subject the reasons why finding nothing would be no verdict."""
    require_writable(options.folder)
    with _pool(options, subject.batch) as (pool, workers), claimed(options.folder) as store:
        campaign = Campaign(store, subject, options.seed)
        print(f"{title}: seed {campaign.seed}, {workers}", file=sys.stderr)
        if done := campaign.total.counts["programs"]:
            where = f"at program {campaign.first_index:,} of that seed"
            print(f"The campaign in {options.folder} has {done:,} programs, and goes on {where}.", file=sys.stderr)
        others = Counter(
            entry.compiler
            for entry in store.entries()
            if entry.compiler not in subject.builds and entry.finding.standing is Standing.NEW
        )
        for compiler, count in others.items():
            print(
                f"{options.folder} also has new findings of {compiler}, which this run leaves alone: {count}",
                file=sys.stderr,
            )
        try:
            _drive(campaign, options.limits, pool)
        except JdkError as failure:
            subject.doubts.append(f"the campaign ended early: {failure}")
        campaign.total.findings = campaign.findings()
    return campaign


def facts_of(campaign: Campaign) -> dict[str, Any]:
    """More keys for the JSON."""
    return {
        "seed": campaign.seed,
        "builds": campaign.subject.builds,
        "programs_this_run": campaign.tally.counts["programs"],
        "doubts": campaign.subject.doubts,
    }


def describe_amount(campaign: Campaign) -> str:
    own, total = campaign.tally.counts, campaign.total.counts
    done = f"{own['programs']:,} programs, {own['nmethods']:,} nmethods and {own['runs']:,} runs"
    earlier = f" With earlier runs that makes {total['programs']:,} programs, which are counted below."
    return f"{done} in {campaign.seconds:.0f} s, from seed {campaign.seed}." + earlier * (total != own)


@contextmanager
def _pool(options: CampaignOptions, batch: int) -> Iterator[tuple[Pool, str]]:
    if options.scheduler is None:
        jobs, programs = options.jobs or all_cores(), options.limits.programs
        yield LocalPool(min(jobs, programs // batch + 2) if programs else jobs), f"jobs {jobs}"
        return
    try:
        from ..campaign.cluster import Cluster

        cluster = Cluster(options.scheduler)
    except ImportError:
        raise Refusal(
            "--scheduler needs dask: install oopsieve with its extra, as in pip install '.[cluster]'"
        ) from None
    except ValueError:
        raise Refusal("--scheduler takes an address such as tcp://HOST:8786") from None
    except OSError as failure:
        raise Refusal(f"--scheduler: {failure}", Status.NO_VERDICT) from None
    with closing(cluster):
        yield cluster, f"{cluster.jobs} workers"


def _drive(campaign: Campaign, limits: Limits, pool: Pool) -> None:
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
    except JdkError:
        campaign.subject.require_same_builds()  # the likeliest cause
        raise
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if campaign.interrupted:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
