"""Finds the switches under which a failure goes away. They tell one bug from another, and where to look for it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from ....hotspot.jvm.flags import can_change, name_of, overridden
from ....hotspot.jvm.jdk import Jdk
from ....hotspot.jvm.switches import each_that_matters, possible_cures
from ....oracles.rules import Rule
from ...cases.jvm_case import JvmCase, Setup
from ...findings.failure import HANG, Failure
from ...generator.jdk.setups import sets_pace
from .attempts import Attempt, attempts
from .reduction import HANG_PATIENCE
from .workbench import PATIENCE, FlagsRefused, Workbench

_SERIAL, _NO_POLLS = "-XX:+UseSerialGC", "-XX:-UseCountedLoopSafepoints"
# Each of these cures so many bugs that it gets a JVM to itself. A JDK's other switches are tried in groups.
COMMON_CURES = (
    *(_NO_POLLS, "-XX:LoopMaxUnroll=0", "-XX:-PartialPeelLoop", "-XX:-LoopUnswitching"),
    *("-XX:-UseLoopPredicate", "-XX:-RangeCheckElimination", "-XX:-UseSuperWord", "-XX:-SplitIfBlocks"),
    *("-XX:-DoEscapeAnalysis", "-XX:-UseOnStackReplacement", _SERIAL),
)
# With these a probe has no polls to miss, or stays in the interpreter once it has deoptimized.
_NO_CURES_OF_A_PROBE = (_NO_POLLS, "-XX:-UseOnStackReplacement")
OTHER_SEEDS, _SEEDS_TO_CURE = range(1, 7), 2


def rarer_cures(jdk: Jdk) -> list[str]:
    """Returns the flags that turn off the JDK's other optimizations."""
    supported = (switch for switch in jdk.switches if switch.is_supported)
    return [cure for cure in possible_cures(supported) if cure not in COMMON_CURES and not sets_pace(cure)]


def cures_of(bench: Workbench, case: JvmCase, failure: Failure, more: Iterable[str] = ()) -> tuple[str, ...]:
    """A flaky failure may pass by luck, so it gets none."""
    if case.attempts > 1:
        return ()
    singly = dict.fromkeys((*COMMON_CURES, *more))
    common = [cure for cure in singly if is_cured(bench, case, failure, cure)]

    def may_cure(group: Sequence[str]) -> bool:
        try:
            return not any(failure.is_like(each.failure) for each in _tries_with(bench, case, failure, group))
        except FlagsRefused:
            return len(group) > 1

    others = [cure for cure in rarer_cures(bench.jdk) if cure not in singly and cure not in case.setup.flags]
    rarer = [cure for cure in each_that_matters(others, may_cure) if is_cured(bench, case, failure, cure)]
    for reseeded in _failing_with_other_seeds(bench, case, failure) if rarer else ():
        rarer = [cure for cure in rarer if is_cured(bench, reseeded, failure, cure)]
    cures = (*common, *rarer)
    # A failure that came three times in three may still be flaky. Then a cure will not hold a second time.
    needs_no_check = failure.is_refutation or failure.rests_on_time  # the one is sure, and the other slow
    return cures if needs_no_check or all(is_cured(bench, case, failure, cure) for cure in cures) else ()


def is_cured(bench: Workbench, case: JvmCase, failure: Failure, cure: str) -> bool:
    if cure in _NO_CURES_OF_A_PROBE and (case.has_probe or Rule.POLL_DISTANCE in case.setup.proved):
        return False
    if cure == _SERIAL and (case.collector in ("serial", "parallel") or "serial" not in bench.jdk.collectors):
        return False
    if cure in case.setup.flags or not bench.jdk.has(cure):
        return False
    try:
        # Neither another failure nor code that the prover cannot judge is a cure.
        return not any(each.failure or each.tally.unknown_reasons for each in _tries_with(bench, case, failure, [cure]))
    except FlagsRefused:
        return False


def _tries_with(bench: Workbench, case: JvmCase, failure: Failure, cures: Sequence[str]) -> Iterator[Attempt]:
    setup = _with_cures(case.setup, cures)
    if case.has_probe:
        # Lower than the reducer's limit, or a loop that is merely a little faster would seem cured.
        setup = setup._replace(flags=(*setup.flags, "-XX:SafepointTimeoutDelay=150"))
    patience = HANG_PATIENCE if failure.signature == HANG else PATIENCE
    return islice(
        attempts(bench, replace(case, setup=setup), quick=True, patience=patience, sought=failure), case.attempts
    )


def _with_cures(setup: Setup, cures: Sequence[str]) -> Setup:
    if _SERIAL in cures:
        # With G1's polls, so that only the barriers differ.
        polls = ("-XX:+UseCountedLoopSafepoints", "-XX:LoopStripMiningIter=1000")
        return setup._replace(collector="serial", flags=overridden(polls, setup.flags))
    cures = [*cures, "-XX:LoopStripMiningIter=0"] if _NO_POLLS in cures else cures
    names = set(map(name_of, cures))
    changes = (tuple(flag for flag in flags if name_of(flag) not in names) for flags in setup.recompilations)
    recompilations = tuple(flags or tuple(filter(can_change, cures)) for flags in changes)
    return setup._replace(flags=overridden(setup.flags, cures), recompilations=recompilations)


def _failing_with_other_seeds(bench: Workbench, case: JvmCase, failure: Failure) -> Iterable[JvmCase]:
    """Any change to the graph changes what a seed does to it, so a true cure must hold for other seeds too."""
    if "StressSeed" not in map(name_of, case.setup.flags):
        return ()
    setups = (_with_cures(case.setup, [f"-XX:StressSeed={seed}"]) for seed in OTHER_SEEDS)
    cases = (replace(case, setup=setup) for setup in setups)
    failing = (each for each in cases if failure.is_like(next(_tries_with(bench, each, failure, ())).failure))
    return islice(failing, _SEEDS_TO_CURE)
