"""Gathers all that is read from one hs_err log."""

from __future__ import annotations

from typing import NamedTuple

from .crash_site import CrashSite, read_site
from .crashed_jvm import CrashedJvm, read_jvm
from .frames import Frame, read_frames
from .hs_err import CompileTask, Crash, culprit_of, is_timeout, outside_cause, read_crash, read_signal, read_task
from .pasted import Pasted


class CrashLog(NamedTuple):
    pasted: Pasted
    crash: Crash
    outside_cause: str | None
    signal: str | None
    frames: list[Frame]
    task: CompileTask | None
    site: CrashSite
    jvm: CrashedJvm

    @property
    def culprit(self) -> Frame | None:
        return culprit_of(self.frames)

    @property
    def is_timeout(self) -> bool:
        return is_timeout(self.pasted.log)

    @property
    def is_whole(self) -> bool:
        """JDK 8 ends its log with the time, and later ones with a line of their own."""
        return "\nEND." in self.pasted.log or "\nelapsed time:" in self.pasted.log

    @property
    def summary(self) -> str:
        """One line that holds nothing of the program's but the names of its classes and methods."""
        thread = f", in {self.site.thread}" if self.site.thread and not self.outside_cause else ""
        return f"{self.outside_cause or self.crash.summary}{thread}"


def parse_log(pasted: Pasted) -> CrashLog:
    log = pasted.log
    site, jvm = read_site(log), read_jvm(log)
    if not (jvm.platform or "").endswith("-amd64"):
        site = site._replace(oops={})  # other CPUs lay out their colours differently
    stack = read_signal(log), read_frames(log), read_task(log)
    return CrashLog(pasted, read_crash(log), outside_cause(log), *stack, site, jvm)
