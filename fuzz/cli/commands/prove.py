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
    Junit,
    MaxUnknown,
    PollBudget,
    Require,
    Requirement,
    Rules,
    Smt,
    rules_named,
)


def prove(
    paths: Annotated[list[Path], Argument(metavar="CASE|DUMP|HS_ERR...")],
    gc: Annotated[str | None, Option(help="A dump's collector, if no barrier in it shows that.")] = None,
    rule: Rules = None,
    barriers: Barriers = False,
    smt: Smt = None,
    jobs: Jobs = None,
    max_unknown: MaxUnknown = "0%",  # type: ignore[assignment]
    require: Require = Requirement.PROVED,
    poll_budget: PollBudget = None,
    junit: Junit = None,
    as_json: Json = False,
) -> None:
    """Prove the rules on the machine code of a case, of a dump that HotSpot printed, or in an hs_err log."""
    from ...audit.auditor import AuditOptions
    from ...findings.conclusion import Demands
    from ...system.workers import all_cores
    from ..prove import prove_files

    options = AuditOptions(poll_budget, barriers, smt, jobs or all_cores(), as_json, rules_named(rule))
    raise typer.Exit(
        prove_files(paths, gc, options, Demands(max_unknown, require is Requirement.PROVED), junit, as_json)
    )
