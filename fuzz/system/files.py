"""Writes the files that a user keeps."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """A full disk or a kill leaves the file as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def numbered(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    return (folder / f"{stem}{f'-{copy}' if copy else ''}{suffix}" for copy in count())


def write_new(folder: Path, stem: str, suffix: str, text: str) -> Path:
    """Never over a file that says something else, as the user may have edited it."""
    paths = numbered(folder, stem, suffix)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == text.encode())
    write_whole(path, text)
    return path
