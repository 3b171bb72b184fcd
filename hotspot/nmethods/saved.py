"""Our own file for nmethods: with their tables and their JVM's facts, and with none of the program's text.

It is JSON, one value to a line: a heading that describes the JVM, and then each nmethod.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from ...model.text_error import TextError
from ..dumps.calibration import as_voted
from ..dumps.conversion import to_record
from ..dumps.printed import Printed
from ..protocols.description import JvmDescription
from ..records.record import MAX_CODE_BYTES, NMethodRecord

SUFFIX, FORMAT = ".nmethods", 2
T = TypeVar("T")


@dataclass
class _Version:
    format: int


@dataclass
class _Heading(_Version):
    jvm: JvmDescription
    expect: str | None = None  # in a regression corpus: the rule that its code breaks, or "clean"


@dataclass
class _FirstHeading(_Version):
    """Format 1 has the nmethods as they were printed, and facts that they voted on."""

    calibration: JvmDescription


def encode_nmethods(jvm: JvmDescription, *records: NMethodRecord, expect: str | None = None) -> bytes:
    return msgspec.json.Encoder().encode_lines([_Heading(FORMAT, jvm, expect), *records])


class SavedNMethods:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.expect: str | None = None
        number, heading = next(self._lines(), (1, ""))
        self._format = _decoded(number, heading, _Version).format
        if self._format == 1:
            self.jvm = as_voted(_decoded(number, heading, _FirstHeading).calibration)
        elif self._format == FORMAT:
            decoded = _decoded(number, heading, _Heading)
            self.jvm, self.expect = decoded.jvm, decoded.expect
        else:
            raise TextError(number, f"this dump is in format {self._format}, and this oopsieve reads up to {FORMAT}")

    def _lines(self) -> Iterator[tuple[int, str]]:
        with self.path.open(encoding="utf-8-sig") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if not line.isspace())

    def __iter__(self) -> Iterator[NMethodRecord]:
        lines = self._lines()
        next(lines)
        for number, line in lines:
            yield self._migrated(number, line) if self._format == 1 else self._record(number, line)

    def _record(self, number: int, line: str) -> NMethodRecord:
        record = _decoded(number, line, NMethodRecord)
        is_whole = 0 <= record.start <= record.entry < record.end < 1 << 63 and len(record.code) <= MAX_CODE_BYTES
        if not (is_whole or record.not_understood):
            raise TextError(number, "the code does not hold its own entry")
        return record

    def _migrated(self, number: int, line: str) -> NMethodRecord:
        printed = _decoded(number, line, Printed)
        if not 0 < len(printed.code) == printed.end - printed.start or not 0 <= printed.start < 1 << 63:
            raise TextError(number, "the code does not fill its section")
        return to_record(printed, self.jvm)


def _decoded(number: int, line: str, type_: type[T]) -> T:
    try:
        return msgspec.json.decode(line, type=type_)
    except (msgspec.DecodeError, RecursionError) as failure:
        raise TextError(number, f"this is no dump that oopsieve saved: {failure}") from None
