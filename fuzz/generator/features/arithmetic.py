"""Assignments to numeric locals."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.expressions import draw_binary, draw_number
from ..core.feature import Feature
from ..core.scope import Scope


def arithmetic(scope: Scope, room: int) -> ir.Block:
    local = scope.pick_numeric_local()
    value = draw_binary(scope, local.type, local, 1) if scope.choices.chance(60) else draw_number(scope, local.type, 2)
    return (scope.assign(local, value),)


ARITHMETIC = Feature("arithmetic", statement=arithmetic)
