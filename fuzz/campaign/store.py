"""Keeps a campaign's folder. Cases are files, and all else is in a database that only whole transactions change.

The SQL must run on SQLite 3.26, which RHEL 8 has.
"""

from __future__ import annotations

import faulthandler
import fcntl
import os
import sqlite3
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from ..system.status import Refusal
from .encoding import decode_entry, decode_run, decode_suspicion, encode_entry, encode_run, encode_suspicion
from .records import Entry, Run, Suspicion

DATABASE, LOCK, FORMAT = "campaign.sqlite", "campaign.lock", 1
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE runs (id INTEGER PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE findings (name TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE known (name TEXT PRIMARY KEY, note TEXT NOT NULL);
    CREATE TABLE pending (id INTEGER PRIMARY KEY, compiler TEXT, taken_up INTEGER DEFAULT 0, record TEXT NOT NULL);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
_UNREADABLE = ("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_ERROR")


@contextmanager
def claimed(folder: Path) -> Iterator[Store]:
    """Opens the folder for one campaign alone. The system lifts the lock however the process ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("a+b", buffering=0) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = (folder / LOCK).read_bytes()
            whose = f" (process {int(holder)})" if holder.isdigit() else ""
            raise Refusal(f"{folder}: another campaign is running here{whose}; give this one another --out") from None
        has_crashed = b"Fatal Python error" in (folder / LOCK).read_bytes()
        lock.truncate(0)
        lock.write(b"%d" % os.getpid())
        faulthandler.enable(lock)  # so that the next run can tell a crash of ours from a kill
        try:
            with opened(folder, create=True) as store:
                store.last_run_crashed = has_crashed
                yield store
        finally:
            faulthandler.disable()


@contextmanager
def opened(folder: Path, create: bool = False) -> Iterator[Store]:
    path = folder / DATABASE
    if not (create or path.is_file()):
        raise Refusal(f"{folder}: no campaign lives here, as there is no {DATABASE}")
    try:
        if create and not os.path.lexists(path):
            _create(path)
        with closing(sqlite3.connect(path, timeout=60)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if not version:
                advice = "restore it, or delete it to start again without the findings and marks that it held"
                raise Refusal(f"{path}: it has been emptied, or is no campaign's; {advice}")
            if version != FORMAT:
                raise Refusal(f"{path}: it is in format {version}, and this oopsieve reads only format {FORMAT}")
            yield Store(folder, database)
    except sqlite3.Error as failure:
        if getattr(failure, "sqlite_errorname", None) in _UNREADABLE:
            raise Refusal(f"{path}: it is damaged, or no campaign's: {failure}") from None
        raise OSError(f"{path}: {failure}") from None


def _create(path: Path) -> None:
    """The database gets its name only when it is whole, so one that is empty has lost what it held."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with closing(sqlite3.connect(draft)) as database:
            database.executescript(_SCHEMA)
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)  # SQLite would apply a deleted database's
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Store:
    def __init__(self, folder: Path, database: sqlite3.Connection) -> None:
        self.folder, self._database = folder, database
        self.last_run_crashed = False

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except (msgspec.DecodeError, TypeError) as failure:
            raise Refusal(f"{self.folder / DATABASE}: it is damaged: {failure}") from None

    def runs(self) -> list[Run]:
        with self._decoding():
            return [decode_run(record) for (record,) in self._database.execute("SELECT record FROM runs ORDER BY id")]

    def entries(self, compilers: Container[str] | None = None) -> list[Entry]:
        """Returns the findings, except for those whose case the user has deleted."""
        entries = []
        query = "SELECT record, note FROM findings LEFT JOIN known USING (name) ORDER BY findings.rowid"
        for record, note in self._database.execute(query).fetchall():
            with self._decoding():
                entry = _with_paths(decode_entry(record), lambda path: str(self.folder / path.name))
            if entry.finding.history and (compilers is None or entry.compiler in compilers):
                entry.finding.history.note = note
                if Path(entry.finding.case or "").is_file():
                    entries.append(entry)
        return entries

    def forget_deleted(self) -> list[Path]:
        cases = [self.folder / name for (name,) in self._database.execute("SELECT name FROM findings")]
        gone = [case for case in cases if not case.is_file()]
        with self._database as database:
            for table in ("findings", "known"):
                database.executemany(f"DELETE FROM {table} WHERE name = ?", [(case.name,) for case in gone])
        return gone

    def next_pending(self, compilers: Iterable[str]) -> tuple[int, int, Suspicion] | None:
        """Returns the oldest suspicion, after its id and whether an earlier run has taken it up."""
        query = "SELECT id, taken_up, record FROM pending WHERE compiler = ? ORDER BY id LIMIT 1"
        row = min(filter(None, (self._database.execute(query, (name,)).fetchone() for name in compilers)), default=None)
        if row is None:
            return None
        number, was_taken_up, record = row
        with self._decoding():
            return number, was_taken_up, decode_suspicion(record)

    def take_up(self, pending: int) -> None:
        with self._database:
            self._database.execute("UPDATE pending SET taken_up = 1 WHERE id = ?", (pending,))

    def add_run(self, run: Run) -> int:
        with self._database:
            return self._database.execute("INSERT INTO runs (record) VALUES (?)", (encode_run(run),)).lastrowid or 0

    def save(
        self,
        number: int,
        run: Run,
        entries: Iterable[Entry],
        pending: Iterable[Suspicion] = (),
        done: int | None = None,
    ) -> None:
        """Saves all of it or none, so that no program is counted twice and no failure is lost."""
        stored = [_with_paths(entry, lambda path: path.name) for entry in entries]
        with self._database as database:
            database.execute("UPDATE runs SET record = ? WHERE id = ?", (encode_run(run), number))
            database.executemany(
                "INSERT INTO findings VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET record = excluded.record",
                ((entry.finding.case, encode_entry(entry)) for entry in stored),
            )
            rows = ((suspicion.compiler, encode_suspicion(suspicion)) for suspicion in pending)
            database.executemany("INSERT INTO pending (compiler, record) VALUES (?, ?)", rows)
            database.execute("DELETE FROM pending WHERE id = ?", (done,))

    def mark(self, name: str, note: str | None) -> None:
        """Marks a finding as known or, if the note is None, as new again. A campaign may be running meanwhile."""
        with self._database as database:
            database.execute("DELETE FROM known WHERE name = ?", (name,))
            if note is not None:
                database.execute("INSERT INTO known VALUES (?, ?)", (name, note))


def _with_paths(entry: Entry, change: Callable[[Path], str]) -> Entry:
    """Only names are stored, so a folder can be moved, and no record points outside it."""
    files = {kind: change(Path(path)) for kind, path in entry.finding.files.items()}
    return replace(entry, finding=replace(entry.finding, case=change(Path(entry.finding.case or "")), files=files))
