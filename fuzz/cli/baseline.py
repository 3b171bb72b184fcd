"""`oopsieve fuzz --jdk --baseline-jdk`."""

from __future__ import annotations

import sys
from itertools import count
from pathlib import Path
from typing import Any

from ...hotspot.process import JdkError
from ..jdk.baseline import Difference
from ..jdk.campaign import BaselineCampaign
from ..jdk.case_text import format_jvm_case
from ..plan import Limits, Proofs
from ..proving import Barrier
from ..tally import Tally
from .fuzz import all_cores, drive
from .fuzz_jdk import JdkRequest, plan_for
from .inputs import require_writable
from .jdks import scratch_folder
from .status import Refusal


def compare_builds(
    request: JdkRequest, home: Path, limits: Limits, jobs: int | None, folder: Path, as_json: bool
) -> tuple[Tally, dict[str, Any], list[str]]:
    """Also gives more keys for the JSON, and the reasons why finding nothing would be no verdict."""
    if len(request.homes) != 1 or request.proofs is Proofs.NONE:
        raise Refusal("--baseline-jdk is compared with one --jdk, and needs proofs")
    require_writable(folder)
    with scratch_folder() as scratch:
        plan = plan_for(request, scratch)
        # The user's flags may be new in the build under test.
        (target,), (baseline,) = (
            plan.targets,
            plan_for(request._replace(homes=[home], flags=[], varied=[]), scratch).targets,
        )
        collectors = tuple(name for name in target.collectors if name in baseline.collectors)
        campaign = BaselineCampaign(plan._replace(targets=(target._replace(collectors=collectors),)), baseline, folder)
        if not collectors:
            raise Refusal(f"JDK {target.jdk} and JDK {baseline.jdk} have no collector in common among those asked for")
        print(
            f"Comparing JDK {target.jdk} with {baseline.jdk} under {', '.join(collectors)}: seed {plan.seed}",
            file=sys.stderr,
        )
        try:
            drive(campaign, limits, jobs or all_cores())
        except JdkError as failure:
            campaign.causes.doubts.append(f"the campaign ended early: {failure}")
    counts, doubts = campaign.tally.counts, list(campaign.causes.doubts)
    rows = [_saved(difference, folder / "differences", plan.seed) for difference in campaign.differences]
    if not as_json:
        for difference, row in zip(campaign.differences, rows, strict=True):
            _print(difference, row["case"])
        shown = f"; the first {len(rows)} are shown" if counts["differing_slots"] > len(rows) else ""
        print(f"{counts['nmethods']:,} pairs of nmethods, with {counts['barriers_compared']:,} barriers.", end=" ")
        print(f"The builds differ at {counts['differing_slots']:,} slots{shown}.")
    if not counts["differing_slots"]:
        doubts.append("no barrier differs between the two builds, so these programs did not exercise the change")
    return campaign.tally, {"seed": plan.seed, "differences": rows, "doubts": doubts}, doubts


def _saved(difference: Difference, folder: Path, seed: int) -> dict[str, Any]:
    folder.mkdir(parents=True, exist_ok=True)
    text = format_jvm_case(difference.case, f"Two builds differ in the barriers of {difference.origin} of seed {seed}.")
    stem = f"{seed}-{difference.origin.rpartition(' ')[2]}"
    paths = (folder / f"{stem}{f'-{copy}' if copy else ''}.case" for copy in count())
    path = next(path for path in paths if not path.exists() or path.read_bytes() == text.encode())
    path.write_text(text, "utf-8")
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
