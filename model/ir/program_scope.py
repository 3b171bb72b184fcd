"""What the readers of a program's methods share: its global names, its signatures, and the sites handed out so far."""

from __future__ import annotations

from typing import Any

from . import program as ir
from .limits import MAX_STATEMENTS
from .parse_expressions import Names
from .syntax import Syntax, error


class ProgramScope:
    def __init__(self) -> None:
        self.globals = Names()
        self.signatures: dict[str, tuple[tuple[ir.Local, ...], str]] = {}
        self.labels: dict[str, int] = {}
        self.lines: dict[int, int] = {}

    def new_site(self, syntax: Syntax) -> int:
        site = len(self.lines)
        if site >= MAX_STATEMENTS + len(self.signatures):
            raise error(syntax, f"more than {MAX_STATEMENTS} statements")
        self.lines[site] = syntax.meta.line
        return site

    def label(self, token: Any, site: int) -> None:
        if token in self.labels:
            raise error(token, f"'{token}' already names a statement or a method")
        self.labels[str(token)] = site

    def match_arguments(self, name: Any, given: Any) -> list[tuple[Syntax, str]]:
        if name not in self.signatures:
            raise error(name, f"unknown method '{name}'")
        parameters = self.signatures[name][0]
        if len(given.children) != len(parameters):
            raise error(name, f"'{name}' takes {len(parameters)} arguments, not {len(given.children)}")
        return [(syntax, wanted.type) for syntax, wanted in zip(given.children, parameters, strict=True)]
