"""Schedules for real JVMs. Each round is one in which the lack of some kind of barrier does harm."""

from __future__ import annotations

from collections.abc import Container

from ....hotspot.harness.schedule import LATE, RENEWED_ONE_IN, Action, Place, Round, Schedule
from ..choices import Choices
from .setups import MOVING, flags_of

TENURE, YOUNG, DEOPTIMIZE, IDLE = Action.TENURE, Action.YOUNG, Action.DEOPTIMIZE, Action.IDLE
MARKING, MARKED, RELOCATING = Action.MARKING, Action.MARKED, Action.RELOCATING
CLEARING, UPDATING, UPDATED = Action.CLEARING, Action.UPDATING, Action.UPDATED
YOUNG_MARKING, YOUNG_RELOCATING = Action.YOUNG_MARKING, Action.YOUNG_RELOCATING

_OLD_TO_YOUNG = Round((TENURE,), after=(YOUNG,))
_MOVED_AT_CALL = Round(during=(YOUNG,), after=(YOUNG,))
_ALL_MOVED = Round(during=(YOUNG, TENURE), after=(YOUNG,))  # A full collection may leave young objects in place.
_MIXED_AGES = tuple(Round(after=(YOUNG,), renewed=number) for number in range(1, RENEWED_ONE_IN + 1))
_NEVER_MIXED = ("zgc-single", "shenandoah-lrb")  # Generational Shenandoah takes many collections to tenure.
# Every compilation gets these.
_MAIN = {
    "g1": (Round((TENURE, MARKING), after=(YOUNG,)), _MOVED_AT_CALL),
    "shenandoah-lrb": (
        Round((MARKING,)),
        Round((RELOCATING,)),
        Round((MARKING,), (UPDATING,)),
        Round(during=(RELOCATING,)),
    ),
    "zgc-single": (Round((MARKING,)), Round((RELOCATING,)), Round((MARKING,), (RELOCATING,))),
    "zgc-gen": (Round((TENURE, MARKED), after=(YOUNG,)), Round((YOUNG_RELOCATING,)), _MOVED_AT_CALL),
}
_STOPS_THE_WORLD = (_OLD_TO_YOUNG, _MOVED_AT_CALL)
# A batch gets some of these.
_FURTHER = {
    "g1": (
        *(_OLD_TO_YOUNG, Round((TENURE,), (MARKING,)), Round((TENURE, MARKED), (IDLE,))),
        *(_ALL_MOVED, Round((TENURE, MARKING), (DEOPTIMIZE,))),
    ),
    "shenandoah-lrb": (
        *(Round((TENURE, MARKING)), Round((UPDATING,)), Round((UPDATED,)), Round(during=(MARKING,))),
        *(Round((RELOCATING,), (IDLE,)), Round((RELOCATING,), (DEOPTIMIZE,))),
    ),
    "zgc-single": (
        *(Round((TENURE, MARKED)), Round(during=(MARKING,)), Round((RELOCATING,), (MARKING,))),
        Round(during=(RELOCATING, DEOPTIMIZE)),
    ),
    "zgc-gen": (
        *(_OLD_TO_YOUNG, Round((TENURE, MARKING)), Round((TENURE, RELOCATING)), Round((TENURE, YOUNG_MARKING))),
        *(Round(during=(MARKED,)), Round(during=(YOUNG_RELOCATING, DEOPTIMIZE)), Round((MARKED,), (RELOCATING,))),
    ),
}
# Only programs with referents take part in it.
_CLEARING, _CLEAR_CONCURRENTLY = Round((TENURE, CLEARING)), ("zgc", "shenandoah-lrb")
_FURTHER_OF_ANY = (Round(during=(TENURE, DEOPTIMIZE), after=(YOUNG,)),)
# For a stop in compiled code. The first moves every object that it can, and spoils the old copies.
_STOPPED = {
    "g1": (_ALL_MOVED, _MOVED_AT_CALL, Round((TENURE,), (MARKING,), after=(YOUNG,))),
    "shenandoah-lrb": (Round((MARKING,), (UPDATING,)), Round(during=(TENURE,)), Round(during=(MARKING,))),
    "zgc-single": (Round(during=(TENURE,)), Round((MARKING,), (RELOCATING,)), Round(during=(MARKING,))),
    "zgc-gen": (_ALL_MOVED, _MOVED_AT_CALL, Round((TENURE, MARKED), (IDLE,))),
}
_DEOPTIMIZED = Round(during=(TENURE, DEOPTIMIZE))
_NUMBERS = {
    Place.POLL: (1, 2, 3, 4, 5, 6),
    Place.ALLOCATION: (*range(1, 11), 12, 16),
    Place.RETURN: (1,),
    Place.LINK: tuple(range(1, 13)),
    Place.METHOD: (1, 2, 3),  # it comes last, as it undoes the callees' code
}
_COUNTED_POLLS_PERCENT = 30  # of the JVMs, as any poll but the first takes another process
_NO_ALLOCATION = 500  # so that a trap is the first call of the runtime
_VERIFIERS = {"zgc-gen": "+ZVerifyObjects +ZVerifyRemembered", "zgc-single": "+ZVerifyObjects"}


