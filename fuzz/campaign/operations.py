"""Names the operations of a program that a compiler has special code for. They help to tell bugs apart."""

from __future__ import annotations

from collections.abc import Mapping

from ...model.ir import program as ir
from ...model.ir.walk import expressions

OPERATIONS: Mapping[type, str] = {
    ir.Atomic: "an atomic",
    ir.Clone: "a clone",
    ir.ArrayCopy: "an array copy",
    ir.ReferentLoad: "a load of a referent",
    ir.Synchronized: "a lock",
}


def operations_in(statement: ir.Statement, names: Mapping[type, str] = OPERATIONS) -> frozenset[str]:
    """The statements in its blocks are not visited."""
    return frozenset(names[type(node)] for node in (statement, *expressions(statement)) if type(node) in names)
