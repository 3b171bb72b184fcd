"""The command line. Each command imports its work when it runs, so that `--help` stays quick."""

from __future__ import annotations

import signal

from .commands import app


def main() -> None:
    # A KeyboardInterrupt can be lost in a callback from Unicorn, or in a destructor of Z3's.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app(prog_name="oopsieve")
