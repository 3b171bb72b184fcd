"""Orders moves that must all seem to happen at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping

from ..nmethod.locations import Location
from .graph import Move, Node


def sequence(wanted: Mapping[Location, Location | Node], scratch: Callable[[], Location]) -> list[Move]:
    """`wanted` maps destinations to sources. `scratch` gives a spare location, to break a cycle."""
    pending = {target: source for target, source in wanted.items() if target != source}
    if pending.keys().isdisjoint(pending.values()):
        return list(pending.items())
    readers = Counter(pending.values())
    ready = [target for target in pending if target not in readers]
    moves: list[Move] = []
    while pending:
        if not ready:
            # Only cycles remain, so each location has one reader.
            parked, spare = next(iter(pending)), scratch()
            reader = next(target for target, source in pending.items() if source == parked)
            moves.append((spare, parked))
            pending[reader] = spare
            ready.append(parked)
        target = ready.pop()
        source = pending.pop(target)
        moves.append((target, source))
        readers[source] -= 1
        if not readers[source] and isinstance(source, int) and source in pending:
            ready.append(source)
    return moves
