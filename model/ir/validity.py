"""What a well-typed program must also keep to."""

from __future__ import annotations

from collections.abc import Iterator

from . import program as ir
from .races import accessed_slot, is_raced, raced_names
from .walk import assigned_local, expressions


def violations(program: ir.Program) -> Iterator[tuple[int, str]]:
    """Yields the site and a description of each rule that the program breaks."""
    raced = raced_names(program)
    for statement in program.statements():
        if isinstance(statement, ir.Synchronized):
            for inner in ir.statements_in(statement.body):
                if assigned_local(inner) == statement.local:
                    yield inner.site, f"'{statement.local.name}' is assigned while it is locked"
        if raced:
            exprs = list(expressions(statement))
            last = accessed_slot(statement)
            allowed = 1 if last is not None and is_raced(last, raced) else 0
            if sum(is_raced(expr, raced) for expr in exprs) > allowed:
                yield statement.site, "what the mutator writes can be read only by 'LOCAL = SLOT;' or an atomic"
            if any(isinstance(expr, ir.Clone) and expr.type == owner for expr in exprs for owner, _ in raced):
                yield statement.site, "an object cannot be cloned if the mutator writes a field of its class"
