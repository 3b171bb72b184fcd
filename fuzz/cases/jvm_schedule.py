"""Reads the schedule of a case for real JDKs. A Round writes itself."""

from __future__ import annotations

import re

from ...hotspot.harness.schedule import LATE, RENEWED_ONE_IN, Action, Place, Round, Schedule
from ...model.text_error import TextError
from .header import Line, one_of

MAX_ROUNDS, MAX_ACTIONS, MAX_POLL = 200, 8, 100
_PART = re.compile(rf"(input|renew|before|at ({'|'.join(Place)})(?: (\d{{1,6}}))?|after) ?: ?(.+)", re.ASCII)
_EXPECTED = "expected 'input: N', 'renew: N', 'before: ACTIONS', 'at PLACE N: ACTIONS' or 'after: ACTIONS'"


def read_schedule(lines: list[Line]) -> Schedule:
    if len(lines) > MAX_ROUNDS:
        raise TextError(lines[MAX_ROUNDS].number, f"more than {MAX_ROUNDS} rounds")
    return tuple(map(_round, lines))


def _round(line: Line) -> Round:
    parts: dict[str, Line] = {}
    place, number = Place.CALL, 1
    for text in line.text.lower().rstrip("; ").split(";"):
        if not (match := _PART.fullmatch(text.strip())):
            raise TextError(line.number, f"{_EXPECTED} in a schedule for real JDKs, not {text.strip()[:40]!r}")
        if (moment := match[1].split()[0]) in parts:
            raise TextError(line.number, f"a round has '{moment}' only once")
        parts[moment] = Line(line.number, match[4])
        place, number = Place(match[2] or place), int(match[3] or number)
    before, during, after = (_actions(parts.get(moment)) for moment in ("before", "at", "after"))
    if number < 1:
        raise TextError(line.number, f"{place}s count from 1")
    if place in (Place.POLL, Place.LINK) and number > MAX_POLL:
        raise TextError(line.number, f"{place}s count up to {MAX_POLL}")
    if place is Place.RETURN and number > 1:
        raise TextError(line.number, "a run can be stopped only at its first return")
    return Round(before, during, place, number, after, _input(parts.get("input")), _renewed(parts.get("renew")))


def _actions(line: Line | None) -> tuple[Action, ...]:
    if line is None:
        return ()
    words = line.text.split()
    if len(words) > MAX_ACTIONS:
        raise TextError(line.number, f"more than {MAX_ACTIONS} actions at one moment")
    return tuple(Action(one_of(Line(line.number, word), "action", Action)) for word in words)


def _input(line: Line | None) -> int:
    if line and not re.fullmatch("late|[0-9]{1,2}", line.text):
        raise TextError(line.number, "'input:' takes 'late', or a number from 0 to 99")
    return 0 if line is None else LATE if line.text == "late" else int(line.text)


def _renewed(line: Line | None) -> int:
    if line and not re.fullmatch(f"[1-{RENEWED_ONE_IN}]", line.text):
        raise TextError(line.number, f"'renew:' takes a number from 1 to {RENEWED_ONE_IN}")
    return int(line.text) if line else 0
