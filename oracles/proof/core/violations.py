"""What it means when an obligation fails."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple


class Barrier(StrEnum):
    LOAD = "load barrier"
    STORE = "store barrier"
    PRE = "pre-barrier"
    POST = "post-barrier"


class Violation(NamedTuple):
    """`what` has the same words wherever the same thing goes wrong, so campaigns group refutations by it."""

    what: str
    place: str | None = None  # the register, stack slot or local that holds the value
    missing: Barrier | None = None  # the barrier whose work is left undone

    def __str__(self) -> str:
        return f"{self.what}, at {self.place}" if self.place else self.what


class Unsupported(Exception):
    """The code does something that the prover has no meaning for. The message is the reason."""
