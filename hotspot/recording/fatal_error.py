"""Tells whether a JVM that is ending has crashed, and fetches its hs_err log before a harness can remove it."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..live.memory import Unreadable
from ..live.vm_structs import VmStructs

_FIRST_ERROR, _NO_THREAD = "VMError::_first_error_tid", 2**64 - 1
_OPENING = 1 << 18  # bytes of a log, which hold its cause and its frames
_CLOCK_SLACK = 2  # seconds by which a file's time may lag


class FatalError(NamedTuple):
    path: Path | None = None  # of its log, if one was found
    text: str = ""  # the log's opening, which may hold secrets


class CrashWatch:
    """Make it as the JVM starts."""

    def __init__(self, pid: int) -> None:
        self._pid, self._start, self._folder = pid, time.time() - _CLOCK_SLACK, Path()
        with suppress(OSError):
            self._folder = Path(f"/proc/{pid}/cwd").readlink()

    def fatal_error(self, vm: VmStructs | None) -> FatalError | None:
        """The JVM's own word counts. Where its memory has gone, a new log with its process id does."""
        names, has_crashed = ["hs_err_pid%p.log", "/tmp/hs_err_pid%p.log"], None
        if vm:
            with suppress(Unreadable, OSError):
                has_crashed = vm.memory.number(vm.symbols[_FIRST_ERROR]) != _NO_THREAD
                names.insert(0, os.fsdecode(vm.text_flag("ErrorFile").encode("latin-1")))
        if has_crashed is False:
            return None
        for path in (self._folder / name.replace("%p", str(self._pid)) for name in names):
            with suppress(OSError):
                if path.is_file() and path.stat().st_mtime >= self._start:
                    with path.open("rb") as file:
                        return FatalError(path, file.read(_OPENING).decode(errors="replace"))
        return FatalError() if has_crashed else None
