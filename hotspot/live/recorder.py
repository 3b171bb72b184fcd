"""Follows the logs of running JVMs, and completes each nmethod while its JVM still holds it."""

from __future__ import annotations

import json
import pickle
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...model.ir.syntax import TextError
from ..dumps.printed import Printed
from ..dumps.reader import DumpReader
from ..dumps.vm_facts import VmFacts
from .exit_hold import ExitHold
from .klasses import KlassReader
from .memory import ProcessMemory, Unreadable
from .settings import read_settings
from .side_tables import add_side_tables
from .vm_structs import VmStructs

_PAUSE = 0.02  # seconds between looks
_LOG_NAME = re.compile(r"jvm-pid(\d+)\.log")


@dataclass
class Recording:
    """Of one JVM. Its nmethods wait on disk, so that memory does not grow with their number."""

    spool: Path
    vm: VmFacts | None = None
    count: int = 0
    misses: Counter[str] = field(default_factory=Counter)  # why nmethods lack their tables, or are left out

    def __iter__(self) -> Iterator[Printed]:
        with self.spool.open("rb") as file:
            yield from (pickle.load(file) for _ in range(self.count))


class Recorder:
    """Records each JVM that is started with `flags` while it is open. Their logs hold secrets, and are removed."""

    def __init__(self, folder: Path, patterns: Sequence[str]) -> None:
        self.folder = folder
        directives = folder / "print.json"
        # Unlike the compile command, a directive leaves C1's code alone.
        directives.write_text(
            json.dumps([{"match": list(patterns), "c2": {"PrintAssembly": True}}], ensure_ascii=False), "utf-8"
        )
        self.flags = (
            "-XX:+UnlockDiagnosticVMOptions",
            f"-XX:CompilerDirectivesFile={directives}",
            *("-XX:+DebugNonSafepoints", "-XX:+LogVMOutput", f"-XX:LogFile={folder}/jvm-%p.log"),
            "-Xlog:os=off",  # or the lack of hsdis is reported on standard output
        )
        self.recordings: list[Recording] = []
        self._closing = threading.Event()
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

    def _watch(self) -> None:
        """Whatever happens, the thread's end lets go of every JVM."""
        followers: dict[Path, _Follower] = {}
        try:
            while True:
                is_last_look = self._closing.wait(_PAUSE)
                for log in sorted(self.folder.iterdir()):
                    if log not in followers and (name := _LOG_NAME.fullmatch(log.name)):
                        self.recordings.append(Recording(self.folder / f"{len(self.recordings)}.spool"))
                        followers[log] = _Follower(log, int(name[1]), self.recordings[-1])
                for log, follower in list(followers.items()):
                    if follower.follow(is_last_look):
                        del followers[log]
                if is_last_look:
                    return
        except Exception as failure:
            self._failure = failure


class _Follower:
    def __init__(self, log: Path, pid: int, recording: Recording) -> None:
        self.log, self.pid, self.recording = log, pid, recording
        self.hold, self.reader = ExitHold(pid), DumpReader()
        self.lines = log.open("rb")
        self.spool = recording.spool.open("wb")
        self.partial = b""
        self.vm: VmStructs | None = None
        self.klasses: KlassReader | None = None

    def follow(self, is_last_look: bool) -> bool:
        """Returns whether it is done."""
        has_ended, count = self.hold.has_ended() or is_last_look, self.recording.count
        for line in self.lines:
            line, self.partial = (self.partial + line, b"") if line.endswith(b"\n") else (b"", self.partial + line)
            try:
                if printed := self.reader.read(line.decode(errors="replace")):
                    self._record(printed)
            except TextError:
                self.reader.drop_current()
                self.recording.misses["its dump was damaged, and is left out"] += 1
        if self.klasses and self.recording.count > count:
            with suppress(Unreadable):
                self.klasses.read_new()
        if has_ended:
            self._finish()
        return has_ended

    def _record(self, printed: Printed) -> None:
        try:
            add_side_tables(self.vm or self._attach(), printed)
        except Unreadable as failure:
            self.recording.misses[f"the JVM gave no tables, as {failure}"] += 1
        pickle.dump(printed, self.spool)
        self.recording.count += 1
        self.hold.has_ended()

    def _attach(self) -> VmStructs:
        memory = ProcessMemory(self.pid)
        try:
            vm = VmStructs(memory)
            self.recording.vm, self.klasses, self.vm = read_settings(vm), KlassReader(vm), vm
        except (Unreadable, OSError) as failure:
            memory.close()
            raise Unreadable(failure) from None
        return vm

    def _finish(self) -> None:
        with suppress(TextError):  # the JVM ended while it printed code that it never ran
            if printed := self.reader.end():
                self._record(printed)
        if self.vm and self.klasses and self.recording.vm:
            with suppress(Unreadable):
                self.klasses.read_new()
            self.recording.vm = replace(self.recording.vm, klasses=self.klasses.table())
            self.vm.memory.close()
        self.hold.release()
        self.lines.close()
        self.spool.close()
        self.log.unlink()
