"""`oopsieve fuzz --jdk`."""

from __future__ import annotations

import random
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...hotspot.flags import COLLECTOR_SWITCHES, name_of, objection, with_harness
from ...hotspot.jdk import Jdk
from ...hotspot.process import JdkError
from ..generator.jdk.setups import KNOBS, flags_of
from ..jdk.campaign import JdkCampaign
from ..jdk.trial import JdkPlan, Target
from ..plan import Limits, Proofs
from ..registry import collectors_named
from ..tally import Tally
from .fuzz import all_cores, drive
from .inputs import require_writable
from .jdks import open_jdks, scratch_folder
from .status import Refusal
from .summary import print_counts

MAX_WASTED, ENOUGH_PROBES = 0.5, 40
_EXERCISED = {
    "programs_run_as_c2": "programs ran as C2 code",
    "wasted_programs": "were wasted: not C2 code, or no collection moved their objects",
    "collections": "collections",
    "objects_moved": "objects moved",
    "programs_proved": "programs were proved too",
    "osr_nmethods": "OSR nmethods",
    "deoptimizations": "deoptimizations",
    "probes": "poll probes",
    "probes_answered": "of those answered a safepoint request from within C2 code",
}
_UNUSUAL = {
    "setups_refused": "sets of flags that the JVM refused, and that were replaced by plain ones",
    "timeouts_not_repeated": "probes that were slow to answer, but not when tried again",
    "probes_without_polls": "probes were not judged, as the flags let loops run without polls",
}


class JdkRequest(NamedTuple):
    homes: Sequence[Path]
    collectors: Sequence[str]
    flags: Sequence[str]
    varied: Sequence[str]
    probes: bool
    seed: int | None
    proofs: Proofs


def fuzz_jdks(
    request: JdkRequest, limits: Limits, jobs: int | None, folder: Path, as_json: bool
) -> tuple[Tally, dict[str, Any], list[str]]:
    """Also gives more keys for the JSON, and the reasons why finding nothing would be no verdict."""
    require_writable(folder)
    with scratch_folder() as scratch:
        plan = plan_for(request, scratch)
        seed, targets, jdks = plan.seed, plan.targets, [target.jdk for target in plan.targets]
        campaign, jobs = JdkCampaign(plan, folder), jobs or all_cores()
        for jdk, collectors, _ in targets:
            print(f"Fuzzing JDK {jdk} under {', '.join(collectors)}: seed {seed}, jobs {jobs}", file=sys.stderr)
        start = time.monotonic()
        try:
            drive(campaign, limits, jobs)
        except JdkError as failure:
            campaign.causes.doubts.append(f"the campaign ended early: {failure}")
        seconds = time.monotonic() - start
    counts, doubts = campaign.tally.counts, list(campaign.causes.doubts)
    if not as_json:
        print(f"{counts['programs']:,} programs, {counts['nmethods']:,} nmethods and {counts['runs']:,} runs", end=" ")
        print(f"in {seconds:.0f} s, from seed {seed}. This tested HotSpot itself: JDK {', '.join(map(str, jdks))}.\n")
        print_counts(campaign.tally, _EXERCISED | {key: label for key, label in _UNUSUAL.items() if counts[key]})
    if counts["wasted_programs"] > MAX_WASTED * counts["programs"]:
        doubts.append("most programs did not run as C2 code while collections moved their objects")
    if request.proofs is Proofs.ALL and counts["nmethods_proved"] < counts["programs_run_as_c2"] * len(targets):
        doubts.append("--proofs all is not met, as a JDK did not print its code; before 13 that takes hsdis")
    if counts["probes"] >= ENOUGH_PROBES and not counts["probes_answered"] and not campaign.tally.findings:
        doubts.append("no poll probe ran as C2 code for long enough; --no-probes leaves them out")
    described = [
        {"home": str(t.jdk.home), "version": str(t.jdk), "build": t.jdk.build, "gc": t.collectors} for t in targets
    ]
    return campaign.tally, {"seed": seed, "jdks": described, "doubts": doubts}, doubts


def plan_for(request: JdkRequest, scratch: Path) -> JdkPlan:
    varied = tuple(map(_states, request.varied))
    states = [state for pair in varied for state in pair]
    given = [*request.flags, *(flag for state in states for flag in state)]
    for cause in filter(None, (objection(flag, {name_of(flag)}) for flag in given)):
        raise Refusal(cause.replace("'gc'", "--gc"))
    targets = tuple(_target(bench.jdk, request, states, scratch) for bench in open_jdks(request.homes, scratch))
    seed = random.randrange(1 << 32) if request.seed is None else request.seed
    return JdkPlan(seed, targets, scratch, tuple(request.flags), varied, request.probes, request.proofs)


def _states(flag: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Off and on. A flag with a value is left out or given."""
    switch = re.fullmatch(r"(?:-XX:)?[+-]?(\w+)", flag) if not re.match("-[XD](?!X:)", flag) else None
    if switch:
        return (f"-XX:-{switch[1]}",), (f"-XX:+{switch[1]}",)
    return (), (flag if flag.startswith("-") else f"-XX:{flag}",)


def _target(jdk: Jdk, request: JdkRequest, states: Sequence[Sequence[str]], scratch: Path) -> Target:
    chosen = set() if request.collectors else set(jdk.collectors)
    for name in request.collectors:
        family = set(collectors_named(name, COLLECTOR_SWITCHES))
        if not family:
            raise Refusal(
                f"unknown collector '{name}'; expected {', '.join(COLLECTOR_SWITCHES)}, or a family such as zgc"
            )
        if family.isdisjoint(jdk.collectors):
            raise Refusal(f"--jdk {jdk.home}: JDK {jdk} has no {name}; it has {', '.join(jdk.collectors)}")
        chosen |= family
    collectors = tuple(name for name in jdk.collectors if name in chosen)
    for collector in collectors:
        for state in dict.fromkeys(map(tuple, states or [()])) if request.flags or states else ():
            flags = [*request.flags, *state]
            if complaint := jdk.complaint([*jdk.collectors[collector], *with_harness(flags)], scratch):
                raise Refusal(f"--jdk {jdk.home}: under {collector} it refuses {' '.join(flags)}: {complaint}")
    # That a JDK has a flag does not say which words it takes for a value.
    refused = {
        flag
        for knob in KNOBS
        for flag in {flag for setting in knob.settings for flag in flags_of(setting) if re.search("=[a-z]", flag)}
        for collector in collectors
        if collector.startswith(knob.collectors or "") and jdk.complaint([*jdk.collectors[collector], flag], scratch)
    }
    return Target(jdk, collectors, frozenset(refused))
