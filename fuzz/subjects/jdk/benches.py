"""Opens the user's JDKs, and keeps one workbench for each in this process."""

from __future__ import annotations

import atexit
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import gettempdir

from ....hotspot.jvm.jdk import Jdk, inspect_jdk
from ....hotspot.jvm.process import JdkError
from ...system.scratch import scratch_folder
from ...system.status import Refusal
from .workbench import Workbench

_benches: dict[tuple[Path, Path], Workbench] = {}


def bench_for(jdk: Jdk, scratch: Path) -> Workbench:
    """Reuses the bench, so that its javac stays warm. A worker on another machine has no such scratch folder."""
    if (jdk.home, scratch) not in _benches:
        _benches[jdk.home, scratch] = Workbench(jdk, scratch if scratch.is_dir() else Path(gettempdir()))
    return _benches[jdk.home, scratch]


@atexit.register
def close_benches() -> None:
    while _benches:
        _benches.popitem()[1].close()


@contextmanager
def folder_for_benches() -> Iterator[Path]:
    """Yields a scratch folder, and closes all benches before the folder is removed."""
    with scratch_folder() as scratch:
        try:
            yield scratch
        finally:
            close_benches()


def open_jdks(homes: Sequence[Path], scratch: Path) -> list[Workbench]:
    """Whatever is wrong with a JDK becomes a refusal that names it."""
    benches = []
    for home in dict.fromkeys(homes):
        try:
            benches.append(bench_for(inspect_jdk(home, scratch), scratch))
        except JdkError as failure:
            raise Refusal(f"--jdk {home}: {failure}") from None
    return benches
