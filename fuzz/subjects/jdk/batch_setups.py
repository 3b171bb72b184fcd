"""Draws the collector, the flags and the schedule for each JVM of a batch."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain

from ....hotspot.jvm.flags import POLL_FLAGS, name_of, overridden
from ...campaign.budget import Proofs
from ...cases.jvm_case import COLLECTIONS, PROVABLE_RULES, Setup
from ...generator.choices import Choices
from ...generator.jdk.schedules import checking_flags, generate_schedule
from ...generator.jdk.setups import WARM_UPS, generate_flags, generate_recompilation, with_switches
from .c1_share import c1_setups
from .plan import JdkPlan, Target

# Most bugs need both a shape and some flags, and a small program costs less to compile again than to make.
FURTHER_JVMS, RECOMPILATIONS = 2, 6
# Of the JVMs. The collector's own threads race with the program only where it runs freely.
_CHECKING_PERCENT, _FREE_RUNNING_PERCENT = 60, 15
_NEVER_IDLE = "-XX:ShenandoahGCHeuristics=aggressive"  # Its own cycles race with a schedule's, and holds get stuck.
# Shenandoah's barriers go through the optimizer, and Parallel and Serial have hardly any.
_WEIGHTS, _USUAL_WEIGHT = {"shenandoah-lrb": 6, "parallel": 1, "serial": 1}, 4
_UNPROVED_EVERY = 3  # full batches, whose further JVMs get the JDK's own switches in place of proofs


def _collectors_for(choices: Choices, target: Target, number: int) -> list[str]:
    """They take turns to come first. The others are of other families, so that even one batch meets every barrier."""
    turns = range(max(_WEIGHTS.values()))
    weighted = [name for turn in turns for name in target.collectors if turn < _WEIGHTS.get(name, _USUAL_WEIGHT)]
    chosen = [weighted[number % len(weighted)]]
    for _ in range(FURTHER_JVMS):
        families = {name.partition("-")[0] for name in chosen} | {"parallel", "serial"}
        chosen.append(choices.pick([name for name in weighted if name.partition("-")[0] not in families] or weighted))
    return chosen


def _proved_jvms(proofs: Proofs, number: int) -> int:
    if proofs is Proofs.NONE:
        return 0
    return 1 if proofs is Proofs.AUTO and (number + 1) % _UNPROVED_EVERY == 0 else 1 + FURTHER_JVMS


def setups_for(plan: JdkPlan, target: Target, number: int, for_probes: bool, is_quick: bool = False) -> list[Setup]:
    """The first is for all of the batch, and the others for its small programs."""
    choices = Choices.seeded(f"{plan.seed} {'probes' if for_probes else 'quick' if is_quick else 'batch'} {number}")
    warm_up = choices.pick(WARM_UPS)  # the classes are compiled for it
    proved = 0 if for_probes else _proved_jvms(plan.proofs, number)
    users = {name_of(flag) for flag in chain(plan.flags, *chain(*plan.varied))}

    def draw(place: int, collector: str) -> Setup:
        flags = (warm_up, *generate_flags(choices, collector, target.accepts, for_probes))
        if not for_probes and place >= proved:  # An unknown switch may make code that the prover does not know.
            flags = with_switches(flags, f"{plan.seed} {number} {place}", target.switches, target.accepts)
        # A short campaign is to meet every barrier, and -Xcomp can leave the atomics as calls.
        is_first = number == 0 and not for_probes
        flags = tuple(flag for flag in flags if not (is_first and flag == "-Xcomp"))
        if not (for_probes or is_quick) and (choices.chance(_CHECKING_PERCENT) or is_first):
            flags = overridden(flags, filter(target.accepts, checking_flags(collector)))
        varied = [flag for states in plan.varied for flag in choices.pick(states)]
        setup = Setup(collector, overridden(flags, (*plan.flags, *varied)), 0, PROVABLE_RULES if place < proved else ())
        fixed = users | (POLL_FLAGS if setup.proved else set())
        return (
            setup if for_probes else _scheduled(choices, setup, lambda f: target.accepts(f) and name_of(f) not in fixed)
        )

    return [draw(*each) for each in enumerate(_collectors_for(choices, target, number)[: 1 if for_probes else None])]


def _scheduled(choices: Choices, setup: Setup, may_change: Callable[[str], bool]) -> Setup:
    schedule = generate_schedule(choices, setup.collector, setup.flags)
    setup = setup._replace(collections=COLLECTIONS if choices.chance(_FREE_RUNNING_PERCENT) else 0)
    if _NEVER_IDLE in setup.flags:
        schedule, setup = (), setup._replace(collections=COLLECTIONS)
    changes = (generate_recompilation(choices, may_change) for _ in range(RECOMPILATIONS))
    return setup._replace(schedule=schedule, recompilations=tuple(filter(None, changes)))


def full_setups(plan: JdkPlan, target: Target, turn: int) -> list[Setup]:
    first, *others = setups_for(plan, target, turn, for_probes=False)
    return [first, *others, *c1_setups(plan, target, turn, first)]


def quick_setup(plan: JdkPlan, target: Target, number: int) -> Setup:
    """One collection is enough to move the programs' objects."""
    plan = plan._replace(proofs=Proofs.NONE) if plan.proofs is Proofs.AUTO else plan
    return setups_for(plan, target, number, for_probes=False, is_quick=True)[0]._replace(schedule=(), collections=1)
