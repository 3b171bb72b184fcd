"""Makes a schedule of a refutation's story: the collector is held where the prover's counterexample has it.

The counterexample gives the phase at the entry and after each safepoint. ZGC's threads have no word for their phase,
and a phase that does not matter to the proof is arbitrary. So the phases in which such damage shows are tried too.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from itertools import pairwise, product

from ....hotspot.harness.schedule import Action, Place, Round, Schedule
from ....oracles.proof.core.verdict import Result
from ....oracles.proof.core.violations import Barrier
from ....oracles.rules import Rule

_G1_MARKING = 1
_SHENANDOAH_BITS = {0x2: Action.MARKING, 0x4: Action.RELOCATING, 0x8: Action.UPDATING}
_MARKS = (Action.MARKING, Action.MARKED, Action.YOUNG_MARKING)
_MOVES = (Action.RELOCATING, Action.UPDATING, Action.YOUNG_RELOCATING)
_NUMBERS = (1, 2, 3)  # the story does not say how many places of its kind a run passes first


def schedule_for(
    collector: str, rule: Rule, result: Result, polls: Container[int], possible: Container[Action], inputs: int
) -> Schedule:
    """`polls` has the pcs of the nmethod's own polls, and `possible` the actions that the collector has."""
    rounds = (
        round_
        for round_ in dict.fromkeys(_rounds(collector, rule, result, polls))
        if all(action in possible for action in round_.actions)
    )
    return tuple(round_._replace(input=input_) for round_, input_ in product(rounds, range(inputs)))


def _rounds(collector: str, rule: Rule, result: Result, polls: Container[int]) -> Iterator[Round]:
    if result.violation and result.violation.missing is Barrier.POST:
        yield Round(before=(Action.TENURE,), after=(Action.YOUNG,))
    told = [(pc, _phase(collector, state)) for pc, state in result.phases]
    for (_, phase), (pc, onward) in pairwise(told):
        if phase and onward and phase != onward:
            yield from _changing(phase, onward, pc in polls)
    telling = _telling_phases(rule, result)
    for phase in (*(phase for _, phase in told[-1:] if phase), *telling):
        yield Round(before=_held_at(phase))
        yield Round(before=_held_at(phase)[-1:])  # with a heap that is still young
    # The rule may break at a safepoint, which is then the last step of the story.
    stops = {pc in polls for pc, _ in told[1:]} | ({True} if result.pc in polls else set())
    if rule is Rule.BAD_OOP_AT_SAFEPOINT and result.pc not in polls:
        stops.add(False)
    for is_poll in sorted(stops, reverse=True):
        for phase in telling:
            yield from _changing(phase, Action.IDLE, is_poll)
            yield from _changing(Action.IDLE, phase, is_poll)
        yield from _changing(Action.IDLE, Action.YOUNG, is_poll)


def _phase(collector: str, state: int | None) -> Action | None:
    if state is None:
        return None
    phases = {_G1_MARKING: Action.MARKING} if collector == "g1" else _SHENANDOAH_BITS
    return next((phase for bit, phase in phases.items() if state & bit), Action.IDLE)


def _telling_phases(rule: Rule, result: Result) -> tuple[Action, ...]:
    """An object that is lost or kept shows when marking ends, and a bad oop once its object has moved.

    To ZGC an oop is bad during marking too, while its address is still right.
    """
    if result.violation and "referent" in result.violation.what:
        return Action.MARKED, Action.MARKING, Action.YOUNG_MARKING, Action.RELOCATING  # The first can crash the JVM.
    return _MARKS if rule in (Rule.MISSED_STORE_BARRIER, Rule.REFERENT_KEPT_ALIVE) else (*_MOVES, Action.MARKING)


def _held_at(phase: Action) -> tuple[Action, ...]:
    """A young cycle touches only young objects, and the others are surest to touch old ones."""
    if phase in (Action.YOUNG_MARKING, Action.YOUNG_RELOCATING):
        return (phase,)
    return () if phase is Action.IDLE else (Action.TENURE, phase)


def _changing(phase: Action, onward: Action, is_poll: bool) -> Iterator[Round]:
    for place in (Place.POLL,) if is_poll else (Place.CALL, Place.ALLOCATION, Place.LINK, Place.METHOD):
        yield from (Round(_held_at(phase), (onward,), place, number) for number in _NUMBERS)
