"""Finds case files among the paths that a user names."""

from __future__ import annotations

from collections import deque
from collections.abc import Container, Iterator
from pathlib import Path

from ..system.files import reading
from ..system.status import Refusal


def is_case(path: Path) -> bool:
    return path.suffix.lower() == ".case"


def find_cases(paths: list[Path], suffixes: Container[str] = (".case",)) -> list[Path]:
    found = []
    for path in paths:
        within = sorted(file for file in _files(path) if file.suffix.lower() in suffixes) if path.is_dir() else [path]
        if not within:
            raise Refusal(f"{path}: this folder holds no .case file")
        found += within
    return found


def _files(top: Path) -> Iterator[Path]:
    """Follows links, and enters each folder once. What may hide cases from us is refused, and not passed over."""
    seen, pending = set(), deque([top])
    while pending:
        folder = pending.popleft()
        with reading(folder):
            if (real := folder.resolve()) in seen:
                continue
            seen.add(real)
            for path in sorted(folder.iterdir()):
                if path.is_dir():
                    # Links come last, so that a folder goes by its own name. One that leads up would widen the search.
                    if not path.is_symlink():
                        pending.appendleft(path)
                    elif not top.resolve().is_relative_to(path.resolve()):
                        pending.append(path)
                    elif path.resolve() != top.resolve():
                        raise Refusal(
                            f"{path}: this link leads to a folder above {top}; name that folder, or remove the link"
                        )
                elif path.is_symlink() and not path.exists():
                    raise Refusal(f"{path}: this link leads nowhere, so the cases behind it cannot be read")
                else:
                    yield path
