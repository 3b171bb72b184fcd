"""How a command ends when it cannot do its work."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

import typer

from ...system.status import Refusal, Status
from ...system.streams import guarded_streams


@contextmanager
def refusals() -> Iterator[None]:
    """Status 1 means a finding, so no failure of ours may end with it."""
    with guarded_streams():
        try:
            yield
        except typer.Exit:
            raise
        except Refusal as refusal:
            print(f"oopsieve: {refusal}", file=sys.stderr)
            raise typer.Exit(refusal.status) from None
        except (OSError, BrokenExecutor) as failure:
            print(f"oopsieve: {failure}", file=sys.stderr)
            raise typer.Exit(Status.NO_VERDICT) from None
        except Exception:
            traceback.print_exc()
            print("oopsieve: this is a bug in oopsieve, and no verdict on the code under test", file=sys.stderr)
            raise typer.Exit(Status.NO_VERDICT) from None
