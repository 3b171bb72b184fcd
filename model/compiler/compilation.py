"""What the passes share while one program is compiled."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from ..ir.races import RacedNames
from ..nmethod import CallTarget
from ..vm import Layout
from .options import Options

T = TypeVar("T")


@dataclass(slots=True)
class Compilation:
    layout: Layout
    options: Options
    overrides: Mapping[type, type]  # a pass -> a subclass that replaces some of its decisions
    copies_into_dirty_memory: bool  # the collector has a stub that fills an array without reading it
    call_targets: dict[int, CallTarget]
    raced: RacedNames
    entries: dict[str, int] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    routines: dict[str, int] = field(init=False)  # the runtime's, by name

    def __post_init__(self) -> None:
        self.routines = {target.name: address for address, target in self.call_targets.items()}

    def choose(self, wanted: type[T]) -> type[T]:
        """Returns the class that does a pass's job in this compilation."""
        return self.overrides.get(wanted, wanted)
