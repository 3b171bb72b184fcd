"""What was recorded of one JVM."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..protocols.description import JvmDescription
from ..records.record import NMethodRecord


class JvmKind(NamedTuple):
    """What it takes to start another JVM with the same barriers."""

    java: Path
    flags: tuple[str, ...]


@dataclass
class Recording:
    """Its nmethods wait on disk, so that memory hardly grows with their number."""

    spool: Path
    jvm: JvmDescription | None = None  # None if C2 compiled nothing, or if the JVM could not be understood
    kind: JvmKind | None = None
    trouble: str | None = None  # why it could not be
    installed: int = 0  # of the wanted methods, as the JVM itself counts
    compile_seconds: float | None = None  # of all its compilers, for all methods
    _places: list[tuple[int, int]] = field(default_factory=list)  # each nmethod's compile id, and where it is spooled

    @property
    def count(self) -> int:
        return len(self._places)

    @property
    def lost(self) -> int:
        """How many nmethods were not read. A relocated copy makes up for none."""
        return max(0, self.installed - len({compile_id for compile_id, _ in self._places}))

    def add(self, record: NMethodRecord) -> None:
        with self.spool.open("ab") as file:
            self._places.append((record.compile_id, file.tell()))
            pickle.dump(record, file)

    def __iter__(self) -> Iterator[NMethodRecord]:
        """Yields them in the order in which they were compiled."""
        for _, place in sorted(self._places):
            with self.spool.open("rb") as file:
                file.seek(place)
                record = pickle.load(file)
            yield record
