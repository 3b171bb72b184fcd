"""The memory of another process, which is only ever read."""

from __future__ import annotations

import os
import struct
from typing import Any

_LONGEST_READ = 16 << 20
_LONGEST_NAME = 256


class Unreadable(Exception):
    """The JVM has gone, has freed the thing, or keeps it in a form that we do not know."""


class ProcessMemory:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        try:
            self._file = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        except OSError as failure:
            raise Unreadable(f"its memory cannot be opened: {failure.strerror}") from None

    def close(self) -> None:
        os.close(self._file)

    def read(self, address: int, size: int) -> bytes:
        try:
            data = os.pread(self._file, size, address) if 0 < size <= _LONGEST_READ else b""
        except (OSError, OverflowError):
            data = b""
        if len(data) != size:
            raise Unreadable("its memory has gone")
        return data

    def unpack(self, address: int, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.read(address, struct.calcsize(f"<{layout}")))

    def number(self, address: int, size: int = 8) -> int:
        return int.from_bytes(self.read(address, size), "little")

    def c_string(self, address: int) -> str:
        return os.pread(self._file, _LONGEST_NAME, address).partition(b"\0")[0].decode("latin-1") if address else ""
