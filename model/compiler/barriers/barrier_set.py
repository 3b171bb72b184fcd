"""The three points at which a collector shapes the code."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from ...nmethod import ThreadLayout
from ...nmethod.locations import Location
from ..compilation import Compilation
from ..graph import Graph

if TYPE_CHECKING:
    from ..emitter import Emitter


class BarrierSet:
    collector: ClassVar[str]
    thread: ClassVar[ThreadLayout]
    object_prefix: ClassVar[int] = 0  # bytes that the collector keeps before each object

    def __init__(self, compilation: Compilation, graph: Graph) -> None:
        self.compilation, self.options, self.graph = compilation, compilation.options, graph

    def expand(self) -> None:
        """Before scheduling: adds barrier nodes (early), or picks ops that carry a barrier (late)."""
        raise NotImplementedError

    def analyze_late(self) -> None:
        """After register allocation, when no safepoint can move any more."""

    def initialize_prefix(self, e: Emitter, cell: Location) -> None:
        """Turns the address of fresh memory into that of its object."""
