"""The machine nodes that compute with vectors of ints."""

from __future__ import annotations

from ..nmethod import VECTOR_SIZES
from . import vector_assembler as vectors
from .allocatable_registers import SCRATCH_VECTORS
from .graph import Effect, Node
from .macro_assembler import MacroAssembler, instruct


@instruct(Effect.PURE, reuses_input=True)
def lanewise(e: MacroAssembler, node: Node) -> None:
    left, right = node.registers
    e.asm.raw(vectors.lanewise(node.info, node.register, left, right, VECTOR_SIZES[node.type]))


@instruct(Effect.PURE)
def replicate(e: MacroAssembler, node: Node) -> None:
    e.asm.raw(vectors.from_general(node.register, node.registers[0]))
    e.asm.raw(vectors.broadcast(node.register, node.register, VECTOR_SIZES[node.type]))


@instruct(Effect.PURE)
def add_lanes(e: MacroAssembler, node: Node) -> None:
    (total, half), source, size = SCRATCH_VECTORS, node.registers[0], VECTOR_SIZES[node.inputs[0].type]
    while size > 4:
        e.asm.raw(vectors.upper_half(half, source, size))
        size >>= 1
        e.asm.raw(vectors.lanewise("+", total, source, half, max(size, 16)))
        source = total
    e.asm.raw(vectors.to_general(node.register, total))
