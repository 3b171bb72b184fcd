"""Exit statuses, and the errors that lead to them."""

from __future__ import annotations

from enum import IntEnum


class Status(IntEnum):
    NOTHING_FOUND = 0
    FOUND = 1
    BAD_INPUT = 2
    NO_VERDICT = 3


class Refusal(Exception):
    """A command cannot go on. The message is all that the user sees."""

    def __init__(self, message: str, status: Status = Status.BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status
