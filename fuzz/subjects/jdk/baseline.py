"""Finds the barriers that two builds of a JDK treat differently, on the same programs with the same flags.

Code addresses and debug positions shift with any change, so accesses are matched by their method and their slot.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from ....model.nmethod import PRIMITIVES, Klass
from ....oracles.rules import Rule
from ...audit.proofs import Proved
from ...campaign.subject import Step
from ...cases.jvm_case import PROVABLE_RULES, JvmCase, Setup
from ...generator.jdk.programs import generate_jdk_program
from ...judging.proving import Barrier
from .baseline_source import Source
from .batch_setups import setups_for
from .benches import bench_for
from .expected import Expected
from .plan import JdkPlan, Target
from .refutations import failures_of, method_of, program_of, prove_recorded
from .trial import BATCH, dialect_of, suspicion_of, valid_program
from .workbench import FlagsRefused, Task

_Key = tuple[str, str, str, str]  # the access, its object's type, its slot and the barrier


class Change(StrEnum):
    ELIDED = "newly elided"
    KEPT = "newly kept"


COUNTS = {Change.ELIDED: "newly_elided", Change.KEPT: "newly_kept"}  # their keys in a tally


class Difference(NamedTuple):
    change: Change
    origin: str
    method: str
    case: JvmCase
    source: Source
    baseline: list[Barrier]
    changed: list[Barrier]


class _Compilation(NamedTuple):
    proved: Proved
    source: Source


@dataclass
class ComparedBatch(Step):
    """Its tally counts only the build under test."""

    differences: list[Difference] = field(default_factory=list)


def compare_batch(plan: JdkPlan, baseline: Target, indices: range) -> list[ComparedBatch]:
    """Only a method's first compilation is compared, as the collector's timing can decide later ones."""
    target, comparison = plan.targets[0], ComparedBatch(indices.stop)
    shared = Target(target.jdk, target.collectors, target.refused | baseline.refused)
    setup = setups_for(plan, shared, indices.start // BATCH, for_probes=False)[0]
    users = {*plan.flags, *(flag for states in plan.varied for state in states for flag in state)}
    flags = tuple(flag for flag in setup.flags if flag in users or baseline.jdk.has(flag))
    setup = Setup(setup.collector, flags, 0, PROVABLE_RULES)
    generate = partial(generate_jdk_program, dialect=dialect_of([target.jdk, baseline.jdk], indices.start))
    programs = {f"program {i}": valid_program(generate, f"{plan.seed} {i}") for i in indices}
    with suppress(FlagsRefused):
        of_barriers = tuple(rule for rule in PROVABLE_RULES if rule is not Rule.POLL_DISTANCE)
        old_setup = setup._replace(flags=tuple(filter(baseline.jdk.has, flags)), proved=of_barriers)
        before = _first_compilations(plan, baseline, old_setup, programs)
        after = _first_compilations(plan, target, setup, programs)
        tally = comparison.tally
        for (origin, method), new in after.items():
            proved = new.proved
            tally.add_proof(proved.proof.results, proved.upstream)
            case = JvmCase(programs[origin].program, setup)
            for failure in failures_of(proved):
                refuted = JvmCase(case.program, setup._replace(proved=(failure.rule,)))
                comparison.suspicions.append(suspicion_of(plan, target.jdk, origin, refuted, failure))
            if old := before.get((origin, method)):
                tally.counts.update(nmethods=1, barriers_compared=len(proved.proof.barriers))
                for sites in _matched(old, new):
                    if change := change_of(*sites):
                        comparison.differences.append(Difference(change, origin, method, case, new.source, *sites))
                        tally.counts[COUNTS[change]] += 1
                    elif len(sites[0]) != len(sites[1]):
                        tally.counts["resized_slots"] += 1
        tally.counts["differing_slots"] += len(comparison.differences)
        tally.counts["programs"] += len(programs)
    return [comparison]


def _first_compilations(
    plan: JdkPlan, target: Target, setup: Setup, programs: dict[str, Expected]
) -> dict[tuple[str, str], _Compilation]:
    bench, first = bench_for(target.jdk, plan.scratch), dict[tuple[str, str], _Compilation]()
    with bench.compiled(list(programs.values()), setup) as compiled:
        origins = dict(zip(compiled.programs, programs, strict=True))
        sources = {name: Source.of(compiled, name) for name in origins}
        launch = bench.launch(compiled, list(origins), setup, Task.TEST, len(origins), recorded=origins)
        for proved in prove_recorded(launch.recordings, setup.proved, barriers=True):
            bci, name = proved.record.osr_bci, program_of(proved)
            method = method_of(proved) + ("" if bci is None else f" (OSR at {bci})")
            first.setdefault((origins[name], method), _Compilation(proved, sources[name]))
    return first


def change_of(baseline: Sequence[Barrier], changed: Sequence[Barrier]) -> Change | None:
    """Unrolling, peeling and value numbering change how many sites a slot has, which says nothing of its barriers.

    So a fate is new only if no site had it before, or if it has gained sites while the other fate has lost some.
    """
    for change, is_kept in ((Change.ELIDED, False), (Change.KEPT, True)):
        before, after = (sum(barrier.kept == is_kept for barrier in sites) for sites in (baseline, changed))
        if baseline and after > before and (not before or len(changed) - after < len(baseline) - before):
            return change
    return None


def _matched(old: _Compilation, new: _Compilation) -> Iterator[tuple[list[Barrier], list[Barrier]]]:
    before, after = _by_slot(old), _by_slot(new)
    return ((before[key], after[key]) for key in sorted(before.keys() | after.keys()))


def _by_slot(compilation: _Compilation) -> defaultdict[_Key, list[Barrier]]:
    groups, (proved, source) = defaultdict[_Key, list[Barrier]](list), compilation
    for barrier in proved.proof.barriers:
        slot = slot_name(proved.jvm.klasses.get(barrier.holder or ""), barrier.slot_offset)
        groups[barrier.access, barrier.holder or "", slot, barrier.barrier].append(source.renumbered(barrier))
    return groups


def slot_name(klass: Klass | None, offset: int | None) -> str:
    """Headers and the JDK's own fields come first and may grow, so a field is counted from its object's end."""
    if klass is None or offset is None or offset not in klass.fields:
        return f"offset {offset}"
    return f"field {sum(at > offset and type_ not in PRIMITIVES for at, type_ in klass.fields.items())}"
