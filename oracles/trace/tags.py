"""What the tracer knows of a value, beyond its bits."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Kind(Enum):
    DATA = auto()
    POINTER = auto()
    ENCODED = auto()  # a compressed or coloured oop
    UNHEALED = auto()  # a bad oop that has lost the colour that said so
    CLOBBERED = auto()
    STALE = auto()


class Tag(NamedTuple):
    kind: Kind
    origin: int = 0  # the pc that made the pointer, or that turned the value to junk
    displacement: int = 0  # of a pointer from its object, which no collection changes
    intact: int = 64  # how many low bytes of a vector have survived


DATA, UNDEFINED = Tag(Kind.DATA), Tag(Kind.CLOBBERED)
JUNK = (Kind.CLOBBERED, Kind.STALE, Kind.UNHEALED)
