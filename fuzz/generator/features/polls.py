"""Explicit safepoint polls."""

from __future__ import annotations

from ....model.ir import program as ir
from ..core.feature import Feature
from ..core.scope import Scope


def poll(scope: Scope, room: int) -> ir.Block:
    return (ir.Poll(scope.world.new_site()),)


POLL = Feature("poll", statement=poll)
