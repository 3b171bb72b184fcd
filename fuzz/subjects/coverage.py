"""This is the interface by which a subject says what its campaigns can exercise."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ..findings.tally import Tally


class Coverage(NamedTuple):
    events: Mapping[str, str]  # the label of each count, by its key
    gaps: Callable[[Tally], Iterator[tuple[str, list[str]]]]  # yields headings, each with what else was never tried

    def exercised(self, tally: Tally) -> dict[str, int]:
        """Returns the count of each event that has happened, by its label."""
        return {label: tally.counts[key] for key, label in self.events.items() if tally.counts[key]}

    def never_exercised(self, tally: Tally) -> dict[str, list[str]]:
        """Returns the names of all that has never happened, under headings."""
        events = [label for key, label in self.events.items() if not tally.counts[key]]
        return {heading: names for heading, names in [("Events", events), *self.gaps(tally)] if names}
