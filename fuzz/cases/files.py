"""Finds case files among the paths that a user names."""

from __future__ import annotations

from collections.abc import Container
from pathlib import Path

from ..system.status import Refusal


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
