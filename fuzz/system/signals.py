"""The signals that ask a command to end. Ctrl-C, a CI server's timeout and a closed terminal are treated alike."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_ending_signals(handle: Callable[[int], None]) -> Iterator[None]:
    """A signal that we were started to ignore, as by nohup, stays ignored."""
    handlers = {
        number: signal.signal(number, lambda number, _: handle(number))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def leave(number: int) -> None:
    """Ends the command with the status that a shell gives for the signal, and cleans up on the way."""
    raise SystemExit(128 + number)
