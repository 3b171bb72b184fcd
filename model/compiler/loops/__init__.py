"""Loop optimizations. All but the removal of polls work on innermost loops. docs/loops.md has an overview."""

from __future__ import annotations

from typing import TypeVar

from ..compilation import Compilation
from ..graph import Graph, Loop
from ..options import Optimization
from .counted_loops import CountedLoop, CountedLoops
from .empty_loops import EmptyLoops
from .loop_pass import LoopPass
from .peeling import Peeling
from .pre_post_loops import PrePostLoops
from .redundant_polls import RedundantPolls
from .strip_loads import StripLoads
from .strip_mining import StripMining
from .sunk_stores import SunkStores
from .unrolling import Unrolling
from .unswitching import Unswitching

P = TypeVar("P", bound=LoopPass)
_ON_COUNTED_LOOPS = frozenset(
    {
        Optimization.STRIP_MINING,
        Optimization.PRE_POST_LOOPS,
        Optimization.SINK_STORES,
        Optimization.UNROLLING,
        Optimization.REMOVE_EMPTY_LOOPS,
    }
)


def optimize_loops(compilation: Compilation, graph: Graph) -> None:
    if graph.loops and compilation.options.optimizations:
        _LoopOptimizer(compilation, graph).run()


class _LoopOptimizer:
    def __init__(self, compilation: Compilation, graph: Graph) -> None:
        self.compilation, self.options, self.graph = compilation, compilation.options, graph
        self.empty: list[CountedLoop] = []

    def run(self) -> None:
        graph, headers = self.graph, {loop.header for loop in self.graph.loops}
        innermost = [loop for loop in graph.loops if headers.isdisjoint(loop.blocks[1:])]
        enclosing = [loop for loop in graph.loops if not headers.isdisjoint(loop.blocks[1:])]
        for loop in innermost:
            twin = self._pass(Unswitching).run(loop) if Optimization.UNSWITCHING in self.options else None
            if twin:
                self._optimize(twin)
            self._optimize(loop)
        for loop in enclosing:
            loop.blocks = graph.blocks[graph.blocks.index(loop.header) : graph.blocks.index(loop.latch) + 1]
            if Optimization.REMOVE_REDUNDANT_POLLS in self.options:
                self._pass(RedundantPolls).run(loop, self.empty)
        for counted in self.empty:
            self._pass(EmptyLoops).remove(counted)

    def _pass(self, wanted: type[P]) -> P:
        return self.compilation.choose(wanted)(self.compilation, self.graph)

    def _optimize(self, loop: Loop) -> None:
        options = self.options
        if Optimization.PEELING in options:
            self._pass(Peeling).run(loop)
        if _ON_COUNTED_LOOPS.isdisjoint(options.optimizations):
            return
        counted = self._pass(CountedLoops).recognize(loop)
        if counted is None:
            if Optimization.STRIP_MINING in options:
                self._pass(StripMining).decline(loop)
        elif Optimization.REMOVE_EMPTY_LOOPS in options and self._pass(EmptyLoops).is_empty(counted):
            self.empty.append(counted)
        else:
            self._optimize_counted(counted)

    def _optimize_counted(self, counted: CountedLoop) -> None:
        options, unrolling = self.options, self._pass(Unrolling)
        factor = unrolling.factor(counted)
        main = self._pass(PrePostLoops).split(counted, factor)
        if Optimization.SINK_STORES in options:
            main = self._pass(SunkStores).run(main)
        if factor > 1:
            main = unrolling.run(main, factor)
        nest = self._pass(StripMining).run(main) if Optimization.STRIP_MINING in options else None
        if nest and Optimization.SINK_STORES in options:
            self._pass(StripLoads).run(nest)
