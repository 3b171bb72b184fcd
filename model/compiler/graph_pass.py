"""An optional pass over a whole method. Listing it in `pipeline` is all that it needs."""

from __future__ import annotations

from typing import ClassVar

from .compilation import Compilation
from .graph import Graph


class GraphPass:
    switch: ClassVar[str]  # its name in a case's options, and in blame
    counted: ClassVar[tuple[str, ...]] = ()  # its keys in `counts`; a report names those that stay at zero

    def __init__(self, compilation: Compilation, graph: Graph) -> None:
        self.options, self.counts, self.graph = compilation.options, compilation.counts, graph

    def run(self) -> None:
        raise NotImplementedError
