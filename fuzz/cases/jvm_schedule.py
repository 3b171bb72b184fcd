"""Reads the schedule of a case for real JDKs. A Round writes itself."""

from __future__ import annotations

import re

from ...hotspot.harness.schedule import LATE, Action, Round, Schedule
from ...model.text_error import TextError
from .header import Line, one_of

MAX_ROUNDS, MAX_ACTIONS = 50, 8
_PART = re.compile(r"(input|before|at call(?: (\d{1,6}))?|at poll|after) ?: ?(.+)", re.ASCII)
_EXPECTED = "expected 'input: N', 'before: ACTIONS', 'at call N: ACTIONS', 'at poll: ACTION' or 'after: ACTIONS'"


def read_schedule(lines: list[Line]) -> Schedule:
    if len(lines) > MAX_ROUNDS:
        raise TextError(lines[MAX_ROUNDS].number, f"more than {MAX_ROUNDS} rounds")
    return tuple(map(_round, lines))


def _round(line: Line) -> Round:
    parts: dict[str, Line] = {}
    call = 1
    for text in line.text.lower().rstrip("; ").split(";"):
        if not (match := _PART.fullmatch(text.strip())):
            raise TextError(line.number, f"{_EXPECTED} in a schedule for real JDKs, not {text.strip()[:40]!r}")
        if (moment := match[1].rstrip(" 0123456789")) in parts:
            raise TextError(line.number, f"a round has '{moment}' only once")
        parts[moment], call = Line(line.number, match[3]), int(match[2] or call)
    before, at_call, at_poll, after = (_actions(parts.get(m)) for m in ("before", "at call", "at poll", "after"))
    if call < 1:
        raise TextError(line.number, "calls count from 1")
    if len(at_poll) > 1 or (at_poll and at_call):
        raise TextError(line.number, "a run stands at its poll for one action only, and then not at a call too")
    return Round(before, at_call, call, at_poll[0] if at_poll else None, after, _input(parts.get("input")))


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
