"""Guards standard output and standard error. The names of users' files and classes must not steer a terminal."""

from __future__ import annotations

import errno
import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO, cast

# Control characters but for tabs and line feeds, the marks that reorder text, and bytes that were not UTF-8.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class OutputFailed(BaseException):
    """Our output cannot be written. It is no OSError, which libraries would turn into exit status 1."""

    def __init__(self, cause: OSError) -> None:
        self.cause = cause


def escaped(text: str) -> str:
    return _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


class _Guard:
    """Stands in for a stream, which is None if we were started without it."""

    def __init__(self, stream: TextIO | None, change: Callable[[str], str]) -> None:
        self.stream, self._change = stream, change

    def write(self, text: str) -> int:
        if self.stream is None:
            raise OutputFailed(OSError(errno.EBADF, os.strerror(errno.EBADF)))
        with _reporting_failure():
            return self.stream.write(self._change(text))

    def flush(self) -> None:
        if self.stream:
            with _reporting_failure():
                self.stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream or io.StringIO(), name)


@contextmanager
def _reporting_failure() -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise OutputFailed(failure) from None


@contextmanager
def guarded_streams(change: Callable[[str], str] = escaped) -> Iterator[None]:
    """Within the block all text that is printed goes through `change`, and a failed write raises OutputFailed."""
    out, error = (cast(TextIO, _Guard(stream, change)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(error):
        try:
            yield
        finally:
            out.flush()


def terminal() -> TextIO:
    """Returns standard error for one who does steer the terminal, and so must escape all names itself."""
    stream = sys.stderr
    return cast(TextIO, _Guard(stream.stream, str)) if isinstance(stream, _Guard) else stream
