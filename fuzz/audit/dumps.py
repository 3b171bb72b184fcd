"""Opens the user's dumps. Each is read twice, to calibrate and to prove, so that memory does not grow with it."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ...hotspot.conversion import to_nmethod
from ...hotspot.dumps.calibration import calibrate
from ...hotspot.dumps.conversion import to_record
from ...hotspot.dumps.printed import Printed
from ...hotspot.dumps.reader import DumpReader, read_printed
from ...hotspot.protocols.description import JvmDescription
from ...hotspot.record import NMethodRecord
from ...hotspot.saved import SUFFIX, SavedNMethods
from ...model.nmethod import NMethod
from ..subjects.loading import reading
from ..system.status import Refusal, Status


class TextDump:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.skipped: Counter[str] = Counter()

    def __iter__(self) -> Iterator[Printed]:
        reader = DumpReader()
        self.skipped = reader.skipped
        # A program's own output may be mixed in, in any encoding.
        with self.path.open(encoding="utf-8-sig", errors="replace") as lines:
            yield from read_printed(lines, reader)

    def describe_skipped(self) -> str:
        return ", ".join(f"{count:,} of {what}" for what, count in self.skipped.items() if count)


def open_dump(path: Path, collector: str | None = None) -> tuple[Iterable[NMethodRecord], JvmDescription]:
    with reading(path):
        if path.exists() and not path.is_file():
            raise Refusal(f"{path}: expected a .case file or a dump in a regular file")
        if path.suffix.lower() == SUFFIX:
            saved = SavedNMethods(path)
            return saved, saved.jvm
        dump = TextDump(path)
        if any(islice(dump, 1)):
            jvm = calibrate(dump, collector)
            if skipped := dump.describe_skipped():
                print(f"{path}: nmethods skipped: {skipped}", file=sys.stderr)
            return (to_record(printed, jvm) for printed in dump), jvm
    if skipped := dump.describe_skipped():
        raise Refusal(f"{path}: no x86-64 code of C2's; nmethods skipped: {skipped}", Status.NO_VERDICT)
    hint = "print some with -XX:CompileCommand=print,Class::method, as UTF-8; a case's name ends in .case"
    raise Refusal(f"{path}:1: no C2 machine code in this file; {hint}")


def load_dump(path: Path) -> Iterator[NMethod]:
    records, jvm = open_dump(path)
    with reading(path):
        yield from (to_nmethod(record, jvm) for record in records)
