"""The command line. Each command imports its work when it runs, so that `--help` stays quick."""

from __future__ import annotations

from .commands import app


def main() -> None:
    app(prog_name="oopsieve")
