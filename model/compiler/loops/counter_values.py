"""What the form of an int or long node says of its value."""

from __future__ import annotations

from ...ir import program as ir
from ...ir.arithmetic import BITS
from .. import instructions as ops
from ..graph import CONSTANT, Node

_DEPTH = 6


def value_of(node: Node) -> int | None:
    return node.info if node.op is CONSTANT or node.op is ops.long_constant else None


def extremes(type_: str) -> tuple[int, int]:
    half = 1 << BITS[type_] - 1
    return -half, half - 1


def _addend(node: Node) -> int | None:
    if node.op is not ops.arithmetic or node.info not in ("+", "-") or node.inputs[1].op is not CONSTANT:
        return None
    return int(node.inputs[1].info if node.info == "+" else -node.inputs[1].info)


def split_offset(node: Node) -> tuple[Node, int]:
    """Returns the node as another plus a constant, in wrapping arithmetic."""
    offset = 0
    while (addend := _addend(node)) is not None:
        node, offset = node.inputs[0], offset + addend
    return node, offset


def static_range(node: Node, depth: int = _DEPTH) -> tuple[int, int]:
    """Returns the least and greatest value that the node can have."""
    if (value := value_of(node)) is not None:
        return value, value
    least, greatest = extremes(node.type)
    if node.op is ops.arithmetic and node.info == "&" and (mask := value_of(node.inputs[1])) is not None and mask >= 0:
        return 0, mask
    if depth and node.op is ops.convert and node.inputs[0].type == ir.INT:
        return static_range(node.inputs[0], depth - 1)
    if depth and (addend := _addend(node)) is not None:
        low, high = static_range(node.inputs[0], depth - 1)
        if least <= low + addend and high + addend <= greatest:
            return low + addend, high + addend
    return least, greatest


def widest_distance(start: Node, limit: Node, ascending: bool) -> int:
    low, high = (start, limit) if ascending else (limit, start)
    return static_range(high)[1] - static_range(low)[0]
