"""Loop optimizations."""

from __future__ import annotations

from ..compilation import Compilation
from ..graph import Graph
from ..options import Optimization
from .strip_mining import StripMining


def optimize_loops(compilation: Compilation, graph: Graph) -> None:
    if Optimization.STRIP_MINING in compilation.options:
        compilation.choose(StripMining)(compilation, graph).run()
