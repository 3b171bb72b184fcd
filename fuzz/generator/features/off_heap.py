"""Loads and stores of native memory."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import converted, draw_number
from ..core.feature import Feature
from ..core.scope import Scope


def _off_heap_access(scope: Scope, room: int) -> ir.Block:
    word, local = ir.OffHeap(ir.LONG, draw_number(scope, ir.INT, 0)), scope.pick_writable(ir.INT)
    if scope.choices.chance(50):
        return (scope.assign(local, ir.Binary(ir.INT, "+", local, ir.Convert(ir.INT, word))),)
    type_ = ir.LONG if ir.LONG in scope.world.numeric else ir.INT
    return (scope.assign(word, converted(draw_number(scope, type_, 1), ir.LONG)),)


OFF_HEAP = Feature("off-heap", statement=_off_heap_access)
