"""`oopsieve known`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..campaign.marks import mark_findings


def mark_known(paths: Sequence[Path], note: str | None, undo: bool) -> None:
    for path, history in mark_findings(paths, note, undo):
        if history.is_fixed:
            print(f"{path} is fixed on {history.replayed_on}, and will be new if it fails again.")
        elif undo:
            print(f"{path} is new again.")
        else:
            print(f"{path} is known, and no longer fails the campaign.")
