"""Leaf calls from barrier stubs, and the registers saved around them (JDK-8230565)."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from ..isa.x86.registers import LEAF_CLOBBERS, RAX, RSP, XMM0
from ..nmethod.locations import Location
from . import vector_assembler as vectors
from .allocatable_registers import allocatable
from .assembler import Assembler, at, encode, encode_immediate
from .compilation import Compilation
from .graph import Graph, Node
from .options import Optimization


class StubCalls:
    def __init__(self, compilation: Compilation, graph: Graph, asm: Assembler) -> None:
        self.asm, self.routines, self.has_vectors = asm, compilation.routines, bool(graph.vector_size)
        self._always: dict[Location, int] = {}
        if Optimization.SAVE_LIVE_REGISTERS not in compilation.options:
            general, floating = allocatable(compilation.options.registers)
            self._always = dict.fromkeys(general, 8) | dict.fromkeys(floating, graph.vector_size or 8)

    def live_registers(self, node: Node) -> Mapping[Location, int]:
        """Returns the registers that are live into the node, general and vector alike, each at its live width."""
        return node.live_registers

    def call(
        self,
        node: Node,
        routine: str,
        pass_arguments: Callable[[], None],
        result: Location = -1,
        keep: Iterable[Location] = (),
    ) -> None:
        """`keep` are registers that the node has written and still needs."""
        sizes = {**self.live_registers(node), **dict.fromkeys(keep, 8), **self._always}
        saved = frozenset(pair for pair in sizes.items() if pair[0] in LEAF_CLOBBERS and pair[0] != result)
        save, restore = _save_and_restore(saved)
        self.asm.raw(save)
        pass_arguments()
        self.asm.call(self.routines[routine])
        if result not in (-1, RAX):
            self.asm.op("mov", result, RAX)
        if self.has_vectors:
            self.asm.raw(vectors.VZEROUPPER)
        self.asm.raw(restore)


@lru_cache(maxsize=1 << 12)
def _save_and_restore(registers: frozenset[tuple[Location, int]]) -> tuple[bytes, bytes]:
    save, restore, offset = b"", b"", 0
    for register, size in sorted(registers):
        general, slot = register < XMM0, at(RSP, offset)
        if size > 8:
            save, restore = save + vectors.store(register, slot, size), restore + vectors.move(register, slot, size)
        else:
            save += encode("store" if general else "storesd", register, slot, general)
            restore += encode("mov" if general else "movsd", register, slot, general)
        offset += size
    offset += offset % 16  # rsp stays 16-aligned at the call
    if not offset:
        return b"", b""
    return encode_immediate("sub", RSP, offset) + save, restore + encode_immediate("add", RSP, offset)
