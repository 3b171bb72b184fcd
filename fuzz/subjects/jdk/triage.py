"""From a suspicion to a finding: it must recur in a fresh JVM, go away under -Xint, and fail as a standalone file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ....hotspot.harness.standalone import PROGRAM, Disturbance, standalone_source
from ....oracles.rules import Rule
from ...cases.jvm_case import JvmCase, Setup
from ...findings.failure import HANG, Failure
from .attempts import attempts, quick_failures
from .expected import Expected
from .reduction import HANG_PATIENCE
from .workbench import PATIENCE, Workbench

TRIES = 3
FLAKY_ATTEMPTS = 4
_HARDER = 8  # times the collections, for a failure that needs luck
_FALLBACKS = 4


class Reproducer(NamedTuple):
    case: JvmCase
    failure: Failure
    source: str  # of the standalone Java file
    failed: int
    tries: int


def interpreted(setup: Setup) -> Setup:
    return setup._replace(flags=(*(flag for flag in setup.flags if flag != "-Xcomp"), "-Xint"))


def confirmed(bench: Workbench, case: JvmCase, failure: Failure) -> JvmCase | None:
    """Returns the case with as many collections and attempts as it needs to fail alone."""
    harder = replace(case, setup=case.setup.harder(_HARDER, failure.rule is Rule.CRASH))
    # A time limit can be missed on a busy machine, so what rests on one must recur every time.
    is_timed = failure.rests_on_time
    variants = [case, harder] if harder != case and not is_timed else [case]
    for variant in variants:
        tries = (failure.is_like(found) for found in quick_failures(bench, variant, failure))
        first = next(tries)
        if first and next(tries):
            return variant
        if not is_timed and (first or any(islice(tries, TRIES))):
            return replace(harder, attempts=FLAKY_ATTEMPTS)
    return None


def failure_when_interpreted(bench: Workbench, case: JvmCase) -> Failure | None:
    tries = attempts(bench, replace(case, setup=interpreted(case.setup)._replace(proved=())), patience=4 * PATIENCE)
    return next((attempt.failure for attempt in islice(tries, case.attempts) if attempt.failure), None)


def standalone(bench: Workbench, name: str, case: JvmCase, failure: Failure | None) -> str:
    source = bench.java_source(PROGRAM, Expected(case.program), case.setup, failure.outcomes if failure else None)
    summary = "A program from oopsieve."
    if failure:
        ending = (
            "The prover says so of the compiled code, and the test may pass."
            if failure.is_refutation
            else "It passes with -Xint."
        )
        summary = f"{failure.rule} on JDK {bench.jdk}: {failure.detail}. {ending}"
    is_probe = case.has_probe and (failure is None or failure.rule is not Rule.WRONG_RESULT)
    setup = bench.feasible(case.setup)
    disturbance = Disturbance(setup.collector, setup.collections, setup.schedule, setup.recompilations)
    return standalone_source(bench.jdk, name, source, bench.flags(setup), disturbance, is_probe, summary)


def reproducer(bench: Workbench, name: str, steps: Sequence[JvmCase], failure: Failure) -> Reproducer | None:
    """Returns the smallest step that is still refuted, or whose standalone file fails and passes with -Xint."""
    places = dict.fromkeys(max(0, len(steps) - 2**back) for back in range(_FALLBACKS))
    for case in (steps[place] for place in dict.fromkeys((*places, 0))):
        # What a run printed of its sightings holds only for this very program.
        is_hang = failure.signature == HANG  # Each try at that takes all of our patience.
        again = quick_failures(bench, case, failure, HANG_PATIENCE if is_hang else PATIENCE)
        latest = next(filter(failure.is_like, islice(again, TRIES * case.attempts)), None)
        if latest is None:
            continue
        tries, source = (1 if is_hang else TRIES) * case.attempts, standalone(bench, name, case, latest)
        if failure.is_refutation:
            return Reproducer(case, latest, source, 0, 0)
        setups = [case.setup] * tries + [interpreted(case.setup)]
        *runs, control = bench.run_standalone(name, source, setups)
        failed = [run for run in runs if run and failure.is_like(run)]
        needed = tries if failure.rule is Rule.POLL_DISTANCE else 1
        if len(failed) >= needed and control is None:
            shown = replace(failed[0], outcomes=latest.outcomes)
            case = replace(case, attempts=1 if len(failed) == tries else min(20, 4 * tries // len(failed)))
            return Reproducer(case, shown, standalone(bench, name, case, shown), len(failed), tries)
    return None
