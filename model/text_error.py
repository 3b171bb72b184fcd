"""The error of every reader of text: cases, dumps and saved nmethods."""

from __future__ import annotations


class TextError(Exception):
    """Bad input, at a line of the text that was being read."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause

    def __reduce__(self) -> tuple[type[TextError], tuple[int, str]]:
        """Lets the error be pickled, so that it can come back from a worker."""
        return TextError, (self.line, self.cause)
