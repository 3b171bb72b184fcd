"""Runs an audited command to its end. A signal ends the command, and what it has compiled is still proved."""

from __future__ import annotations

import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...hotspot.recording.recorder import Recorder
from ..system.signals import on_ending_signals
from .descendants import Descendants

GRACE = 10.0  # seconds that JVMs get to end by themselves, after a signal or after the command has ended
_PAUSE = 0.02  # seconds
_ECHO = 1.0  # seconds within which a second signal is taken for the first, which reached us by two ways


class Ending(NamedTuple):
    status: int
    interruption: int | None  # the signal that we got
    left_running: int  # JVMs that outlived the command, and were killed
    jvm_ids: Sequence[int]  # of all JVMs that it was seen to start, with our option or without

    @property
    def failure(self) -> str | None:
        """Says why the program may not have done all of its work."""
        if self.interruption:
            return f"the program was ended by {signal.Signals(self.interruption).name}"
        if self.status:
            return f"the program failed: it {self.how}"
        if self.left_running:
            return f"JVMs that outlived the program were killed: {self.left_running:,}"
        return None

    @property
    def how(self) -> str:
        return f"was killed by signal {-self.status}" if self.status < 0 else f"exited with status {self.status}"


def run_command(
    command: Sequence[str], stdout: int | None, recorder: Recorder, meanwhile: Callable[[], None]
) -> Ending:
    """The command stays in our process group, so that it can read the terminal."""
    process = subprocess.Popen(command, stdout=stdout)
    interruption: int | None = None
    deadline = float("inf")

    def pass_on(number: int) -> None:
        nonlocal interruption, deadline
        if interruption is None:
            interruption, deadline = number, time.monotonic() + GRACE
            descendants.send(number)
        elif time.monotonic() > deadline - GRACE + _ECHO:
            deadline = 0

    def running() -> int:
        """Counts the JVMs that are waited for. A daemon that lacks our option is left alone, unless we are to end."""
        audited = {recording.pid for recording in recorder.recordings if not recording.has_ended}
        return len(audited | {jvm.pid for jvm in descendants.jvms if interruption and jvm.is_alive()})

    with Descendants(process.pid) as descendants, on_ending_signals(pass_on):
        try:
            while descendants.command.is_alive() and time.monotonic() < deadline:
                meanwhile()
                time.sleep(_PAUSE)
            deadline = min(deadline, time.monotonic() + GRACE)
            while (left_running := running()) and time.monotonic() < deadline:
                time.sleep(_PAUSE)
        except BaseException:
            descendants.send(signal.SIGKILL)
            raise
        if interruption:
            descendants.send(signal.SIGKILL)
        while descendants.command.is_alive():  # A wait that began now would take the stop that is the recorder's.
            time.sleep(_PAUSE)
    return Ending(process.wait(), interruption, left_running, [jvm.pid for jvm in descendants.jvms])
