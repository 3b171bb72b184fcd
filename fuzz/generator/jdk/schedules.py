"""Schedules for real JVMs. Each round is one in which the lack of some kind of barrier does harm."""

from __future__ import annotations

from ....hotspot.harness.schedule import LATE, Action, Round, Schedule
from ..choices import Choices
from .setups import MOVING, flags_of

TENURE, YOUNG, DEOPTIMIZE, IDLE = Action.TENURE, Action.YOUNG, Action.DEOPTIMIZE, Action.IDLE
MARKING, MARKED, RELOCATING = Action.MARKING, Action.MARKED, Action.RELOCATING
CLEARING, UPDATING, UPDATED = Action.CLEARING, Action.UPDATING, Action.UPDATED
YOUNG_MARKING, YOUNG_RELOCATING = Action.YOUNG_MARKING, Action.YOUNG_RELOCATING

_OLD_TO_YOUNG = Round((TENURE,), after=(YOUNG,))
_MOVED_AT_CALL = Round(at_call=(YOUNG,), after=(YOUNG,))
# Every compilation gets these.
_MAIN = {
    "g1": (Round((TENURE, MARKING), after=(YOUNG,)), _MOVED_AT_CALL),
    "shenandoah-lrb": (
        Round((MARKING,)),
        Round((RELOCATING,)),
        Round((MARKING,), (UPDATING,)),
        Round(at_call=(RELOCATING,)),
    ),
    "zgc-single": (Round((MARKING,)), Round((RELOCATING,)), Round((MARKING,), (RELOCATING,))),
    "zgc-gen": (Round((TENURE, MARKED), after=(YOUNG,)), Round((YOUNG_RELOCATING,)), _MOVED_AT_CALL),
}
_STOPS_THE_WORLD = (_OLD_TO_YOUNG, _MOVED_AT_CALL)
# A batch gets some of these.
_FURTHER = {
    "g1": (
        *(_OLD_TO_YOUNG, Round((TENURE,), (MARKING,)), Round((TENURE, MARKED), (IDLE,))),
        *(Round(at_call=(TENURE,), after=(YOUNG,)), Round((TENURE, MARKING), (DEOPTIMIZE,))),
    ),
    "shenandoah-lrb": (
        *(Round((TENURE, MARKING)), Round((UPDATING,)), Round((UPDATED,)), Round(at_call=(MARKING,))),
        *(Round((RELOCATING,), (IDLE,)), Round((RELOCATING,), (DEOPTIMIZE,))),
    ),
    "zgc-single": (
        *(Round((TENURE, MARKED)), Round(at_call=(MARKING,)), Round((RELOCATING,), (MARKING,))),
        Round(at_call=(RELOCATING, DEOPTIMIZE)),
    ),
    "zgc-gen": (
        *(_OLD_TO_YOUNG, Round((TENURE, MARKING)), Round((TENURE, RELOCATING)), Round((TENURE, YOUNG_MARKING))),
        *(Round(at_call=(MARKED,)), Round(at_call=(YOUNG_RELOCATING, DEOPTIMIZE)), Round((MARKED,), (RELOCATING,))),
    ),
}
# Only programs with referents take part in it.
_CLEARING, _CLEAR_CONCURRENTLY = Round((TENURE, CLEARING)), ("zgc", "shenandoah-lrb")
_FURTHER_OF_ANY = (Round(at_call=(TENURE, DEOPTIMIZE), after=(YOUNG,)),)
# These take a pause for each program, and one that names a phase takes a whole cycle.
_AT_POLLS = {
    "g1": (Round(at_poll=YOUNG), Round((TENURE,), at_poll=MARKING)),
    "shenandoah-lrb": (Round(at_poll=MARKING), Round((MARKING,), at_poll=RELOCATING)),
    "zgc-single": (Round(at_poll=MARKING), Round((TENURE, MARKED), at_poll=RELOCATING)),
    "zgc-gen": (Round(at_poll=YOUNG), Round((TENURE, MARKED), at_poll=IDLE)),
}
_DEOPTIMIZED_AT_POLL = Round(at_poll=DEOPTIMIZE)
_DEAR_POLLS_PERCENT = 15
_VERIFIERS = {"zgc-gen": "+ZVerifyObjects +ZVerifyRemembered", "zgc-single": "+ZVerifyObjects"}


def checking_flags(collector: str) -> tuple[str, ...]:
    """The flags without which a schedule would not show all that it can. ZGC's damage is left to its own verifiers."""
    return tuple(flags_of(f"{MOVING.get(collector.partition('-')[0], '')} {_VERIFIERS.get(collector, '')}"))


def _at_call(each: Round, call: int) -> Round:
    return each._replace(call=call) if each.at_call else each


def full_schedule(collector: str) -> Schedule:
    """Has every kind of round, with several inputs and at several calls."""
    rounds = (*_MAIN.get(collector, _STOPS_THE_WORLD), *_FURTHER.get(collector, _FURTHER_OF_ANY))
    main = _MAIN.get(collector, _STOPS_THE_WORLD)
    rounds += (_CLEARING,) if collector.startswith(_CLEAR_CONCURRENTLY) else ()
    others = [_at_call(each, 2)._replace(input=1) for each in main]
    others += [each._replace(call=call) for each in main if each.at_call for call in (3, 4, 7)]
    at_polls = (*_AT_POLLS.get(collector, (Round(at_poll=YOUNG),)), _DEOPTIMIZED_AT_POLL)
    return (*rounds, *others, *at_polls, *(each._replace(input=LATE) for each in main[:2]))


def generate_schedule(choices: Choices, collector: str) -> Schedule:
    """Draws a schedule that is cheap enough for a campaign."""
    main, further = _MAIN.get(collector, _STOPS_THE_WORLD), _FURTHER.get(collector, _FURTHER_OF_ANY)
    rounds = [_at_call(each, choices.between(1, 6)) for each in main]
    rounds.append(_at_call(choices.pick(further), choices.between(1, 40))._replace(input=choices.below(3)))
    rounds += [_CLEARING] if collector.startswith(_CLEAR_CONCURRENTLY) else []
    at_polls = (_DEOPTIMIZED_AT_POLL, *_AT_POLLS.get(collector, (Round(at_poll=YOUNG),)))
    cheap = [each for each in at_polls if each.at_poll in (DEOPTIMIZE, YOUNG)]
    rounds.append(choices.pick(at_polls if choices.chance(_DEAR_POLLS_PERCENT) else cheap))
    return (*rounds, choices.pick(main[:2])._replace(input=LATE))
