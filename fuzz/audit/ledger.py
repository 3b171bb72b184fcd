"""Keeps the findings of a folder's audits, with their marks, in audit.json. Each finding also has a file beside it.

Several audits may share a folder. Each changes the ledger once, under a lock, and leaves the user's marks as they are.
"""

from __future__ import annotations

import fcntl
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from ...oracles.proof.core.verdict import Verdict
from ...oracles.rules import Rule
from ..findings.finding import Finding
from ..system.files import numbered, reading, write_whole
from ..system.status import Refusal
from .identity import Identity

LEDGER, FORMAT = "audit.json", 1


@dataclass(slots=True)
class Entry:
    kind: str  # of its own file, among the finding's files
    identity: Identity
    finding: Finding

    @property
    def path(self) -> Path:
        return Path(self.finding.files[self.kind])

    def at(self, path: Path | str) -> Entry:
        return replace(self, finding=replace(self.finding, files=self.finding.files | {self.kind: str(path)}))


@dataclass(slots=True)
class Summary:
    """Holds what a report shows of an audit, apart from its findings."""

    ended: str
    builds: list[str]
    proofs: dict[Rule, dict[Verdict, int]]
    doubts: list[str]


@dataclass(slots=True)
class _Version:
    format: int = FORMAT


@dataclass(slots=True)
class Ledger(_Version):
    entries: list[Entry] = field(default_factory=list)
    latest: Summary | None = None


def has_ledger(folder: Path) -> bool:
    return (folder / LEDGER).exists()


def read_ledger(folder: Path) -> Ledger:
    """A finding whose file the user has deleted is forgotten."""
    path = folder / LEDGER
    if not has_ledger(folder):
        return Ledger()
    try:
        with reading(path):
            text = path.read_text("utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Version).format) != FORMAT:
            raise Refusal(f"{path}: it is in format {version}, and this oopsieve reads only format {FORMAT}")
        ledger = msgspec.json.decode(text, type=Ledger)
        entries = [entry.at(folder / entry.path.name) for entry in ledger.entries if entry.finding.history]
    except (msgspec.DecodeError, KeyError, RecursionError) as failure:
        raise Refusal(f"{path}: it is damaged, or no audit's: {failure}") from None
    return replace(ledger, entries=[entry for entry in entries if entry.path.is_file()])


@contextmanager
def changing_ledger(folder: Path) -> Iterator[Ledger]:
    """Only the names of the files are stored, so the folder can be moved."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = os.open(folder, os.O_DIRECTORY)
    try:
        with suppress(OSError):  # NFS cannot lock a folder
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield (ledger := read_ledger(folder))
        stored = replace(ledger, entries=[entry.at(entry.path.name) for entry in ledger.entries])
        write_whole(folder / LEDGER, msgspec.json.format(msgspec.json.encode(stored), indent=1) + b"\n")
    finally:
        os.close(lock)


def claim_file(folder: Path, name: str, suffix: str) -> Path:
    """Makes an empty file that is named after a method, so that no other audit takes the same."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in numbered(folder, re.sub(r"\W+", "-", name, flags=re.ASCII).strip("-")[-100:] or "method", suffix):
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    return path


def mark_entry(path: Path, note: str | None, undo: bool) -> Entry:
    """If the note is None, the finding keeps the one that it has."""
    with changing_ledger(path.parent) as ledger:
        history = (entry := entry_at(path, ledger)).finding.history
        assert history
        history.note = None if undo else (history.note or "") if note is None else note
    return entry


def entry_at(path: Path, ledger: Ledger) -> Entry:
    for entry in ledger.entries:
        if entry.path.name == path.name:
            return entry
    raise Refusal(f"{path} is no finding of an audit into {path.parent}")
