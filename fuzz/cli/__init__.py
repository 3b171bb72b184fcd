"""The command line. Each command imports its work when it runs, so that `--help` stays quick."""

from __future__ import annotations

import io
import os
import signal
import sys
from contextlib import suppress

from ..system.status import Status
from ..system.streams import OutputFailed, guarded_streams
from .commands import app

_STANDARD_ERROR = 2


def main() -> None:
    # A KeyboardInterrupt can be lost in a callback from Unicorn, or in a destructor of Z3's.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with guarded_streams(change=str):  # The help has colours. Each command escapes its own output.
            app(prog_name="oopsieve")
    except OutputFailed as failure:
        if not isinstance(failure.cause, BrokenPipeError):  # whose reader has had enough, and wants no word of it
            with suppress(OSError):
                os.write(
                    _STANDARD_ERROR, f"oopsieve: its output cannot be written: {failure.cause.strerror}\n".encode()
                )
        os._exit(Status.NO_VERDICT)  # an ordinary exit would flush again
