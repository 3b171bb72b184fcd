"""`oopsieve known`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..findings.finding import History
from ..system.status import Refusal
from .store import opened


def mark_known(paths: Sequence[Path], note: str | None, undo: bool) -> None:
    """With no note, a finding keeps the one that it has."""
    if note and not "".join(note.split()).isprintable():
        raise Refusal("--note holds a control character, or bytes that are not UTF-8")
    for path, history in {path: _history_of(path) for path in paths}.items():
        with opened(path.parent) as store:
            store.mark(path.name, None if undo else history.note or "" if note is None else note)
        fixed = f"fixed on {history.replayed_on}, and will be new if it fails again"
        standing = "new again" if undo else "known, and no longer fails the campaign"
        print(f"{path} is {fixed if history.is_fixed else standing}.")


def _history_of(path: Path) -> History:
    if path.is_dir():
        raise Refusal(f"{path}: name the findings' .case files, not their folder")
    with opened(path.parent) as store:
        for finding in (entry.finding for entry in store.entries()):
            if finding.history and Path(finding.case or "").name == path.name:
                return finding.history
    raise Refusal(f"{path} is no finding of the campaign in {path.parent}")
