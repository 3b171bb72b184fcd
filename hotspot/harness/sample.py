"""Has a JVM compile java/Sample.java, and records that code."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..jvm.flags import UNLOCK
from ..jvm.jdk import NO_CRASH_FILES
from ..jvm.process import JdkError, Jvm, Stalled
from ..protocols.description import JvmDescription
from ..recording.recorder import Recorder
from ..recording.recording import JvmKind
from ..records.record import NMethodRecord
from .javac import TOOL_FLAGS, harness_sources

METHODS = 6  # that it compiles
_CLASS, _PATIENCE = "Sample", 300
_FLAGS = (
    *("-Xmx128m", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThresholdScaling=0.02", "-XX:CompileCommand=quiet"),
    *(f"-XX:CompileCommand=compileonly,{_CLASS}::test*", "-XX:CompileCommand=compileonly,java.lang.ref.*::get*"),
    f"-XX:CompileCommand=dontinline,{_CLASS}::call",
)


class Sample(NamedTuple):
    jvm: JvmDescription
    records: list[NMethodRecord]
    ending: str  # what the JVM said last


def compile_sample(java: Path, folder: Path) -> None:
    (folder / f"{_CLASS}.java").write_text(harness_sources()[_CLASS], "utf-8")
    javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "--release", "17", "-proc:none", f"{_CLASS}.java"]
    status, words = _run([java, *TOOL_FLAGS, *NO_CRASH_FILES, *javac], folder)
    if status:
        raise JdkError(f"its Java compiler is missing or broken (a JRE will not do): {words}")


def record_sample(kind: JvmKind, classes: Path, scratch: Path) -> Sample:
    """A JVM whose barriers are broken may crash before it has compiled all of the methods."""
    with TemporaryDirectory(dir=scratch) as name:
        with Recorder(Path(name), [f"{_CLASS}::test*"]) as recorder:
            flags = [*UNLOCK, *NO_CRASH_FILES, *kind.flags, *_FLAGS, *recorder.flags]
            _, words = _run([kind.java, *flags, "-cp", classes.absolute(), _CLASS], Path(name))
        for recording in recorder.recordings:
            if recording.jvm:
                return Sample(recording.jvm, list(recording), words)
            words = recording.trouble or words
    raise JdkError(words)


def _run(command: Sequence[str | Path], folder: Path) -> tuple[int, str]:
    try:
        with Jvm(command, folder, _PATIENCE) as jvm:
            list(jvm.lines())
            return jvm.status(), jvm.last_words()
    except Stalled:
        return 1, "it hangs"
    except OSError as failure:
        return 1, f"its java does not start: {failure.strerror}"
