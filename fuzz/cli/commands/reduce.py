"""The options and help of `oopsieve reduce`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..options import (
    AllowFlag,
    Jdk,
    Json,
)


def reduce(
    path: Annotated[Path, Argument(metavar="CASE")],
    out: Annotated[Path | None, Option(dir_okay=False, help="A new file.", show_default="CASE.reduced.case")] = None,
    jdk: Jdk = None,
    allow_flag: AllowFlag = None,
    as_json: Json = False,
) -> None:
    """Shrink a failing case's program, options, schedule or JVM flags, keeping the rule that it breaks."""
    from ..reduce import reduce_file

    reduce_file(path, out, jdk, allow_flag or [], as_json)
