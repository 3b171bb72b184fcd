"""Recognizes `do { body; i += stride } while (i < limit)` and its mirror images."""

from __future__ import annotations

from typing import NamedTuple

from ...ir import program as ir
from ...ir.arithmetic import MAX_INT, MIN_INT
from .. import instructions as ops
from ..graph import CONSTANT, Loop, Node


class CountedLoop(NamedTuple):
    loop: Loop
    phi: Node
    stride: int
    limit: Node
    inclusive: bool  # the test is <= or >=

    @property
    def start(self) -> Node:
        return self.phi.inputs[0]

    @property
    def start_is_tested(self) -> bool:
        """Whether the loop is entered only with its counter short of the limit."""
        test = self.loop.entry_test
        return test is not None and test.inputs == [self.start, self.limit]


def as_counted(loop: Loop) -> CountedLoop | None:
    test = loop.latch.nodes[-1]
    increment, limit = test.inputs
    if increment.op is not ops.arithmetic or increment.type != ir.INT or limit.bit >= loop.first_bit:
        return None
    phi, step = increment.inputs
    if increment.info not in ("+", "-") or step.op is not CONSTANT:
        return None
    stride = step.info if increment.info == "+" else -step.info
    if phi not in loop.header.phis or phi.inputs[1] is not increment or not 0 < abs(stride) <= MAX_INT // 2:
        return None
    if test.info.op not in (("<", "<=") if stride > 0 else (">", ">=")):
        return None
    return CountedLoop(loop, phi, stride, limit, test.info.op.endswith("="))


def static_range(node: Node) -> tuple[int, int]:
    """The least and greatest value that an int node can have."""
    if node.op is CONSTANT:
        return node.info, node.info
    if node.op is ops.arithmetic and node.info == "&" and node.inputs[1].op is CONSTANT:
        mask = node.inputs[1].info
        if mask >= 0:
            return 0, mask
    return MIN_INT, MAX_INT
