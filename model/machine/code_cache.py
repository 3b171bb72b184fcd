"""The installed nmethods, and the patching of their guards and immediate oops."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from ..collectors.collector import CodeRoots
from ..memory import Crash, Memory
from ..nmethod import NMethod
from ..vm import CODE_BASE
from .cpu import Cpu

_IMMEDIATE_OFFSET, _GUARD_OFFSET = 2, 4  # within their instructions


class CodeCache:
    def __init__(self, memory: Memory, cpu: Cpu, nmethods: Sequence[NMethod]) -> None:
        self._code, self._cpu, self.nmethods = memory.code, cpu, nmethods
        self._bases = [nmethod.base for nmethod in nmethods]
        self.end = nmethods[-1].base + len(nmethods[-1].code)
        self.roots: dict[int, CodeRoots] = {}  # by base
        for nmethod in nmethods:
            start = nmethod.base - CODE_BASE
            self._code[start : start + len(nmethod.code)] = nmethod.code
        cpu.forget_code(CODE_BASE, self.end)

    def at(self, pc: int) -> NMethod:
        if not CODE_BASE <= pc < self.end:
            raise Crash(f"control reached {pc:#x}, which is in no nmethod")
        return self.nmethods[bisect_right(self._bases, pc) - 1]

    def link(self, oops: Mapping[str, int], epoch: int) -> list[CodeRoots]:
        """Starts a run: every nmethod gets the objects that it names, and is disarmed."""
        for nmethod in self.nmethods:
            named = [oops[immediate.name] for immediate in nmethod.oop_immediates.values()]
            self.roots[nmethod.base] = CodeRoots(named, epoch)
        return list(self.roots.values())

    def write_patches(self) -> None:
        for nmethod, roots in zip(self.nmethods, self.roots.values(), strict=True):
            if roots.patched:
                roots.patched = False
                for pc, oop in zip(nmethod.oop_immediates, roots.oops, strict=True):
                    self._patch(pc + _IMMEDIATE_OFFSET, oop.to_bytes(8, "little"))
                if nmethod.entry_guard is not None:
                    self._patch(nmethod.entry_guard + _GUARD_OFFSET, roots.guard.to_bytes(4, "little"))

    def _patch(self, address: int, value: bytes) -> None:
        start = address - CODE_BASE
        if self._code[start : start + len(value)] != value:
            self._code[start : start + len(value)] = value
            self._cpu.forget_code(address, address + len(value))
