"""`oopsieve faults`."""

from __future__ import annotations

from inspect import getdoc

from ...model.faults import FAULTS


def list_faults() -> None:
    for fault in FAULTS.values():
        print(f"{fault.name}  ({', '.join(fault.collectors or ['any collector'])}; {fault.origin})")
        print(f"    {' '.join((getdoc(fault.override) or '').split())}")