def checking_flags(collector: str) -> tuple[str, ...]:
    """The flags without which a schedule would not show all that it can. ZGC's damage is left to its own verifiers."""
    return tuple(flags_of(f"{MOVING.get(collector.partition('-')[0], '')} {_VERIFIERS.get(collector, '')}"))


def _numbered(each: Round, number: int) -> Round:
    return each._replace(number=number) if each.during else each


def _through_osr(each: Round) -> Round:
    return each._replace(before=(*each.before, Action.INTERPRET))


def full_schedule(collector: str) -> Schedule:
    """Has every kind of round, with several inputs and at several places."""
    main, stopped = _MAIN.get(collector, _STOPS_THE_WORLD), _STOPPED.get(collector, (_ALL_MOVED,))
    moving = stopped[0]
    rounds = [*main, *_FURTHER.get(collector, _FURTHER_OF_ANY), _OLD_TO_YOUNG]
    rounds += [_CLEARING] if collector.startswith(_CLEAR_CONCURRENTLY) else []
    rounds += _MIXED_AGES if collector not in _NEVER_MIXED else ()
    rounds += (_numbered(each, 2)._replace(input=1) for each in main)
    rounds += (_numbered(each, call) for each in (*main, moving) if each.during for call in (1, 3, 4, 7))
    rounds += (_numbered(moving, call) for call in (2, 5, 6, 8))
    rounds += (_numbered(_DEOPTIMIZED, call) for call in (1, 2))
    for place, numbers in _NUMBERS.items():
        rounds += (moving._replace(place=place, number=number) for number in numbers)
        rounds += (moving._replace(place=place, number=number, input=1) for number in numbers[:2])
        if collector in _NEVER_MIXED and len(numbers) > 1:  # What is allocated during a cycle moves only in the next.
            rounds += (Round((), (TENURE,), place, number) for number in numbers[:8])
        if place in (Place.POLL, Place.ALLOCATION):
            rounds += (each._replace(place=place) for each in (*stopped[1:], _DEOPTIMIZED))
    rounds += map(_through_osr, (*main[:2], *(moving._replace(place=Place.POLL, number=n) for n in (1, 2, 3))))
    trapped = moving._replace(place=Place.ALLOCATION, number=_NO_ALLOCATION)
    return (*dict.fromkeys(rounds), *(each._replace(input=LATE) for each in (trapped, *main[:2])))


def generate_schedule(choices: Choices, collector: str, flags: Container[str] = ()) -> Schedule:
    """Draws a schedule that is cheap enough for a campaign."""
    main, further = _MAIN.get(collector, _STOPS_THE_WORLD), _FURTHER.get(collector, _FURTHER_OF_ANY)
    rounds = [_numbered(each, choices.between(1, 6)) for each in main]
    rounds.append(_numbered(choices.pick(further), choices.between(1, 40))._replace(input=choices.below(3)))
    if "-XX:ShenandoahGCMode=generational" in flags:
        rounds.append(_OLD_TO_YOUNG)
    elif collector not in _NEVER_MIXED:
        rounds.append(choices.pick(_MIXED_AGES))
    rounds += [_CLEARING] if collector.startswith(_CLEAR_CONCURRENTLY) else []
    stopped = _STOPPED.get(collector, (_ALL_MOVED,))
    poll = choices.between(2, 3) if choices.chance(_COUNTED_POLLS_PERCENT) else 1
    other = choices.pick((Place.ALLOCATION, Place.ALLOCATION, Place.RETURN, Place.LINK, Place.METHOD))
    for place, number in ((Place.POLL, poll), (other, choices.pick(_NUMBERS[other][:4]))):
        rounds.append(choices.pick((stopped[0], *stopped, _DEOPTIMIZED))._replace(place=place, number=number))
    return (*rounds, _through_osr(choices.pick(main[:2])), choices.pick(main[:2])._replace(input=LATE))
