"""The options and help of `oopsieve run`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..options import (
    AllowFlag,
    Jdks,
    Json,
    MaxUnknown,
)


def run(
    paths: Annotated[list[Path] | None, Argument(metavar="[CASE|DIR]...", show_default="the shipped corpus")] = None,
    jdk: Jdks = None,
    allow_flag: AllowFlag = None,
    ignore_expectations: Annotated[
        bool, Option("--ignore-expectations", help="Run each case on each JDK, and count any failure.")
    ] = False,
    max_unknown: MaxUnknown = "0%",  # type: ignore[assignment]
    junit: Annotated[Path | None, Option(dir_okay=False, metavar="FILE", help="Also write JUnit XML.")] = None,
    as_json: Json = False,
) -> None:
    """Replay cases, in the emulator and the prover or on real JDKs, and check their expectations."""
    from ..run import RunRequest, run_cases

    request = RunRequest(paths or [], jdk or [], allow_flag or [], ignore_expectations, max_unknown, junit, as_json)
    raise typer.Exit(run_cases(request))
