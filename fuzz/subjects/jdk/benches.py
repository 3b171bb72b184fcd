"""Opens the user's JDKs. Whatever is wrong with one becomes a refusal that names it."""

from __future__ import annotations

import fcntl
import os
import shutil
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from ....hotspot.jdk import Jdk, probe_jdk
from ....hotspot.process import JdkError
from ...cases.jvm_case import JvmCase
from ...system.status import Refusal, Status
from .attempts import obstacle
from .trial import bench_for, close_benches
from .workbench import Workbench

_SCRATCH = "oopsieve-scratch-"


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned() -> None:
    """Those of runs that were killed. An empty one may be about to be locked."""
    for folder in Path(gettempdir()).glob(f"{_SCRATCH}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and any(folder.iterdir()):
                with _locked(folder):
                    shutil.rmtree(folder)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For all that the JVMs write. It goes even if we are told to end."""

    def leave(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {
        number: signal.signal(number, leave) for number in endings if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        _remove_abandoned()
        with TemporaryDirectory(prefix=_SCRATCH, ignore_cleanup_errors=True) as folder, _locked(Path(folder)):
            try:
                yield Path(folder)
            finally:
                close_benches()
    except JdkError as failure:
        raise Refusal(str(failure), Status.NO_VERDICT) from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def open_jdks(homes: Sequence[Path], scratch: Path) -> list[Workbench]:
    benches = []
    for home in dict.fromkeys(homes):
        try:
            benches.append(bench_for(probe_jdk(home, scratch), scratch))
        except JdkError as failure:
            raise Refusal(f"--jdk {home}: {failure}") from None
    return benches


@contextmanager
def bench_for_case(home: Path, case: JvmCase, path: Path) -> Iterator[Workbench]:
    with scratch_folder() as scratch:
        (bench,) = open_jdks([home], scratch)
        if reason := obstacle(bench.jdk, case.setup):
            raise Refusal(f"--jdk {home} cannot run {path}: {reason}")
        yield bench


def titles_of(jdks: Sequence[Jdk]) -> list[str]:
    """Two builds of one version are told apart by their places on the command line."""
    versions = list(map(str, jdks))
    return [f"{text} #{place}" if versions.count(text) > 1 else text for place, text in enumerate(versions, 1)]
