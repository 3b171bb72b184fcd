"""Makes the temporary folder for all that JVMs write, and removes those that killed runs left behind."""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from ...hotspot.jvm.process import JdkError
from .signals import leave, on_ending_signals
from .status import Refusal, Status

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
    """Leaves empty folders alone, as their owner may be about to lock them."""
    for folder in Path(gettempdir()).glob(f"{_SCRATCH}*"):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid() and any(folder.iterdir()):
                with _locked(folder):
                    shutil.rmtree(folder)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """The folder is removed even if a signal ends us. An error of a JDK within the block becomes a refusal."""
    try:
        with on_ending_signals(leave):
            _remove_abandoned()
            with TemporaryDirectory(prefix=_SCRATCH, ignore_cleanup_errors=True) as folder, _locked(Path(folder)):
                yield Path(folder)
    except JdkError as failure:
        raise Refusal(str(failure), Status.NO_VERDICT) from None
