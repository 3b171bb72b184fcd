"""Our own file for nmethods: with their side tables, and without whatever else their log held.

It is JSON, one value to a line: a heading with the calibration, and then each nmethod.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from ...model.ir.syntax import TextError
from .calibration import Calibration
from .printed import Printed

SUFFIX, FORMAT = ".nmethods", 1
T = TypeVar("T")


@dataclass
class _Version:
    format: int


@dataclass
class _Heading(_Version):
    calibration: Calibration


def encode_dump(calibration: Calibration, printed: Printed) -> bytes:
    return msgspec.json.Encoder().encode_lines([_Heading(FORMAT, calibration), printed])


class SavedDump:
    def __init__(self, path: Path) -> None:
        self.path = path
        number, heading = next(self._lines(), (1, ""))
        if (version := _decoded(number, heading, _Version).format) != FORMAT:
            raise TextError(number, f"this dump is in format {version}, and this oopsieve reads only format {FORMAT}")
        self.calibration = _decoded(number, heading, _Heading).calibration

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self.path.open(encoding="utf-8-sig") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if not line.isspace())

    def __iter__(self) -> Iterator[Printed]:
        lines = self._lines()
        next(lines)
        for number, line in lines:
            printed = _decoded(number, line, Printed)
            printed.line = number
            if not 0 < len(printed.code) == printed.end - printed.start or not 0 <= printed.start < 1 << 63:
                raise TextError(number, "the code does not fill its section")
            yield printed


def _decoded(number: int, line: str, type_: type[T]) -> T:
    try:
        return msgspec.json.decode(line, type=type_)
    except (msgspec.DecodeError, RecursionError) as failure:
        raise TextError(number, f"this is no dump that oopsieve saved: {failure}") from None
