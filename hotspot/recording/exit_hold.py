"""Keeps a JVM's memory readable for a moment after its end, be that an exit, a halt or a crash.

The launcher's first thread only waits for the others. Traced, it stops as the process dies, before the memory goes.
No other thread is traced, so the faults that a JVM takes on purpose do not pass through us.
"""

from __future__ import annotations

import ctypes
import os
import signal
from contextlib import suppress
from pathlib import Path

_CONTINUE, _DETACH, _SEIZE, _LISTEN = 7, 17, 0x4206, 0x4208
_TRACE_EXIT, _KILL_WITH_TRACER, _EVENT_EXIT, _EVENT_STOP = 0x40, 1 << 20, 6, 128
_STOPPING = (signal.SIGSTOP, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)


class ExitHold:
    """Linux lets only the thread that made it use it. If tracing is forbidden, it holds nothing."""

    def __init__(self, pid: int, dies_with_us: bool = False) -> None:
        self.pid, self._is_held = pid, False
        self._is_traced = self._request(_SEIZE, _TRACE_EXIT | (_KILL_WITH_TRACER if dies_with_us else 0))

    def _request(self, request: int, data: int = 0) -> bool:
        return not ctypes.CDLL(None).ptrace(request, self.pid, None, ctypes.c_void_p(data))

    def has_ended(self) -> bool:
        """Call it often: signals for the process may be waiting to be passed on."""
        while self._is_traced and not self._is_held:
            try:  # its exit status is left for its parent
                event = os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT)
            except ChildProcessError:  # which may be another thread of ours, and have taken it already
                self._is_traced = False
                return True
            if event is None:
                return False
            kind, number = divmod(event.si_status, 0x100)
            if kind == _EVENT_EXIT or event.si_code != os.CLD_TRAPPED:
                self._is_held = True
            elif kind == _EVENT_STOP and number in _STOPPING:
                self._request(_LISTEN)
            else:
                self._request(_CONTINUE, 0 if kind else number)
        return self._is_held or not is_alive(self.pid)

    def release(self) -> None:
        if self._is_traced and not self._request(_DETACH) and not is_alive(self.pid):
            # It died without stopping. Its parent hears of that only once its tracer has.
            with suppress(ChildProcessError):
                if _status(self.pid)[1] != os.getpid():
                    os.waitpid(self.pid, os.WNOHANG)


def is_alive(pid: int) -> bool:
    """A process that is held counts as alive. Unlike `wait`, this takes no event from its tracer."""
    return _status(pid)[0] not in "ZX"


def _status(pid: int) -> tuple[str, int]:
    """Its state and its parent."""
    try:
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()
    except (OSError, ValueError):
        return "X", 0
    return state.decode(), int(parent)
