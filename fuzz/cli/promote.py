"""`oopsieve promote`: a finding becomes a regression test."""

from __future__ import annotations

import shlex
from collections.abc import Container, Sequence
from pathlib import Path

from ..findings.text import command_for
from ..subjects.promotion import promote_case


def promote(path: Path, target: Path, expect: str | None, homes: Sequence[Path], allowed_flags: Container[str]) -> None:
    promoted = promote_case(path, target, expect, homes, allowed_flags)
    jdks = [shlex.join(["--jdk", str(home)]) for home in homes]
    if promoted.needs_jdk and not jdks:
        jdks = ["--jdk HOME"]
    print(f"{promoted.path} expects: {promoted.expect}\n  replay: {command_for('run', promoted.path)}", *jdks)
