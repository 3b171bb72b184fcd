"""A run's timing log, as the interpreter follows it.

An access is logged just after it is made. So a store of the second mutator that is logged since
the previous access may have come before this one or after it, and each such order is tried.
"""

from __future__ import annotations

from ...model.heap_access import Sighting, TimingLog

UNKNOWN_SITE = -1  # in a log that says only what each access saw


class IllegalTiming(Exception):
    """No timing of the collector or the second mutator explains what the run saw."""


class Timeline:
    def __init__(self, log: TimingLog, is_complete: bool, decisions: tuple[bool, ...] = ()) -> None:
        self._log, self._is_complete, self._planned = log, is_complete, decisions
        self._position = 0
        self._decided: list[bool] = []

    def next_access(self, site: int) -> tuple[int, Sighting | None]:
        """Returns how many stores precede the access, and its entry, which is None past an incomplete log's end."""
        start = self._position
        while self._position < len(self._log):
            sighting = self._log[self._position]
            self._position += 1
            if sighting is not None:
                if sighting.site not in (site, UNKNOWN_SITE):
                    raise IllegalTiming("the compiled code made a volatile or weak access out of turn")
                return self._position - 1 - start, sighting
        if self._is_complete:
            raise IllegalTiming("the compiled code left out a volatile or weak access")
        return self._position - start, None

    def last_stores(self) -> int:
        rest = self._log[self._position :]
        if any(rest):
            raise IllegalTiming("the compiled code made a volatile or weak access too many")
        return len(rest)

    def access_comes_first(self) -> bool:
        """Decides one race between an access and a store of the second mutator."""
        number = len(self._decided)
        self._decided.append(number < len(self._planned) and self._planned[number])
        return self._decided[-1]

    def next_order(self) -> Timeline | None:
        decided = self._decided
        while decided and decided[-1]:
            decided.pop()
        return Timeline(self._log, self._is_complete, (*decided[:-1], True)) if decided else None
