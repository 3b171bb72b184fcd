"""Opens the user's files. Whatever is wrong with one becomes a refusal that names it."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...model.ir.syntax import TextError
from ...oracles.interpreter import OverLimit
from ..cases.case import Case
from ..cases.jvm_case import JvmCase
from ..cases.reader import MAX_CASE_BYTES, parse_case
from ..judging.harness import Harness
from ..system.status import Refusal
from .jdk.expected import Expected


@contextmanager
def reading(path: Path) -> Iterator[None]:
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
    """Better to learn now than when there is something to save, hours in."""
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise Refusal(f"{folder}: nothing can be saved here")


def is_case(path: Path) -> bool:
    return path.suffix.lower() == ".case"


def find_cases(paths: list[Path], suffixes: Container[str] = (".case",)) -> list[Path]:
    found = []
    for path in paths:
        within = (
            sorted(file for file in path.rglob("*") if file.suffix.lower() in suffixes) if path.is_dir() else [path]
        )
        if not within:
            raise Refusal(f"{path}: this folder holds no .case file")
        found += within
    return found


def load_case(path: Path, allowed_flags: Container[str] = ()) -> Case | JvmCase:
    with reading(path):
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CASE_BYTES + 1) if path.stat().st_size > MAX_CASE_BYTES else file.read()
        if len(text) > MAX_CASE_BYTES:
            raise TextError(text.count("\n") + 1, f"a case may be at most {MAX_CASE_BYTES >> 10} KiB long")
        case, lines = parse_case(text, allowed_flags)
        try:
            if isinstance(case, JvmCase):
                Expected(case.program)
            else:
                Harness(case.program, case.collector, case.fault).compile(case.options)
        except OverLimit as limit:
            raise TextError(lines[limit.site], str(limit)) from None
    return case
