"""`oopsieve known`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..audit.ledger import entry_at, mark_entry, read_ledger
from ..campaign.marks import mark_findings
from ..cases.files import is_case


def mark_known(paths: Sequence[Path], note: str | None, undo: bool) -> None:
    """A campaign's findings go by their cases, and an audit's by their other files."""
    of_audits = [path for path in paths if not (is_case(path) or path.is_dir())]
    for path in of_audits:  # so that one bad path leaves all unmarked
        entry_at(path, read_ledger(path.parent))
    for path, history in mark_findings([path for path in paths if path not in of_audits], note, undo):
        if history.is_fixed:
            print(f"{path} is fixed on {history.replayed_on}, and will be new if it fails again.")
        elif undo:
            print(f"{path} is new again.")
        else:
            print(f"{path} is known, and no longer fails the campaign.")
    for path in of_audits:
        entry = mark_entry(path, note, undo)
        if undo:
            print(f"{path} is {entry.finding.standing} again.")
        elif entry.identity.what is None:
            print(f"{path} is known, but too little is known of its cause to take a later crash for the same.")
        else:
            print(f"{path} is known, and no longer fails an audit into {path.parent}.")
