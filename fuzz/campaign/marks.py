"""Marks the findings of a campaign as known, or as new again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..findings.finding import History
from ..system.status import Refusal
from .store import opened


def mark_findings(paths: Sequence[Path], note: str | None, undo: bool) -> Iterator[tuple[Path, History]]:
    """Yields each finding once it is marked. If the note is None, a finding keeps the one that it has."""
    if note and not "".join(note.split()).isprintable():
        raise Refusal("--note holds a control character, or bytes that are not UTF-8")
    histories = {path: _history_of(path) for path in paths}  # so that one bad path leaves all unmarked
    for path, history in histories.items():
        kept_note = (history.note or "") if note is None else note
        with opened(path.parent) as store:
            store.mark(path.name, None if undo else kept_note)
        yield path, history


def _history_of(path: Path) -> History:
    if path.is_dir():
        raise Refusal(f"{path}: name the findings' .case files, not their folder")
    with opened(path.parent) as store:
        for finding in (entry.finding for entry in store.entries()):
            if finding.history and Path(finding.case or "").name == path.name:
                return finding.history
    raise Refusal(f"{path} is no finding of the campaign in {path.parent}")
