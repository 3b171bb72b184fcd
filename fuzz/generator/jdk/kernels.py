"""A kernel is a method that is little but its loops. Many optimizations give up on anything larger."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.blocks import draw_block
from ..core.expressions import draw_slot
from ..core.methods import finish_method, sum_of
from ..core.scope import BlockProducer, Callee, Scope
from ..features.counted_loops import counted_loop
from ..features.elementwise import elementwise_loops
from ..features.hot_loops import hot_loop


def kernel_method(scope: Scope, size: int) -> Callee:
    """Draws a kernel of one or more loops, most of them hot."""
    return kernel_around(scope, size, _loops)


def elementwise_method(scope: Scope, size: int) -> Callee:
    """Draws a kernel of so many loops that can be vectorized."""
    return kernel_around(scope, size, elementwise_loops)


def kernel_around(scope: Scope, size: int, draw_loops: BlockProducer) -> Callee:
    """Draws a method that sets a few locals, runs the given loops, and publishes the locals."""
    choices, world = scope.choices, scope.world
    types = [choices.pick(world.references + world.numeric) for _ in range(choices.below(3))]
    parameters = tuple(map(scope.declare_writable, types))
    site = world.new_site()
    scope.nullable = [scope.declare("Node", "n")]
    body: list[ir.Statement] = []
    for type_ in [ir.INT, *(type_ for type_ in (*world.numeric[1:], "Node") if choices.chance(35))]:
        value = draw_slot(scope, type_) if type_ == "Node" or choices.chance(50) else world.literal(type_)
        body.append(scope.assign(scope.declare_writable(type_), value))
    body += draw_loops(scope, size)
    body += _publish_numbers(scope)
    return finish_method(scope, site, parameters, body)


def _loops(scope: Scope, size: int) -> ir.Block:
    choices, world = scope.choices, scope.world
    block: list[ir.Statement] = []
    end = world.sites + size
    while not block or world.sites < end:
        if choices.chance(min(30, 5 * size)):
            block += draw_block(scope, 1)
        produce = counted_loop if choices.chance(15) else hot_loop
        block += produce(scope, max(1, end - world.sites))
    return tuple(block)


def _publish_numbers(scope: Scope) -> ir.Block:
    """Stores the locals to statics that no loop touches. Most counters are left out, as a later use changes a loop."""
    world = scope.world
    kept = [local for local in scope.loop_locals if local in scope.loop_results or scope.choices.chance(30)]
    statements = []
    for type_ in world.numeric:
        locals_ = [local for local in (*scope.writable.get(type_, ()), *kept) if local.type == type_]
        if locals_:
            total = world.add_static(type_, "total", ir.zero(type_))
            statements.append(scope.assign(total, sum_of(locals_[0], locals_[1:])))
    return tuple(statements)
