"""The options and help of `oopsieve lemmas`."""

from __future__ import annotations

from typing import Annotated

import typer
from typer import Option

from ..options import (
    Json,
)


def lemmas(
    fault: Annotated[str | None, Option(help="Plant a known bug, or 'strip-limit-wraps'.")] = None,
    as_json: Json = False,
) -> None:
    """Prove the strip limit and Shenandoah's gc-state test for all inputs, on the code that the compiler emits."""
    from ..lemmas import show_lemmas

    raise typer.Exit(show_lemmas(fault, as_json))
