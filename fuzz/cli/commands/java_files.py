"""The options that `run` and `reduce` have for a Java file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated

from typer import Option

from ...system.status import Refusal
from ..options import parse_seconds

SECONDS_PER_RUN, TRIES = 60, 3

JvmFlags = Annotated[list[str] | None, Option(metavar="FLAG", help="For a Java file: a JVM flag; repeatable.")]
Timeout = Annotated[
    float | None,
    Option(
        parser=parse_seconds,
        metavar="DURATION",
        help="For a Java file: the time for each run.",
        show_default=f"{SECONDS_PER_RUN}s",
    ),
]
Tries = Annotated[
    int | None, Option(min=1, max=10_000, help="For a Java file: how many runs must pass.", show_default=str(TRIES))
]


def refuse_given(options: Mapping[str, object], what: str) -> None:
    """An option that does not apply must not be passed over in silence."""
    for name, value in options.items():
        if value:
            raise Refusal(f"{name} does not apply to {what}")
