"""Stores to the long arrays and loads from them, which C2 may vectorize."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import applied, converted, draw_binary, draw_value
from ..core.feature import Feature
from ..core.scope import Scope
from .long_array_elements import draw_element
from .long_arrays import long_array_length
from .updates import numeric_local, update


def sweep(scope: Scope, room: int) -> ir.Block:
    """Writes an element, with any value or with another element."""
    choices, numeric = scope.choices, scope.world.numeric
    element = draw_element(scope, choices.pick((*numeric, *numeric, "Node")))
    if choices.chance(15):
        return _store_to_neighbours(scope, element)
    value = draw_element(scope, element.type) if choices.chance(35) else draw_value(scope, element.type)
    if element.type == "Node":
        return (scope.assign(element, value),)
    if choices.chance(40):
        value = draw_binary(scope, element.type, value, 0)
    return update(scope, element, value) if choices.chance(35) else (scope.assign(element, value),)


def _store_to_neighbours(scope: Scope, element: ir.Element) -> ir.Block:
    """Writes an element and one next to it. C2 may pack the two stores into one."""
    world, index = scope.world, element.index
    neighbour = ir.Element(element.type, element.base, applied(index, "+", scope.choices.pick((1, -1))))
    stores = tuple(scope.assign(slot, draw_value(scope, element.type)) for slot in (element, neighbour))
    is_not_last = ir.Compare("<", applied(index, "+", 1), ir.Literal(ir.INT, long_array_length(world)))
    is_not_first = ir.Compare(">", index, ir.zero(ir.INT))
    return (ir.If(world.new_site(), is_not_last, (ir.If(world.new_site(), is_not_first, stores),)),)


def gather(scope: Scope, room: int) -> ir.Block:
    """Folds an element into a local, which may have another type."""
    element = draw_element(scope, scope.choices.pick(scope.world.numeric))
    total = numeric_local(scope, element.type) if scope.choices.chance(75) else numeric_local(scope)
    return update(scope, total, converted(element, total.type))


SWEEP = Feature("sweep", statement=sweep)
GATHER = Feature("gather", statement=gather)
