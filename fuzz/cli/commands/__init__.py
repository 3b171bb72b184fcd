"""The commands' options and help, one to a file. Each imports its engines only when it runs, so --help is quick."""

from __future__ import annotations

from importlib.metadata import version
from typing import Annotated

import typer
from typer import Option

from .audit import audit
from .endings import refusals
from .faults import faults
from .fuzz import fuzz
from .known import known
from .lemmas import lemmas
from .promote import promote
from .prove import prove
from .reduce import reduce
from .report import report
from .run import run
from .score import score
from .show import show

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (fuzz, known, report, promote, run, prove, audit, reduce, show, lemmas, score, faults):
    app.command()(refusals()(command))


@app.callback(invoke_without_command=True)
def oopsieve(show_version: Annotated[bool, Option("--version", help="Print the version.")] = False) -> None:
    """Find and rule out GC-barrier bugs in JIT-compiled x86-64 code.

    Exit status: 0 nothing found, 1 a finding or an unmet expectation, 2 bad usage or input, 3 no verdict.
    """
    if show_version:
        print(f"oopsieve {version('oopsieve')}")
        raise typer.Exit
