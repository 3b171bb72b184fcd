"""The options and help of `oopsieve report`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ...system.status import Refusal


def report(
    folder: Annotated[Path, Argument(metavar="DIR")] = Path("findings"),
    out: Annotated[
        Path | None, Option(dir_okay=False, help="The page to write.", show_default="DIR/report.html")
    ] = None,
) -> None:
    """Write one self-contained HTML page on a campaign or on audits: findings, coverage and proofs."""
    from ...report.page import write_report

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise Refusal(f"--out {out}: expected the name of an .html file to write")
    print(write_report(folder, out or folder / "report.html"))
