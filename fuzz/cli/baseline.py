"""`oopsieve fuzz --jdk --baseline-jdk`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..campaign.runner import Campaign
from ..cases.jvm_text import format_jvm_case
from ..judging.proving import Barrier
from ..subjects.jdk.baseline import Difference
from ..subjects.jdk.benches import scratch_folder
from ..subjects.jdk.plan import JdkRequest, plan_for
from ..subjects.jdk.subject import BaselineSubject
from ..subjects.model.plan import Proofs
from ..system.files import write_new
from ..system.status import Refusal
from .campaigns import CampaignOptions, run_campaign


def compare_builds(request: JdkRequest, home: Path, options: CampaignOptions) -> tuple[Campaign, dict[str, Any]]:
    """Also gives more keys for the JSON."""
    if len(request.homes) != 1 or request.proofs is Proofs.NONE:
        raise Refusal("--baseline-jdk is compared with one --jdk, and needs proofs")
    with scratch_folder() as scratch:
        plan = plan_for(request, scratch)
        (target,) = plan.targets
        # The user's flags may be new in the build under test.
        (baseline,) = plan_for(request._replace(homes=[home], flags=[], varied=[]), scratch).targets
        collectors = tuple(name for name in target.collectors if name in baseline.collectors)
        if not collectors:
            raise Refusal(f"JDK {target.jdk} and JDK {baseline.jdk} have no collector in common among those asked for")
        plan = plan._replace(targets=(target._replace(collectors=collectors),))
        subject = BaselineSubject(options.folder, plan, baseline)
        title = f"Comparing JDK {target.jdk} with {baseline.jdk} under {', '.join(collectors)}"
        campaign = run_campaign(subject, title, options)
    counts = campaign.tally.counts
    rows = [_saved(difference, options.folder / "differences", campaign.seed) for difference in subject.differences]
    if not options.as_json:
        for difference, row in zip(subject.differences, rows, strict=True):
            _print(difference, row["case"])
        shown = f"; the first {len(rows)} are shown" if counts["differing_slots"] > len(rows) else ""
        print(f"{counts['nmethods']:,} pairs of nmethods, with {counts['barriers_compared']:,} barriers.", end=" ")
        print(f"The builds differ at {counts['differing_slots']:,} slots{shown}.")
    if not counts["differing_slots"]:
        subject.doubts.append(
            "no barrier differs between the two builds, so these programs did not exercise the change"
        )
    return campaign, {"differences": rows}


def _saved(difference: Difference, folder: Path, seed: int) -> dict[str, Any]:
    text = format_jvm_case(difference.case, f"Two builds differ in the barriers of {difference.origin} of seed {seed}.")
    path = write_new(folder, f"{seed}-{difference.origin.rpartition(' ')[2]}", ".case", text)
    sides = {"baseline": difference.baseline, "jdk": difference.changed}
    return {"case": str(path), "method": difference.method} | {
        name: [barrier._asdict() for barrier in barriers] for name, barriers in sides.items()
    }


def _print(difference: Difference, path: str) -> None:
    def counted(barriers: list[Barrier]) -> str:
        return f"{sum(barrier.kept for barrier in barriers)} of {len(barriers)}"

    one = (difference.changed or difference.baseline)[0]
    print(f"{path}: {difference.method}, {one.access} of {one.slot}: {one.barrier} kept at", end=" ")
    print(f"{counted(difference.changed)} sites, and in the baseline at {counted(difference.baseline)}")
    for name, barriers in (("baseline", difference.baseline), ("jdk", difference.changed)):
        for barrier in barriers:
            print(
                f"  {name:<8} +{barrier.offset:#x} {barrier.status}" + (f"  [{barrier.source}]" * bool(barrier.source))
            )
