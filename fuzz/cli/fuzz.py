"""`oopsieve fuzz` and `oopsieve faults`."""

from __future__ import annotations

from inspect import getdoc
from typing import Any

from ...model.faults import FAULTS
from ...model.faults.loops import LEMMA_FAULTS
from ..campaign.runner import Campaign
from ..cases.registry import chosen_collectors
from ..subjects.model.coverage import MODEL_EVENTS
from ..subjects.model.plan import Plan, Proofs
from ..subjects.model.subject import ModelSubject
from ..system.status import Refusal
from .campaigns import CampaignOptions, describe_amount, run_campaign
from .summary import print_counts


def make_plan(names: list[str], fault: str | None, seed: int, proofs: Proofs) -> Plan:
    fault = fault and fault.lower()
    if fault in [only.name for only in LEMMA_FAULTS]:
        raise Refusal(f"the fault {fault} breaks no rule; only 'oopsieve lemmas --fault {fault}' rejects it")
    try:
        return Plan(seed, chosen_collectors(names, fault), fault, proofs)
    except ValueError as bad:
        raise Refusal(str(bad)) from None


def fuzz_model(plan: Plan, options: CampaignOptions) -> tuple[Campaign, dict[str, Any]]:
    """Also gives more keys for the JSON."""
    planted = f", with the fault {plan.fault}" if plan.fault else ""
    campaign = run_campaign(
        ModelSubject(options.folder, plan), f"Fuzzing {', '.join(plan.collectors)}{planted}", options
    )
    counts = campaign.total.counts
    if not options.as_json:
        print(describe_amount(campaign))
        print(f"{counts['programs_proved'] / max(1, counts['programs']):.1%} of the programs were proved too.", end=" ")
        print("This tested oopsieve's model of the compiler and collectors, and no HotSpot code.\n")
        unconfirmed = {"unconfirmed": "fast runs that failed, but passed when traced"}
        print_counts(campaign.total, MODEL_EVENTS | (unconfirmed if counts["unconfirmed"] else {}))
    return campaign, {"gc": plan.collectors, "fault": plan.fault}


def list_faults() -> None:
    for fault in FAULTS.values():
        print(f"{fault.name}  ({', '.join(fault.collectors or ['any collector'])}; {fault.origin})")
        print(f"    {' '.join((getdoc(fault.override) or '').split())}")
