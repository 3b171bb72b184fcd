"""Sorts failures by their causes, so that each bug becomes one finding. Both subjects take the same steps.

A failure is a repeat only on evidence. A second finding of one bug costs the user a minute, while a bug that is taken
for a known one is never seen.

Reducing a failure is slow, so a few experiments may show first that a finding explains it. If none does, the failure is
reduced, and the cause of the reduced case is compared with those of the findings.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from ...hotspot.jvm.flags import name_of
from ...model.text_error import TextError
from ...oracles.reference.evaluation import OverLimit
from ..cases.case import AnyCase
from ..cases.reader import parse_case
from ..findings.cause import Cause
from ..findings.finding import Standing
from .records import Entry
from .repeats import keeps_next_repeat, repeat_note

_FULLY_EXAMINED_REPEATS = 3


class HasCause(Protocol):
    @property
    def cause(self) -> Cause: ...


SuspectT = TypeVar("SuspectT")  # a failure, with all that the subject needs to run it again
ReducedT = TypeVar("ReducedT", bound=HasCause)  # what the subject's reduction makes of it


def is_frequent_and_new(entry: Entry) -> bool:
    """Such a finding fails the run anyway, and would take all of its time. So cheaper evidence will do for it."""
    return entry.finding.standing is Standing.NEW and entry.finding.occurrences > _FULLY_EXAMINED_REPEATS


class Causes(ABC, Generic[SuspectT, ReducedT]):
    def examine(self, suspect: SuspectT, entries: Sequence[Entry]) -> Entry | None:
        """Returns the entry that the failure belongs to, which may be a new one, or None if it is no finding."""
        entries = [entry for entry in entries if self._has_whole_cause(entry)]
        for entry in entries:
            if evidence := self.explains(entry, suspect):
                if keeps_next_repeat(entry.finding):
                    self.save_repeat(suspect, repeat_note(entry.finding, evidence))
                return entry
        reduced = self.reduce(suspect)
        if reduced is None:
            return None
        for entry in entries:
            if evidence := self.is_same(entry, reduced.cause):
                self.merge(entry, suspect, reduced, repeat_note(entry.finding, f"once reduced, {evidence}"))
                return entry
        return self.new_entry(suspect, reduced)

    def _has_whole_cause(self, entry: Entry) -> bool:
        """Completes a stored cause from its finding's case. If that cannot be read, nothing repeats the finding."""
        if entry.cause.operations is None:
            flags = entry.finding.jvm.flags if entry.finding.jvm else ()  # they are read here, and never run
            with suppress(TextError, UnicodeDecodeError, OSError, OverLimit):
                text = Path(entry.finding.case or "").read_text("utf-8-sig")
                entry.cause = self.cause_of_finding(entry, parse_case(text, set(map(name_of, flags))).case)
        return entry.cause.operations is not None

    @abstractmethod
    def cause_of_finding(self, entry: Entry, case: AnyCase) -> Cause:
        """Works out the cause again, from the finding's own case."""

    @abstractmethod
    def explains(self, entry: Entry, suspect: SuspectT) -> str | None:
        """Returns the evidence, if any, that the failure has this cause. It may take runs, but no reduction."""

    @abstractmethod
    def save_repeat(self, suspect: SuspectT, note: str) -> None:
        """Saves a repeat that was not reduced."""

    @abstractmethod
    def reduce(self, suspect: SuspectT) -> ReducedT | None:
        """Reduces the failure and works out its cause. Returns None if it cannot be confirmed."""

    @abstractmethod
    def is_same(self, entry: Entry, cause: Cause) -> str | None:
        """Returns the evidence, if any, that the cause of a reduced failure is the entry's."""

    @abstractmethod
    def merge(self, entry: Entry, suspect: SuspectT, reduced: ReducedT, note: str) -> None:
        """Files a reduced failure as a repeat."""

    @abstractmethod
    def new_entry(self, suspect: SuspectT, reduced: ReducedT) -> Entry:
        """Returns the entry of a new bug, with its files saved."""
