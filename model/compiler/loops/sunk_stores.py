"""Sinks a store to an invariant address that nothing else in the loop touches: only its last value matters.

The store moves down to just above the poll. Unrolling then keeps one copy of it, and strip mining
takes it out of the inner loop. Whatever could deoptimize earlier would miss it, so the loop may have
no other safepoint, and no check that cannot be hoisted.
"""

from __future__ import annotations

from .. import instructions as ops
from ..graph import Effect, Node
from .aliases import may_alias
from .cloning import copy_node
from .counted_loops import CountedLoop
from .invariants import Invariants
from .loop_pass import LoopPass, on_every_trip


class SunkStores(LoopPass):
    def run(self, main: CountedLoop) -> CountedLoop:
        loop, poll = main.loop, main.loop.latch.nodes[-2]
        # A store in the header comes before every exit, so each exit knows the value to store.
        exits = [block for block in loop.blocks[:-1] if not any(onward in loop.blocks for onward in block.successors)]
        homes = [loop.header] if exits else on_every_trip(loop)
        stores = [node for block in homes for node in block.nodes if node.op is ops.store]
        if not stores:
            return main
        invariants = Invariants(loop)
        others = [n for n in invariants.home if n.op.effect not in (Effect.PURE, Effect.BRANCH) and n is not poll]
        checks = [node for node in others if node in invariants]
        accesses = [node for node in others if node not in invariants]
        if any(node.state for node in invariants.home if node not in invariants and node is not poll):
            return main
        stores = [store for store in stores if self._can_sink(store, invariants, accesses)]
        if stores:
            for check in checks:
                invariants.hoist(check)
        for store in stores:
            for value in store.inputs[store.base_position :]:
                invariants.hoist(value)
            invariants.home[store].nodes.remove(store)
            loop.latch.nodes.insert(-2, store)
            for block in exits:
                block.nodes.insert(-1, copy_node(self.graph, store))
            self.counts["sunk_stores"] += 1
        return main._replace(sunk_stores=len(stores))

    def _can_sink(self, store: Node, invariants: Invariants, accesses: list[Node]) -> bool:
        if store.op.follows_input or any(node.op.follows_input for node in invariants.home):
            return False
        is_fixed = all(value in invariants for value in store.inputs[store.base_position :])
        return is_fixed and not any(may_alias(store, other) for other in accesses if other is not store)
