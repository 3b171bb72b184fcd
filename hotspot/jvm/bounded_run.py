"""Runs a Java program that is not ours, with bounds on its time and on how much of its output is kept."""

from __future__ import annotations

import hashlib
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .process import launch

KEPT_BYTES = 8 << 20  # of each stream
_PAUSE = 0.01  # seconds


class Ending(NamedTuple):
    status: int | None  # None if its time ran out
    output: bytes
    errors: bytes
    seconds: float


class _Stream:
    """What does not fit is kept as a last line with its digest, so that it can still be compared."""

    def __init__(self) -> None:
        self._start, self._digest = bytearray(), hashlib.sha256()

    def add(self, chunk: bytes) -> None:
        self._start += chunk[: KEPT_BYTES - len(self._start)]
        self._digest.update(chunk)

    def kept(self) -> bytes:
        rest = f"\n{self._digest.hexdigest()}\n" if len(self._start) == KEPT_BYTES else ""
        return bytes(self._start) + rest.encode()


def run_bounded(command: Sequence[str | Path], folder: Path, limit: float) -> Ending:
    """The processes that the program started end with it."""
    start, output, errors = time.monotonic(), _Stream(), _Stream()
    with launch(command, folder, subprocess.DEVNULL, subprocess.PIPE) as process, selectors.PollSelector() as selector:
        try:
            assert process.stdout and process.stderr
            selector.register(process.stdout, selectors.EVENT_READ, output)
            selector.register(process.stderr, selectors.EVENT_READ, errors)
            while not (has_ended := _has_ended(process.pid)) and time.monotonic() - start < limit:
                _read_some(selector, _PAUSE)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        for _ in range(16):  # a pipe holds no more, though a process that left the group may write on
            _read_some(selector, 0)
    return Ending(process.returncode if has_ended else None, output.kept(), errors.kept(), time.monotonic() - start)


def _has_ended(pid: int) -> bool:
    """It is not waited for yet, so its id stays ours, and a recorder that traces it loses no event."""
    return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")


def _read_some(selector: selectors.BaseSelector, seconds: float) -> None:
    for key, _ in selector.select(seconds):
        if chunk := os.read(key.fd, 1 << 16):
            key.data.add(chunk)
        else:
            selector.unregister(key.fileobj)
