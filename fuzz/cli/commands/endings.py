"""How a command ends when it cannot do its work."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

import typer

from ...system.status import Refusal, Status


@contextmanager
def refusals() -> Iterator[None]:
    """Status 1 means a finding, so no failure of ours may end with it."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except typer.Exit:
        raise
    except BrokenPipeError:
        os._exit(Status.NO_VERDICT)  # the reader has gone, and an ordinary exit would flush again
    except Refusal as refusal:
        print(f"oopsieve: {refusal}", file=sys.stderr)
        raise typer.Exit(refusal.status) from None
    except (OSError, BrokenExecutor) as failure:
        print(f"oopsieve: {failure}", file=sys.stderr)
        raise typer.Exit(Status.NO_VERDICT) from None
    except Exception as bug:
        sys.excepthook(type(bug), bug, bug.__traceback__)
        print("oopsieve: this is a bug in oopsieve, and no verdict on the code under test", file=sys.stderr)
        raise typer.Exit(Status.NO_VERDICT) from None
