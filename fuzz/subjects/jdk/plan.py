"""`oopsieve fuzz --jdk`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ....hotspot.flags import COLLECTOR_SWITCHES, name_of, objection, with_harness
from ....hotspot.jdk import Jdk
from ...campaign.runner import Campaign
from ...cases.registry import collectors_named
from ...cli.campaigns import CampaignOptions, describe_amount, run_campaign
from ...cli.summary import print_counts
from ...generator.jdk.setups import KNOBS, flags_of
from ...system.status import Refusal
from ..model.coverage import JDK_EVENTS
from ..model.plan import Proofs
from .benches import open_jdks, scratch_folder
from .subject import JdkSubject
from .trial import JdkPlan, Target

MAX_WASTED, ENOUGH_PROBES = 0.5, 40
_UNUSUAL = {
    "wasted_programs": "programs were wasted: not C2 code, or no collection moved their objects",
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

    proofs: Proofs


def fuzz_jdks(request: JdkRequest, options: CampaignOptions) -> tuple[Campaign, dict[str, Any]]:
    """Also gives more keys for the JSON."""
    with scratch_folder() as scratch:
        plan = plan_for(request, scratch)
        targets = plan.targets
        title = "; ".join(f"JDK {jdk} under {', '.join(collectors)}" for jdk, collectors, _ in targets)
        campaign = run_campaign(JdkSubject(options.folder, plan), f"Fuzzing {title}", options)
    counts, total, doubts = campaign.tally.counts, campaign.total, campaign.subject.doubts
    if not options.as_json:
        print(describe_amount(campaign))
        print(f"This tested HotSpot itself: JDK {', '.join(str(target.jdk) for target in targets)}.\n")
        print_counts(total, JDK_EVENTS | {key: label for key, label in _UNUSUAL.items() if total.counts[key]})
    if counts["wasted_programs"] > MAX_WASTED * counts["programs"]:
        doubts.append("most programs did not run as C2 code while collections moved their objects")
    if request.proofs is Proofs.ALL and counts["nmethods_proved"] < counts["programs_run_as_c2"] * len(targets):
        doubts.append("--proofs all is not met, as not all code could be read; that takes JDK 17 or later")
    if counts["probes"] >= ENOUGH_PROBES and not counts["probes_answered"] and not total.findings:
        doubts.append("no poll probe ran as C2 code for long enough; --no-probes leaves them out")
    described = [
        {"home": str(t.jdk.home), "version": str(t.jdk), "build": t.jdk.build, "gc": t.collectors} for t in targets
    ]
    return campaign, {"jdks": described}


def plan_for(request: JdkRequest, scratch: Path) -> JdkPlan:
    """Its seed is the campaign's to set."""
    varied = tuple(map(_states, request.varied))
    states = [state for pair in varied for state in pair]
    given = [*request.flags, *(flag for state in states for flag in state)]
    for cause in filter(None, (objection(flag, {name_of(flag)}) for flag in given)):
        raise Refusal(cause.replace("'gc'", "--gc"))
    targets = tuple(_target(bench.jdk, request, states, scratch) for bench in open_jdks(request.homes, scratch))
    return JdkPlan(0, targets, scratch, tuple(request.flags), varied, request.probes, request.proofs)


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
