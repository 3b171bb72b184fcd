"""Opens and writes the files that a user keeps. Whatever is wrong with one becomes a refusal that names it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from ...model.text_error import TextError
from .status import Refusal


def write_whole(path: Path, text: str | bytes) -> None:
    """Writes all of the text or none of it, so that a full disk or a kill leaves the file as it was."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(text.encode() if isinstance(text, str) else text)
        draft.replace(path)
    except OSError as failure:
        raise OSError(f"{path} cannot be written: {failure.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def numbered(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    """Yields the plain name, and then the same name with -1, -2 and so on."""
    yield folder / f"{stem}{suffix}"
    for copy in count(1):
        yield folder / f"{stem}-{copy}{suffix}"


def write_new(folder: Path, stem: str, suffix: str, text: str) -> Path:
    """Writes under the first name that is free or has this very text, as the user may have edited the others."""
    paths = numbered(folder, stem, suffix)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == text.encode())
    write_whole(path, text)
    return path


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns each error in reading this file into a refusal."""
    try:
        yield
    except TextError as bad:
        raise Refusal(f"{path}:{bad.line}: {bad.cause}") from None
    except UnicodeDecodeError as bad:
        line = bad.object.count(b"\n", 0, bad.start) + 1
        raise Refusal(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    except OSError as bad:
        raise Refusal(f"{path}: {bad.strerror}") from None


def require_writable(folder: Path) -> None:
    """Refuses a folder at once, so that the user does not learn of it hours later, when there is something to save."""
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise Refusal(f"{folder}: nothing can be saved here")
