"""The options and help of `oopsieve faults`."""

from __future__ import annotations


def faults() -> None:
    """List the known bugs that --fault can plant."""
    from ..faults import list_faults

    list_faults()
