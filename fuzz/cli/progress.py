"""Progress on standard error: one live line on a terminal, and a plain line now and then in a log."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from ..system.streams import escaped, guarded_streams, terminal

LOG_PERIOD = 10.0


@contextmanager
def progress(describe: Callable[[float], str]) -> Iterator[Callable[[str | None], None]]:
    """`describe` is given the seconds so far. Call the result after each step, with any news."""
    console, start = Console(file=terminal(), soft_wrap=True), time.monotonic()
    next_line = LOG_PERIOD

    def step(news: str | None) -> None:
        nonlocal next_line
        if news:
            console.print(Text(escaped(news)))
        if not console.is_terminal and (elapsed := time.monotonic() - start) >= next_line:
            console.print(Text(describe(elapsed)))
            next_line = elapsed + LOG_PERIOD

    if console.is_terminal:
        live = Live(get_renderable=lambda: Text(describe(time.monotonic() - start)), console=console, transient=True)
        with live, guarded_streams():  # It takes over both streams, and would pass on their control characters.
            yield step
    else:
        yield step
