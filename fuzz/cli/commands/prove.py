"""The options and help of `oopsieve prove`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..options import (
    Barriers,
    Jobs,
    Json,
    MaxUnknown,
    PollBudget,
    Require,
    Requirement,
    Smt,
)


def prove(
    paths: Annotated[list[Path], Argument(metavar="CASE|DUMP|HS_ERR...")],
    gc: Annotated[str | None, Option(help="A dump's collector, if no barrier in it shows that.")] = None,
    barriers: Barriers = False,
    smt: Smt = None,
    jobs: Jobs = None,
    max_unknown: MaxUnknown = "0%",  # type: ignore[assignment]
    require: Require = Requirement.CHECKED,
    poll_budget: PollBudget = None,
    as_json: Json = False,
) -> None:
    """Prove the rules on the machine code of a case, of a dump that HotSpot printed, or in an hs_err log."""
    from ...audit.auditor import AuditOptions
    from ...findings.conclusion import Demands
    from ...system.workers import all_cores
    from ..prove import prove_files

    options = AuditOptions(poll_budget, barriers, smt, jobs or all_cores(), keeps_rows=as_json)
    raise typer.Exit(prove_files(paths, gc, options, Demands(max_unknown, require is Requirement.PROVED), as_json))
