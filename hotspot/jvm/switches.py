"""Finds the optimizations that a JDK lets one turn off, in its own list of flags."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .flags import ALLOWED

_ON = re.compile(r"\s*bool +(\w+) +:?= true +\{([^}]*)\}")
_NO_OPTIMIZATION = re.compile(r"Print|Trace|Verify|Debug|Log|Dump|Abort")


def switches_that_are_on(lines: Iterable[str]) -> list[str]:
    """Reads the output of -XX:+PrintFlagsFinal. ALLOWED adds the switches that C2 shares with the rest of the JVM."""
    switches = (match.groups() for match in map(_ON.match, lines) if match)
    return [name for name, kind in switches if ("C2" in kind or name in ALLOWED) and not _NO_OPTIMIZATION.match(name)]
