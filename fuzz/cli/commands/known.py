"""The options and help of `oopsieve known`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def known(
    paths: Annotated[list[Path], Argument(metavar="FINDING...")],
    note: Annotated[str | None, Option(help="Such as the bug's id.")] = None,
    undo: Annotated[bool, Option("--undo", help="Make them new again.")] = False,
) -> None:
    """Mark findings of a campaign or an audit as known, so that they no longer fail it."""
    from ..known import mark_known

    mark_known(paths, note, undo)
