"""Records every JVM that is started with some flags."""

from __future__ import annotations

import re
import shutil
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from ..records.record import ONLY_C2, Compiler
from . import install_log
from .follower import Follower
from .recording import Recording

_PAUSE = 0.002  # seconds between looks
_LEAST_SPACE = 1 << 14  # bytes


class Recorder:
    """While it is open, it records those nmethods of each such JVM that match a pattern like `java.util.*::get*`.

    Wait for such a JVM only once its output has ended. A wait that begins earlier takes the stop meant for ExitHold.
    """

    def __init__(
        self,
        folder: Path,
        patterns: Sequence[str],
        excluded: Sequence[str] = (),
        kills_at_end: bool = False,
        compilers: frozenset[Compiler] = ONLY_C2,
    ) -> None:
        """With `kills_at_end`, a JVM that still runs is killed once the recorder closes, or this process dies."""
        self.folder, self._matches, self._kills_at_end = folder, _matcher(patterns, excluded), kills_at_end
        self.has_enough = False  # once set, what is compiled later is passed over
        self.compilers = compilers
        self.was_full = False  # the folder's disk, at some time, so that a JVM's log may lack lines
        self.flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints", install_log.flag_for(folder))
        self.recordings: list[Recording] = []
        self.pause = _PAUSE  # it may be longer for a JVM that waits for `catch_up` before it collects
        self._closing = threading.Event()
        self._looked = threading.Event()
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Recorder:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()
        if self._failure:
            raise self._failure

    def catch_up(self) -> None:
        """Returns once it has read all that was compiled before the call. The look under way may be too early."""
        for _ in range(2):
            self._looked.clear()
            while self._thread.is_alive() and not self._looked.wait(1):
                pass

    def _is_wanted(self, name: str) -> bool:
        return not self.has_enough and self._matches(name)

    def _watch(self) -> None:
        """Whatever happens, the thread's end lets go of every JVM."""
        followers: dict[Path, Follower] = {}
        try:
            while True:
                is_last_look = self._closing.wait(self.pause)
                self.was_full |= shutil.disk_usage(self.folder).free < _LEAST_SPACE
                for log in sorted(self.folder.iterdir()):
                    if log not in followers and (pid := install_log.pid_of(log)):
                        spool = self.folder / f"{len(self.recordings)}.spool"
                        self.recordings.append(Recording(spool, pid=pid, compilers=self.compilers))
                        followers[log] = Follower(log, pid, self.recordings[-1], self._is_wanted, self._kills_at_end)
                for log, follower in list(followers.items()):
                    if follower.follow(is_last_look):
                        del followers[log]
                self._looked.set()
                if is_last_look:
                    return
        except Exception as failure:
            self._failure = failure


def expression_for(patterns: Sequence[str]) -> str:
    """Returns a regular expression for the patterns, which means the same to Python and to Java."""
    return "|".join(re.escape(pattern).replace(r"\*", ".*") for pattern in patterns)


def _matcher(patterns: Sequence[str], excluded: Sequence[str]) -> Callable[[str], bool]:
    wanted, unwanted = (re.compile(expression_for(each), re.DOTALL) for each in (patterns, excluded))
    return lambda name: bool(wanted.fullmatch(name)) and not unwanted.fullmatch(name)
