"""Leaf calls from barrier stubs, and the registers saved around them (JDK-8230565)."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache

from ..nmethod import Routine
from ..nmethod.locations import LEAF_CLOBBERS, RAX, RSP, XMM0, Location
from ..vm import ROUTINES
from .assembler import Assembler, at, encode, encode_immediate
from .graph import Node
from .options import Optimization, Options
from .register_allocator import allocatable

_VZEROUPPER = b"\xc5\xf8\x77"


class StubCalls:
    def __init__(self, options: Options, asm: Assembler) -> None:
        self.asm = asm
        general, floating = allocatable(options.registers)
        self._always = () if Optimization.SAVE_LIVE_REGISTERS in options else general + floating

    def live_registers(self, node: Node) -> Iterable[Location]:
        """Those that are live into the node, general and XMM alike."""
        return node.live_registers

    def call(self, node: Node, routine: Routine, pass_arguments: Callable[[], None]) -> None:
        """Calls the routine. Its result goes to the node's register, if it has one."""
        saved = LEAF_CLOBBERS.intersection((*self._always, *self.live_registers(node))) - {node.register}
        save, restore = _save_and_restore(saved)
        if saved:
            self.asm.raw(save)
        pass_arguments()
        self.asm.call(ROUTINES[routine])
        if node.register not in (-1, RAX):
            self.asm.op("mov", node.register, RAX)
        self.asm.raw(restore)


@lru_cache(maxsize=1 << 12)
def _save_and_restore(registers: frozenset[Location]) -> tuple[bytes, bytes]:
    if not registers:
        return b"", _VZEROUPPER
    size = 16 * ((len(registers) + 1) // 2)  # rsp stays 16-aligned at the call
    save, restore = encode_immediate("sub", RSP, size), b""
    for number, register in enumerate(sorted(registers)):
        general = register < XMM0
        save += encode("store" if general else "storesd", register, at(RSP, 8 * number), general)
        restore += encode("mov" if general else "movsd", register, at(RSP, 8 * number), general)
    return save, restore + _VZEROUPPER + encode_immediate("add", RSP, size)
