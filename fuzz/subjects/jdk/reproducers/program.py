"""A reproducer as one JDK compiled it, and single runs of it."""

from __future__ import annotations

import os
import re
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

from .....hotspot.crashes.crash_log import CrashLog, parse_log
from .....hotspot.crashes.pasted import decoded, find_log
from .....hotspot.harness.javac import TOOL_FLAGS, CompileError
from .....hotspot.jvm.bounded_run import Ending, run_bounded
from .....hotspot.jvm.jdk import NO_CRASH_FILES, OLDEST, Jdk, declared_release, inspect_jdk
from .....hotspot.jvm.process import JdkError
from .....hotspot.records.descriptors import printable
from ....system.status import Refusal
from .source import Invocation, Source

_JAVAC_SECONDS = 300
_LOG = "hs_err.log"
_BOOT_PATH = "-Xbootclasspath/a:"
_ALSO_FOR_JAVAC = ("--add-exports=", "--add-modules=", "--enable-preview")
# These come last. What the JVM itself prints differs under -Xint, so it is kept apart from the program's output.
_OURS = ("-XX:+DisplayVMOutputToStderr", "-Xlog:disable", f"-XX:ErrorFile={_LOG}", *NO_CRASH_FILES)


class Run(NamedTuple):
    ending: Ending
    log: CrashLog | None

    def __str__(self) -> str:
        status = self.ending.status
        if self.log:
            return self.log.summary
        if status is None:
            return "no end in the time allowed"
        if status < 0:
            return f"killed by {signal.strsignal(-status) or f'signal {-status}'}"
        return f"exit status {status}" + (f" after {self.exception}" if self.exception else "")

    @property
    def exception(self) -> str | None:
        """The class of the one that ended the program. Its message may hold a secret."""
        thrown = re.search(rb'^Exception in thread "main" ([\w$.]+)', self.ending.errors, re.MULTILINE)
        return thrown[1].decode() if thrown and self.ending.status else None


@dataclass(frozen=True, slots=True)
class JavaProgram:
    jdk: Jdk
    classes: Path
    invocation: Invocation
    limit: float  # seconds for a run

    def run(self, flags: Sequence[str], recording: Sequence[str] = ()) -> Run:
        _, main_class, arguments = self.invocation
        options = [*map(_with_whole_paths, flags), *_OURS, *recording, "-cp", str(self.classes)]
        with self._folder() as folder:
            ending = run_bounded([*self.jdk.command(options), main_class, *arguments], folder, self.limit)
            log = folder / _LOG
            # A JVM that cannot write its log still prints the head of it.
            text = log.read_bytes() if log.exists() else b""
            pasted = find_log(decoded(text or (ending.output if ending.status == -signal.SIGABRT else b"")))
        return Run(ending, pasted and parse_log(pasted))

    def intrinsics(self, flags: Sequence[str]) -> list[str]:
        """Gives the names of those that the compilers use in a run."""
        with self._folder() as folder:
            log = folder / "compilation.log"
            self.run([*flags, "-XX:+LogCompilation", f"-XX:LogFile={log}"])
            names = re.findall(rb"<intrinsic id='(_\w+)'", log.read_bytes() if log.exists() else b"")
        return [name.decode() for name in dict.fromkeys(names)]

    def ask(self, flags: Sequence[str]) -> Ending:
        """Starts the JVM with these flags, and without the program."""
        with self._folder() as folder:
            command = self.jdk.command([*map(_with_whole_paths, flags), "-version"])
            return run_bounded(command, folder, _JAVAC_SECONDS)

    @contextmanager
    def _folder(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.classes.parent, ignore_cleanup_errors=True) as name:
            yield Path(name)


def open_jdk(home: Path, scratch: Path) -> Jdk:
    if (release := declared_release(home) or OLDEST) < OLDEST:
        raise Refusal(f"--jdk {home}: this is Java {release}, and oopsieve needs JDK {OLDEST} or later")
    try:
        return inspect_jdk(home, scratch)
    except JdkError as failure:
        raise Refusal(f"--jdk {home}: {failure}") from None


def compile_source(source: Source, jdk: Jdk, scratch: Path) -> Path:
    """Returns the folder of the classes. The file is compiled alone, so no neighbour of it can come to run."""
    folder = Path(mkdtemp(dir=scratch))
    (folder / source.file_name).write_text(source.text, "utf-8")
    flags = [_with_whole_paths(flag) for invocation in source.invocations for flag in invocation.flags]
    boot_path = [flag.removeprefix(_BOOT_PATH) for flag in flags if flag.startswith(_BOOT_PATH)]
    options = [*dict.fromkeys(flag for flag in flags if flag.startswith(_ALSO_FOR_JAVAC))]
    options += ["--source", str(jdk.version[0])] if "--enable-preview" in options else []
    options += ["-proc:none", "-encoding", "UTF-8", "-sourcepath", "", "-cp", os.pathsep.join([".", *boot_path])]
    javac = [str(jdk.java), *TOOL_FLAGS, *NO_CRASH_FILES, "-m", "jdk.compiler/com.sun.tools.javac.Main"]
    ending = run_bounded([*javac, *options, "-d", ".", source.file_name], folder, _JAVAC_SECONDS)
    said = decoded(ending.errors + ending.output)
    if error := re.search(r"\.java:(\d+): error: (.{,200})", said):
        raise CompileError(f"{source.path}:{error[1]}: the javac of {jdk} says: {printable(error[2])}")
    if ending.status != 0:
        words = printable(" ".join(said.split()))[:200]
        raise CompileError(f"{source.path}: the javac of {jdk} is missing or failed (a JRE will not do): {words}")
    return folder


def _with_whole_paths(flag: str) -> str:
    """Each run has an empty folder of its own."""
    if not flag.startswith(_BOOT_PATH):
        return flag
    return _BOOT_PATH + os.pathsep.join(map(os.path.abspath, flag.removeprefix(_BOOT_PATH).split(os.pathsep)))
