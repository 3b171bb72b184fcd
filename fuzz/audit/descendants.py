"""Keeps track of the processes that an audited command starts, so that its JVMs can be counted and ended."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...hotspot.live.libjvm import mappings_of

_PAUSE = 0.01  # seconds between looks; no JVM starts and ends within so short a time
_PARENT, _START = 1, 19  # among the fields of /proc/PID/stat that follow the name


class Process(NamedTuple):
    """An id may be used again, but not within the same clock tick."""

    pid: int
    start: bytes

    def is_alive(self) -> bool:
        fields = _stat(self.pid)
        return bool(fields) and fields[0] not in b"ZX" and fields[_START] == self.start

    def send(self, number: int) -> None:
        if self.is_alive():
            with suppress(OSError):
                os.kill(self.pid, number)


class Descendants:
    """It watches from a thread of its own while it is open."""

    def __init__(self, pid: int) -> None:
        self.command = Process(pid, _stat(pid)[_START])
        self.jvms: list[Process] = []  # all that there have been
        self._living, self._seen = {pid: self.command}, {pid}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Descendants:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def send(self, number: int) -> None:
        """Sends a signal to the command and to each of its JVMs."""
        for process in {self.command, *self.jvms}:
            process.send(number)

    def _watch(self) -> None:
        while not self._closing.wait(_PAUSE):
            pids = {int(name) for name in os.listdir("/proc") if name.isdigit()}
            for pid in sorted(pids - self._seen):
                if (fields := _stat(pid)) and int(fields[_PARENT]) in self._living:
                    self._living[pid] = Process(pid, fields[_START])
            self._seen, self._living = pids, {pid: each for pid, each in self._living.items() if pid in pids}
            self.jvms += [each for each in set(self._living.values()) - set(self.jvms) if self._is_jvm(each)]

    def _is_jvm(self, process: Process) -> bool:
        """A JVM's child has its libraries too until it runs its own program, but then has just one thread."""
        with suppress(OSError):
            if any(mappings_of(process.pid, "libjvm.so")) and len(os.listdir(f"/proc/{process.pid}/task")) > 1:
                return True
        return False


def _stat(pid: int) -> list[bytes]:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()
    except OSError:
        return []
