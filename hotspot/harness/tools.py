"""Runs a JDK's launcher for a short job of our own."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..jvm.jdk import NO_CRASH_FILES
from ..jvm.process import JdkError, Jvm, Stalled
from .javac import TOOL_FLAGS

_PATIENCE = 300  # seconds


def compile_sources(java: Path, sources: Mapping[str, str], folder: Path) -> None:
    """Writes each text to the file of its name, and compiles them all into the folder."""
    for name, text in sources.items():
        (folder / name).write_text(text, "utf-8")
    javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "--release", "17", "-proc:none", "-d", ".", *sources]
    status, words = run_to_end([java, *TOOL_FLAGS, *NO_CRASH_FILES, *javac], folder)
    if status:
        raise JdkError(f"its Java compiler is missing or broken (a JRE will not do): {words}")


def run_to_end(command: Sequence[str | Path], folder: Path) -> tuple[int, str]:
    """Returns the JVM's exit status, and what it said last."""
    try:
        with Jvm(command, folder, _PATIENCE) as jvm:
            list(jvm.lines())
            return jvm.status(), jvm.last_words()
    except Stalled:
        return 1, "it hangs"
    except OSError as failure:
        return 1, f"its java does not start: {failure.strerror}"
