"""Lifts nodes within their block by seeded distances, as StressLCM shuffles C2's schedule."""

from __future__ import annotations

from zlib import crc32

from .graph import Effect, Node
from .graph_pass import GraphPass
from .options import Optimization

MAX_LIFT = 16
# What a node of each movable kind may not be lifted over.
_OBSTACLES: dict[Effect, tuple[Effect, ...]] = {
    Effect.PURE: (),
    Effect.LOAD: (Effect.STORE, Effect.CALL),
    Effect.RESOLVE: (Effect.STORE, Effect.CALL, Effect.SAFEPOINT),
}


class Scheduler(GraphPass):
    switch = Optimization.SCHEDULING

    def run(self) -> None:
        for block in self.graph.blocks:
            bundles: list[list[Node]] = []
            for node in block.nodes:
                if node.op.follows_input and bundles:
                    bundles[-1].append(node)
                else:
                    bundles.append([node])
            scheduled: list[list[Node]] = []
            for bundle in bundles:
                self.place(bundle, scheduled, self._position(bundle[0], scheduled))
            block.nodes = [node for bundle in scheduled for node in bundle]

    def place(self, bundle: list[Node], scheduled: list[list[Node]], position: int) -> None:
        """A load and its barrier move as one, so that no safepoint comes between them (JDK-8227407)."""
        scheduled.insert(position, bundle)

    def _position(self, node: Node, scheduled: list[list[Node]]) -> int:
        position, obstacles = len(scheduled), _OBSTACLES.get(node.op.effect)
        if obstacles is None:
            return position
        # The distance depends on the node alone, so that deleting a statement leaves the others' moves.
        lift = crc32(f"{self.options.scheduling_seed} {node.op.name} {node.offset}".encode()) % MAX_LIFT
        for bundle in reversed(scheduled[max(0, position - lift) :]):
            for above in bundle:
                if above.op.effect in obstacles or above in node.inputs or above in node.control:
                    return position
            position -= 1
        return position
