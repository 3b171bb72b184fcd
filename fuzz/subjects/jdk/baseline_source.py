"""Cuts one program's Java out of the file that its batch was compiled from, so that it can be saved and pointed at."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...judging.proving import Barrier
from .workbench import Compiled

_POSITION = re.compile(r"(\w+)\$(.*), line (\d+)")


class Source(NamedTuple):
    class_name: str
    lines: list[str]
    shift: int  # how much greater a line's number was in the batch

    @staticmethod
    def of(compiled: Compiled, class_name: str) -> Source:
        (file,) = compiled.folder.glob("*.java")
        lines = file.read_text("utf-8").split("\n")
        imports = [line for line in lines if line.startswith("import ")]
        start = next(number for number, line in enumerate(lines) if f"class {class_name} " in line)
        return Source(class_name, [*imports, "", *lines[start : lines.index("}", start) + 1]], start - len(imports) - 1)

    def renumbered(self, barrier: Barrier) -> Barrier:
        """A position in code that was inlined from the JDK stays as it is."""
        position = _POSITION.fullmatch(barrier.source)
        if not position or position[1] != self.class_name:
            return barrier
        return barrier._replace(source=f"{position[1]}${position[2]}, line {int(position[3]) - self.shift}")

    def line_of(self, renumbered: Barrier) -> int | None:
        position = _POSITION.fullmatch(renumbered.source)
        return int(position[3]) if position and position[1] == self.class_name else None
