"""Sorts failures by their causes, so that each bug becomes one finding. Both subjects take the same steps.

Reducing a failure is slow. So each known cause that is alike first gets a cheap chance to explain the failure. If none
does, a cause that reductions keep leading to may take the failure on a guess. Only then is the failure reduced, and
the cause of the reduced case is compared with those that are known.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from ..findings.cause import Cause
from .records import Entry


class HasCause(Protocol):
    @property
    def cause(self) -> Cause: ...


SuspectT = TypeVar("SuspectT")  # a failure, with all that the subject needs to run it again
ReducedT = TypeVar("ReducedT", bound=HasCause)  # what the subject's reduction makes of it


class Causes(ABC, Generic[SuspectT, ReducedT]):
    def examine(self, suspect: SuspectT, entries: Sequence[Entry]) -> Entry | None:
        """Returns the entry that the failure belongs to, which may be a new one, or None if it is no finding."""
        alike = [entry for entry in entries if self.is_alike(entry.cause, suspect)]
        explaining = self.explaining(suspect, alike)
        if known := explaining or next((entry for entry in alike if entry.cause.takes_a_guess()), None):
            self.note_repeat(known, suspect, is_guess=explaining is None)
            return known
        reduced = self.reduce(suspect)
        if reduced is None:
            return None
        for known in entries:
            if self.is_same(known.cause, reduced.cause):
                self.merge(known.cause, reduced)
                known.cause.confirm()
                return known
        return self.new_entry(suspect, reduced)

    @abstractmethod
    def is_alike(self, cause: Cause, suspect: SuspectT) -> bool:
        """Says whether the failure could have this cause, without running anything."""

    @abstractmethod
    def explaining(self, suspect: SuspectT, alike: Sequence[Entry]) -> Entry | None:
        """Returns the entry whose cause explains the failure. This may take a few runs, but no reduction."""

    def note_repeat(self, known: Entry, suspect: SuspectT, is_guess: bool) -> None:
        """Is called when a failure is assigned to a known cause without a reduction."""

    @abstractmethod
    def reduce(self, suspect: SuspectT) -> ReducedT | None:
        """Reduces the failure and works out its cause. Returns None if it cannot be confirmed."""

    @staticmethod
    @abstractmethod
    def is_same(one: Cause, other: Cause) -> bool:
        """Says whether the causes of two reduced failures are one bug."""

    @abstractmethod
    def merge(self, known: Cause, reduced: ReducedT) -> None:
        """Updates a known cause with what another reduction of the same bug has shown."""

    @abstractmethod
    def new_entry(self, suspect: SuspectT, reduced: ReducedT) -> Entry:
        """Returns the entry of a new bug, with its files saved."""
