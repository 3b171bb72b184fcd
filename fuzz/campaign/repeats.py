"""Keeps some repeats of each finding as cases, so that the user can check the grouping.

A comment in each case names its finding, so the files are the whole record.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..findings.finding import Finding

REPEATS = "repeats"  # their folder
FIRST_REPEATS = 10
_NOTE = re.compile(r"^# Taken for (.+?\.case)[.:] ?(.*)", re.MULTILINE)
_MOST_BYTES = 1 << 18


class Repeat(NamedTuple):
    path: Path
    finding: str | None  # the name of its case
    evidence: str
    text: str


def keeps_next_repeat(finding: Finding) -> bool:
    """Keeps the first few, and then the 16th, the 32nd and so on, so that a long campaign has late ones too."""
    return finding.occurrences <= FIRST_REPEATS or finding.occurrences.bit_count() == 1


def repeat_note(finding: Finding, evidence: str) -> str:
    return f"Taken for {Path(str(finding.case)).name}: {evidence}."


def saved_repeats(folder: Path) -> Iterator[Repeat]:
    """A folder may come from a stranger, so no link is followed out of it."""
    for path in sorted((folder / REPEATS).glob("*.case")):
        if path.is_file() and not (path.is_symlink() or path.parent.is_symlink()):
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(_MOST_BYTES)
            note = _NOTE.search(text)
            yield Repeat(path, note[1], note[2], text) if note else Repeat(path, None, "", text)
