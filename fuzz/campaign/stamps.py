"""Gives builds their names. A version is not enough, as a developer's builds all have the same one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from ... import fuzz, hotspot, model, oracles
from ...hotspot.jvm.jdk import Jdk

_SOURCES = (".py", ".java", ".lark")


@cache
def _file_digest(path: Path, state: tuple[int, ...]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _digest(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in sorted(files):
        status = path.stat()
        whole.update(_file_digest(path, (status.st_ino, status.st_size, status.st_mtime_ns)))
    return whole.hexdigest()[:10]


@cache
def model_build() -> str:
    """Names the build of all of oopsieve, as the oracles too decide whether a case fails."""
    folders = (Path(folder) for package in (fuzz, hotspot, model, oracles) for folder in package.__path__)
    digests = (_digest(path for path in folder.rglob("*") if path.suffix in _SOURCES) for folder in folders)
    return f"oopsieve {version('oopsieve')} ({hashlib.sha256(''.join(digests).encode()).hexdigest()[:10]})"


def jdk_build(jdk: Jdk) -> str:
    return f"{jdk.build} ({_digest(jdk.root.glob('lib/*/libjvm.so'))})"
