"""A JVM that we start, read line by line, and end by its id."""

from __future__ import annotations

import ctypes
import os
import selectors
import signal
import subprocess
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

MARKER = "@@ "  # starts each line of our own Java code
# Any other variable could add flags unseen, as JAVA_TOOL_OPTIONS does, or end up in an hs_err log.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS")
_PR_SET_PDEATHSIG = 1
_UNBOUND = "on register of jdk.test.whitebox"  # is said of each of the many methods of WhiteBox that we do not declare


class JdkError(Exception):
    """The JDK, or our harness within it, cannot do what is asked. That is no verdict on its compiler."""


class Stalled(Exception):
    """The JVM made no progress in the time allowed."""


def launch(command: Sequence[str | Path], folder: Path, stdin: int, stderr: int) -> subprocess.Popen[bytes]:
    """Starts a process in a group of its own. It dies with us, however we end."""
    return subprocess.Popen(
        command,
        cwd=folder,
        env={name: os.environ[name] for name in _INHERITED if name in os.environ} | {"LC_ALL": "C.UTF-8"},
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=stderr,
        bufsize=0,
        start_new_session=True,  # or Ctrl-C would look like a crash
        preexec_fn=partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL),
    )


class Jvm:
    def __init__(self, command: Sequence[str | Path], folder: Path, patience: float) -> None:
        self.patience = patience
        self.tail: deque[str] = deque(maxlen=30)
        self._unread: deque[str] = deque()
        self._partial = b""
        self._process = launch(command, folder, subprocess.PIPE, subprocess.STDOUT)

    def __enter__(self) -> Jvm:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    @property
    def pid(self) -> int:
        return self._process.pid

    def send(self, line: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # its output then ends, and says why
            self._process.stdin.write(f"{line}\n".encode())

    def lines(self) -> Iterator[str]:
        """Until its output ends. Only our own lines count as progress, as a hung JVM may well go on logging."""
        assert self._process.stdout
        deadline = time.monotonic() + self.patience
        with selectors.PollSelector() as selector:
            selector.register(self._process.stdout, selectors.EVENT_READ)
            while True:
                while self._unread:
                    if _UNBOUND not in (line := self._unread.popleft()):
                        self.tail.append(line)
                    yield line
                    if line.startswith(MARKER):
                        deadline = time.monotonic() + self.patience
                left = deadline - time.monotonic()
                if not selector.select(left) or left < -self.patience:
                    raise Stalled
                chunk = self._process.stdout.read(1 << 16)
                if not chunk and not self._partial:
                    return
                *whole, self._partial = (self._partial + (chunk or b"\n")).split(b"\n")
                self._unread += [line.decode(errors="replace") for line in whole if line]

    def status(self) -> int:
        """Once its output has ended."""
        try:
            return self._process.wait(self.patience)
        except subprocess.TimeoutExpired:
            raise Stalled from None

    def end(self) -> None:
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)  # `java` may be a script that started the JVM
        self._process.__exit__(None, None, None)

    def last_words(self) -> str:
        return "; ".join(line.strip()[:200] for line in list(self.tail)[-4:]) or "it printed nothing"
