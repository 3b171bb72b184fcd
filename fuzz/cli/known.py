"""`oopsieve known`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..campaign.store import opened
from .status import Refusal


def mark_known(paths: Sequence[Path], note: str | None) -> None:
    """With no note at all, they become new again."""
    for path in paths:
        if path.is_dir():
            raise Refusal(f"{path}: name the findings' .case files, not their folder")
        with opened(path.parent) as store:
            if not any(Path(entry.finding.case or "").name == path.name for entry in store.entries()):
                raise Refusal(f"{path} is no finding of the campaign in {path.parent}")
    for path in paths:
        with opened(path.parent) as store:
            store.mark(path.name, note)
        print(f"{path} is {'new again' if note is None else 'known, and no longer fails the campaign'}.")
