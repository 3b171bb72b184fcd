"""The options and help of `oopsieve score`."""

from __future__ import annotations

from typing import Annotated

import typer
from typer import Option

from ...campaign.budget import Proofs
from ..options import (
    Jobs,
    Json,
    parse_seconds,
)


def score(
    fault: Annotated[list[str] | None, Option(help="A fault to score; repeatable.", show_default="all")] = None,
    gc: Annotated[list[str] | None, Option(help="A collector or family; repeatable.", show_default="all")] = None,
    seeds: Annotated[int, Option(min=1, max=1000, help="How many campaigns each fault gets.")] = 5,
    seed: Annotated[int, Option(min=0, help="The first of their seeds.")] = 1,
    time: Annotated[
        float | None,
        Option(
            parser=parse_seconds,
            metavar="DURATION",
            help="CPU time for each campaign.",
            show_default="120s; gentle: 10s",
        ),
    ] = None,
    gentle: Annotated[bool, Option("--gentle", help="Collect only when the heap fills.")] = False,
    proofs: Annotated[
        Proofs | None,
        Option(case_sensitive=False, help="Which programs to prove too.", show_default="auto; gentle: none"),
    ] = None,
    reduces: Annotated[bool, Option("--reduce", help="Also reduce each failure, and show the largest result.")] = False,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Measure how soon random programs catch each fault, and with which oracle. Exit 1 if one is missed."""
    from ...subjects.model.score import Scoring
    from ..score import score_faults

    scoring = Scoring(fault or [], gc or [], range(seed, seed + seeds), time, proofs, gentle)
    raise typer.Exit(score_faults(scoring, reduces, jobs, as_json))
