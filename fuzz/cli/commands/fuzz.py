"""The options and help of `oopsieve fuzz`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ...campaign.budget import TRIAGE_PERCENT, Limits, Proofs
from ..options import (
    Jdks,
    Jobs,
    Json,
    MaxUnknown,
    Requirement,
    parse_seconds,
)
from .endings import refusals


def _take_settings(context: typer.Context, path: Path | None) -> None:
    if path:
        from ...system.files import reading
        from ..settings import read_settings

        with refusals(), reading(path):
            context.default_map = read_settings(path, context)


def fuzz(
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE", callback=_take_settings, is_eager=True, help="Take defaults for these options from TOML."
        ),
    ] = None,
    gc: Annotated[list[str] | None, Option(help="A collector or family; repeatable.", show_default="all")] = None,
    time: Annotated[
        float | None, Option(parser=parse_seconds, metavar="DURATION", help="Such as 90s or 10m.", show_default="30s")
    ] = None,
    programs: Annotated[int | None, Option(min=1, max=1 << 60, help="Stop after this many programs.")] = None,
    max_findings: Annotated[int | None, Option(min=1, help="Stop once this many new findings have failed.")] = None,
    seed: Annotated[
        int | None,
        Option(min=0, max=(1 << 63) - 1, help="Fixes every program.", show_default="the campaign's, or random"),
    ] = None,
    jobs: Jobs = None,
    out: Annotated[Path, Option(file_okay=False, help="Where the campaign lives, and goes on from.")] = Path(
        "findings"
    ),
    fault: Annotated[str | None, Option(help="Plant a known bug; 'oopsieve faults' lists them.")] = None,
    proofs: Annotated[Proofs, Option(case_sensitive=False, help="Which programs to prove too.")] = Proofs.AUTO,
    jdk: Jdks = None,
    baseline_jdk: Annotated[
        Path | None, Option(metavar="HOME", help="Show which barriers --jdk keeps or elides and this build does not.")
    ] = None,
    jvm_flag: Annotated[list[str] | None, Option(metavar="FLAG", help="A flag for every JVM; repeatable.")] = None,
    vary_flag: Annotated[list[str] | None, Option(metavar="FLAG", help="A flag to try on and off; repeatable.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")] = None,
    probes: Annotated[bool, Option(help="On a JDK, also probe long loops for missing polls.")] = True,
    triage: Annotated[
        int, Option(min=1, max=100, metavar="PERCENT", help="On a JDK, the share of the time for examining failures.")
    ] = TRIAGE_PERCENT,
    max_unknown: MaxUnknown = "5%",  # type: ignore[assignment]
    require: Annotated[
        Requirement | None,
        Option(case_sensitive=False, help="'checked' accepts that verdict too.", show_default="proved"),
    ] = None,
    as_json: Json = False,
) -> None:
    """Compile random programs with and without optimizations, in the model or on real JDKs, and judge them."""
    from ...findings.conclusion import Demands
    from ...subjects.choice import FuzzRequest
    from ..fuzz import CampaignOptions, fuzz_subject

    request = FuzzRequest(gc or [], proofs, fault, jdk or [], baseline_jdk, jvm_flag or [], vary_flag or [], probes)
    limits = Limits(programs, time, max_findings, triage).or_default()
    options = CampaignOptions(out, seed, limits, jobs, scheduler, as_json)
    require_proved = require is Requirement.PROVED or (require is None and proofs is not Proofs.NONE)
    raise typer.Exit(fuzz_subject(request, options, Demands(max_unknown, require_proved)))
