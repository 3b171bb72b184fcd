"""Opens the user's dumps. Each is read twice, to calibrate and to prove, so that memory does not grow with it."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ...hotspot.dumps.calibration import Calibration, calibrate
from ...hotspot.dumps.conversion import to_nmethod
from ...hotspot.dumps.printed import Printed
from ...hotspot.dumps.reader import DumpReader, read_printed
from ...hotspot.dumps.saved import SUFFIX, SavedDump
from ...model.nmethod import NMethod
from ..inputs import reading
from ..status import Refusal, Status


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


def open_dump(path: Path, collector: str | None = None) -> tuple[TextDump | SavedDump, Calibration]:
    with reading(path):
        if path.exists() and not path.is_file():
            raise Refusal(f"{path}: expected a .case file or a dump in a regular file")
        dump = SavedDump(path) if path.suffix.lower() == SUFFIX else TextDump(path)
        if isinstance(dump, SavedDump):
            calibration = dump.calibration
        elif any(islice(dump, 1)):
            calibration = calibrate(dump, collector=collector)
            if skipped := dump.describe_skipped():
                print(f"{path}: nmethods skipped: {skipped}", file=sys.stderr)
        elif skipped := dump.describe_skipped():
            raise Refusal(f"{path}: no x86-64 code of C2's; nmethods skipped: {skipped}", Status.NO_VERDICT)
        else:
            hint = "print some with -XX:CompileCommand=print,Class::method, as UTF-8; a case's name ends in .case"
            raise Refusal(f"{path}:1: no C2 machine code in this file; {hint}")
    return dump, calibration


def load_dump(path: Path) -> Iterator[NMethod]:
    dump, calibration = open_dump(path)
    with reading(path):
        yield from (to_nmethod(printed, calibration) for printed in dump)
