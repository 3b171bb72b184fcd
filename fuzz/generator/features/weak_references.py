"""Weak and phantom references, whose referents the collector may clear."""

from __future__ import annotations

from dataclasses import dataclass, field

from ....model.ir import program as ir
from ..core.blocks import nested_block
from ..core.expressions import draw_reference, draw_value
from ..core.feature import Feature
from ..core.scope import Scope
from ..core.world import World
from .branches import unless_null
from .polls import poll


@dataclass
class _References:
    statics: list[ir.Static] = field(default_factory=list)  # each holds a Reference to a Node


def _add_references(world: World) -> None:
    """Most referents are reachable in no other way, or only from another referent."""
    choices = world.choices
    referents: list[ir.Initial] = []
    for _ in range(choices.between(1, 3)):
        values = []
        for name, type_ in world.classes[0].fields:
            is_link = type_ == "Node" and len(referents) > 0 and choices.chance(40)
            values.append(choices.pick(referents) if is_link else world.initial(type_, name))
        referents.append(world.add_object("Node", values))
    # The last Reference shares its referent with another, or has one that is strongly reachable.
    referents.append(choices.pick([*referents, *world.constants["Node"][:2]]))
    for number, referent in enumerate(referents):
        strength = ir.PHANTOM if number > 0 and choices.chance(25) else ir.WEAK
        type_ = f"{strength}<Node>"
        world.state(_References).statics.append(world.add_static(type_, "w", world.add_object(type_, [referent])))


def _use_reference(scope: Scope, room: int) -> ir.Block:
    """Replaces a Reference, asks what it refers to, or gets its referent."""
    choices, world = scope.choices, scope.world
    reference = choices.pick(world.state(_References).statics)
    if choices.chance(15):
        return (scope.assign(reference, ir.NewReference(reference.type, _new_referent(scope))),)
    if choices.chance(12):
        return (ir.ReferentClear(world.new_site(), reference),)
    can_get = ir.strength_of(reference.type) == ir.WEAK and len(scope.untested) > 0 and scope.can_nest
    if choices.chance(20) or not can_get:
        other = ir.zero("Node") if choices.chance(50) else draw_value(scope, "Node", nullable=True)
        return (ir.ReferentLoad(world.new_site(), scope.pick_writable(ir.INT), reference, other),)
    local = choices.pick(scope.untested)
    get = ir.ReferentLoad(world.new_site(), local, reference)
    between = poll(scope, room) if choices.chance(40) else ()
    if choices.chance(30):
        return get, *between
    if world.dialect.release and choices.chance(20):  # Only the fence keeps the referent for the second look.
        held = scope.declare("Node", "held")
        look = ir.ReferentLoad(world.new_site(), scope.pick_writable(ir.INT), reference, ir.zero("Node"))
        fence = ir.LibraryCall(world.new_site(), ir.Procedure.REACHABILITY_FENCE, (held,))
        return ir.ReferentLoad(get.site, held, reference), *between, *nested_block(scope, room), look, fence
    return get, *between, unless_null(scope, local, room)


def _new_referent(scope: Scope) -> ir.Expr:
    """Half are clones, since a clone is solid and nothing else refers to it."""
    if scope.choices.chance(50):
        return ir.Clone("Node", draw_reference(scope, "Node"))
    return draw_value(scope, "Node", nullable=True)


WEAK = Feature("weak", statement=_use_reference, prepare=_add_references)
