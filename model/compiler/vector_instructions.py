"""The machine nodes that compute with vectors of ints."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..nmethod import VECTOR_SIZES
from ..nmethod.locations import XMM0
from . import vector_assembler as vectors
from .graph import Effect, Node, instruct

if TYPE_CHECKING:
    from .emitter import Emitter

SCRATCH_VECTORS = (XMM0 + 14, XMM0 + 15)  # never allocated


@instruct(Effect.PURE, reuses_input=True)
def lanewise(e: Emitter, node: Node) -> None:
    left, right = node.registers
    e.asm.raw(vectors.lanewise(node.info, node.register, left, right, VECTOR_SIZES[node.type]))


@instruct(Effect.PURE)
def replicate(e: Emitter, node: Node) -> None:
    e.asm.raw(vectors.from_general(node.register, node.registers[0]))
    e.asm.raw(vectors.broadcast(node.register, node.register, VECTOR_SIZES[node.type]))


@instruct(Effect.PURE)
def add_lanes(e: Emitter, node: Node) -> None:
    (total, half), source, size = SCRATCH_VECTORS, node.registers[0], VECTOR_SIZES[node.inputs[0].type]
    while size > 4:
        e.asm.raw(vectors.upper_half(half, source, size))
        size >>= 1
        e.asm.raw(vectors.lanewise("+", total, source, half, max(size, 16)))
        source = total
    e.asm.raw(vectors.to_general(node.register, total))
