"""Clones and array copies, which move references in bulk and have barriers of their own."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import draw_reference, draw_slot
from ..core.feature import Feature
from ..core.scope import Scope
from .accesses import store


def _clone(scope: Scope, room: int) -> ir.Block:
    choices, arrays = scope.choices, scope.world.array_types
    type_ = choices.pick(arrays if arrays and choices.chance(50) else scope.world.references)
    stays_local = type_ in scope.writable and choices.chance(50)
    target = scope.pick_writable(type_) if stays_local else draw_slot(scope, type_)
    return (scope.assign(target, ir.Clone(type_, draw_reference(scope, type_, 1))),)


def _array_copy(scope: Scope, room: int) -> ir.Block:
    choices, world = scope.choices, scope.world
    if not world.array_types:
        return store(scope, room)
    type_, count = choices.pick(world.array_types), choices.between(0, world.array_length)
    spare = world.array_length - count
    numbers = [choices.between(0, spare), choices.between(0, spare), count]
    if world.takes_risk():
        out_of_range = choices.pick((-1, world.array_length + 1))
        numbers[choices.below(3)] = out_of_range
    start, position, length = (world.opaque(n) if choices.chance(25) else ir.Literal(ir.INT, n) for n in numbers)
    site = world.new_site()
    source, destination = draw_reference(scope, type_, 1), draw_reference(scope, type_, 1)
    return (ir.ArrayCopy(site, (source, start, destination, position, length)),)


CLONE = Feature("clone", statement=_clone, wants_arrays=True)
ARRAY_COPY = Feature("array-copy", statement=_array_copy, wants_arrays=True)
