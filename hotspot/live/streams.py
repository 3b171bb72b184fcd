"""HotSpot's compressed streams, which hold fields, oop maps, scopes and line numbers."""

from __future__ import annotations

from .memory import Unreadable
from .vm_structs import VmStructs


def bias_of(vm: VmStructs) -> int:
    """Nothing that a JVM exports says how it writes numbers. This array came in the same release as the change."""
    return int("all_VMRegs" in vm.symbols)


class Stream:
    """A number takes up to five bytes of six bits' weight each, and a byte below 192 is its last.

    From JDK 20 on, each byte is stored one too high, so that none is zero. `bias` is that 1, or else 0.
    """

    def __init__(self, data: bytes, position: int = 0, bias: int = 1) -> None:
        self.data, self.position, self.bias = data, position, bias

    def byte(self) -> int:
        if self.position >= len(self.data):
            raise Unreadable("a compressed stream is in a form that is not known")
        self.position += 1
        return self.data[self.position - 1]

    def number(self) -> int:
        value = 0
        for shift in (0, 6, 12, 18, 24):
            byte = self.byte()
            value += byte - self.bias << shift
            if byte < 192:
                break
        return value

    def signed(self) -> int:
        folded = self.number()
        return (folded >> 1) ^ -(folded & 1)
