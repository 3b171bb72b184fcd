"""Reads one JVM's nmethods from its code cache while it runs, and once more as it ends."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...model.nmethod import CallTarget, Routine
from ..live.code_cache import CodeCache, Found
from ..live.klasses import KlassReader
from ..live.memory import ProcessMemory, Unreadable
from ..live.nmethod_parts import is_installed
from ..live.vm_structs import VmStructs
from ..protocols.description import JvmDescription
from ..protocols.recognition import describe, foreign_routines, recognize
from ..record import NMethodRecord
from .capture import Capture
from .exit_hold import ExitHold
from .install_log import InstallLog
from .recording import JvmKind, Recording

_MOST_TRIES = 50  # looks, for which an nmethod may wait until its oops can be followed
# Switches such as these choose or change barriers. The others could make a second JVM slow, or have it write files.
_OF_BARRIERS = re.compile(r"Use(\w+GC|Compressed\w+|CompactObjectHeaders|CondCardMark|APX)|(Z|G1|Shenandoah)[A-Z]\w+")


class Follower:
    def __init__(self, log: Path, pid: int, recording: Recording, is_wanted: Callable[[str], bool]) -> None:
        self.recording, self.is_wanted, self.pid = recording, is_wanted, pid
        self.hold, self.log = ExitHold(pid), InstallLog(log)
        self._memory: ProcessMemory | None = None
        self._reader: _Reader | None = None

    def follow(self, is_last_look: bool) -> bool:
        """Returns whether it is done."""
        has_ended, recording = self.hold.has_ended() or is_last_look, self.recording
        news = sum(map(self.is_wanted, self.log.new_names()))
        recording.installed += news
        if (news or has_ended) and not (self._reader or recording.trouble):
            self._attach()
        if self._reader:
            with suppress(Unreadable):  # what that costs is counted as lost
                self._reader.look(bool(news), has_ended, self.hold.has_ended)
        if has_ended:
            self._finish()
        return has_ended

    def _attach(self) -> None:
        try:
            self._memory = ProcessMemory(self.pid)
            vm = VmStructs(self._memory)
            if self.recording.installed or any(CodeCache(vm).all()):
                self._reader = _Reader(vm, self.recording, self.is_wanted)
                self.recording.kind = _kind_of(vm)
        except (Unreadable, OSError) as failure:
            self.recording.trouble = str(failure)

    def _finish(self) -> None:
        if self._reader:
            self.recording.jvm = self._reader.finish()
        if self._memory:
            self._memory.close()
        self.hold.release()
        self.log.remove()


def _kind_of(vm: VmStructs) -> JvmKind:
    switches = (name for name in vm.chosen_switches() if _OF_BARRIERS.fullmatch(name))
    flags = [f"-XX:{'+' if vm.is_on(name) else '-'}{name}" for name in switches]
    if vm.is_on("UseShenandoahGC"):
        flags.append(f"-XX:ShenandoahGCMode={vm.text_flag('ShenandoahGCMode')}")
    return JvmKind(vm.symbols.library.parents[2] / "bin" / "java", tuple(flags))


class _Reader:
    def __init__(self, vm: VmStructs, recording: Recording, is_wanted: Callable[[str], bool]) -> None:
        self.vm, self.recording, self.is_wanted = vm, recording, is_wanted
        self.protocol = recognize(vm)
        self.jvm, self.klasses, self.cache = describe(self.protocol), KlassReader(vm), CodeCache(vm)
        self.capture = Capture(self.protocol, self.jvm, self.klasses)
        self._seen: set[Found] = set()
        self._waiting: dict[Found, NMethodRecord | None] = {}  # each with the best record of it so far
        self._tries: Counter[Found] = Counter()

    def look(self, has_news: bool, is_last_look: bool, pass_signals: Callable[[], object]) -> None:
        if has_news:
            self._notice(self.cache.appended())
        is_any_missing = self.recording.count + len(self._waiting) < self.recording.installed
        if is_last_look or (has_news and is_any_missing):
            self._notice(self.cache.all())
        for found in list(self._waiting):
            self._tries[found] += 1
            if self._try(found) or self._tries[found] == _MOST_TRIES:
                self._settle(found)
            pass_signals()
        if has_news or is_last_look:
            self.klasses.read_new()  # before any is unloaded

    def _notice(self, nmethods: Iterable[Found]) -> None:
        for found in nmethods:
            if found not in self._seen:
                with suppress(Unreadable):  # it is being made, or freed
                    if self.is_wanted(self.capture.name_of(found)):
                        self._waiting[found] = None
                    self._seen.add(found)

    def _try(self, found: Found) -> bool:
        """Returns whether another try would be of no use."""
        with suppress(Unreadable):
            if is_installed(self.vm, found.address):
                record, is_complete = self.capture.record_of(found)
                if self.cache.still_holds(found):
                    self._waiting[found] = record
                    return is_complete or bool(record.not_understood and self._tries[found] > 1)
        return not self.cache.still_holds(found)

    def _settle(self, found: Found) -> None:
        del self._tries[found]
        if record := self._waiting.pop(found):
            self.recording.add(record)
        else:
            self._seen.remove(found)  # it may yet be installed

    def finish(self) -> JvmDescription:
        for record in filter(None, self._waiting.values()):
            self.recording.add(record)
        called, targets = self.capture.called, self.jvm.call_targets
        unnamed = called - targets.keys()
        names = self.vm.symbols.names_at(unnamed) if unnamed else {}
        foreign = sorted(name for address, name in foreign_routines(self.protocol).items() if address in called)
        return replace(
            self.jvm,
            klasses=self.klasses.table(),
            call_targets=targets | {address: CallTarget(name, Routine.OTHER) for address, name in names.items()},
            not_understood=f"its JVM's barriers call {foreign[0]}, so its protocol is not known" if foreign else None,
        )
