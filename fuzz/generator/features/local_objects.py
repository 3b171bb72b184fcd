"""Objects that never escape, which a compiler may replace by their fields."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.blocks import nested_block
from ..core.expressions import draw_comparison, draw_value
from ..core.feature import Feature
from ..core.scope import Scope
from .accesses import load
from .locks import synchronized


def _local_object(scope: Scope, room: int) -> ir.Block:
    """Stores to the fields of a new object, runs other code, and loads them again."""
    choices, world = scope.choices, scope.world
    if not scope.can_nest:
        return load(scope, room)
    local = scope.declare("Node", "e")
    members = [
        (name, type_)
        for name, type_ in world.classes[0].fields
        if name not in world.nullable and type_ in scope.writable
    ]
    slots = [world.field_of(local, *choices.pick(members)) for _ in range(choices.between(1, 2))]
    block: list[ir.Statement] = [scope.assign(local, ir.New("Node"))]
    block += [scope.assign(slot, draw_value(scope, slot.type)) for slot in slots]
    if choices.chance(60):
        block.append(synchronized(scope, local, room))
    else:
        block += nested_block(scope, room)
    if choices.chance(30):
        site, slot = world.new_site(), choices.pick(slots)
        block.append(ir.If(site, draw_comparison(scope), (scope.assign(slot, draw_value(scope, slot.type)),)))
    block += [scope.assign(scope.pick_writable(slot.type), slot) for slot in slots]
    return tuple(block)


LOCAL_OBJECT = Feature("local-object", statement=_local_object)
