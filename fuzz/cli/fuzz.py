"""`oopsieve fuzz` and `oopsieve faults`."""

from __future__ import annotations

import os
import random
import signal
import sys
import time
from collections.abc import Callable
from difflib import get_close_matches
from inspect import getdoc
from pathlib import Path
from typing import Protocol

from ...model.faults import FAULTS
from ...model.faults.loops import LEMMA_FAULTS
from ..campaign import Campaign
from ..plan import Limits, Plan, Proofs
from ..registry import COLLECTORS, collectors_named
from ..tally import Finding, Tally
from .inputs import require_writable
from .progress import progress
from .status import Refusal
from .summary import print_exercised


def make_plan(names: list[str], fault: str | None, seed: int | None, proofs: Proofs) -> Plan:
    for name in names:
        if not collectors_named(name):
            raise Refusal(f"unknown collector '{name}'; expected {', '.join(COLLECTORS)}, or a family such as zgc")
    chosen = [known for known in COLLECTORS if not names or any(known in collectors_named(name) for name in names)]
    if fault is not None:
        fault = fault.lower()
        if fault in [only.name for only in LEMMA_FAULTS]:
            raise Refusal(f"the fault {fault} breaks no rule; only 'oopsieve lemmas --fault {fault}' rejects it")
        if fault not in FAULTS:
            close = "".join(f"did you mean {name}? " for name in get_close_matches(fault[:80], FAULTS, n=1))
            raise Refusal(f"unknown fault '{fault}'; {close}'oopsieve faults' lists them")
        if not (chosen := list(filter(FAULTS[fault].applies_to, chosen))):
            raise Refusal(f"the fault {fault} applies only to {' and '.join(FAULTS[fault].collectors or ())}")
    return Plan(random.randrange(1 << 32) if seed is None else seed, tuple(chosen), fault, proofs)


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Driven(Protocol):
    tally: Tally
    interrupted: bool

    def run(self, limits: Limits, jobs: int, on_progress: Callable[[Finding | None], None]) -> None: ...


def drive(campaign: Driven, limits: Limits, jobs: int) -> None:
    """Runs it with progress, until a limit or Ctrl-C."""
    counts = campaign.tally.counts

    def describe(seconds: float) -> str:
        programs, proofs, found = counts["programs"], counts["nmethods_proved"], len(campaign.tally.findings)
        done = f"{programs:,} programs ({programs / max(seconds, 1):.0f}/s), {counts['runs']:,} runs"
        return f"{seconds:4.0f}s  {done}, {proofs:,} proofs, {found} findings"

    def news(finding: Finding | None) -> str | None:
        return f"Found {finding.failure.rule} under {finding.collector}: {finding.case}" if finding else None

    def interrupt(*_: object) -> None:
        campaign.interrupted = True
        signal.signal(signal.SIGINT, handler)  # a second Ctrl-C does not wait

    handler = signal.signal(signal.SIGINT, interrupt)
    try:
        with progress(describe) as step:
            campaign.run(limits, jobs, lambda finding: step(news(finding)))
    finally:
        signal.signal(signal.SIGINT, handler)
    if campaign.interrupted:
        print("Interrupted. This is what was done so far.", file=sys.stderr)


def run_campaign(plan: Plan, limits: Limits, jobs: int | None, folder: Path, as_json: bool) -> Tally:
    require_writable(folder)
    campaign, jobs = Campaign(plan, folder), jobs or all_cores()
    planted = f", with the fault {plan.fault}" if plan.fault else ""
    print(f"Fuzzing {', '.join(plan.collectors)}{planted}: seed {plan.seed}, jobs {jobs}", file=sys.stderr)
    start = time.monotonic()
    drive(campaign, limits, jobs)
    seconds, counts = time.monotonic() - start, campaign.tally.counts
    if not as_json:
        share = counts["programs_proved"] / max(1, counts["programs"])
        print(f"{counts['programs']:,} programs, {counts['nmethods']:,} nmethods and {counts['runs']:,} runs", end=" ")
        print(f"in {seconds:.0f} s, from seed {plan.seed}. {share:.1%} of the programs were proved too.")
        print("This tested oopsieve's model of the compiler and collectors, and no HotSpot code.\n")
        print_exercised(campaign.tally)
    return campaign.tally


def list_faults() -> None:
    for fault in FAULTS.values():
        print(f"{fault.name}  ({', '.join(fault.collectors or ['any collector'])}; {fault.origin})")
        print(f"    {' '.join((getdoc(fault.override) or '').split())}")
