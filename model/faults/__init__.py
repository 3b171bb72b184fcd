"""Known bugs that can be switched on.

A fault is a subclass of a compiler pass, or of a part of the runtime, that overrides one of its
decisions. It re-creates a cause, so a program shows it only with the right trigger. Nothing that
judges code can see it.
"""

from __future__ import annotations

from . import copies, g1, loops, nmethod_entry, runtime_interface, shenandoah, zgc
from .fault import Fault

FAULTS: dict[str, Fault] = {
    fault.name: fault
    for module in (zgc, shenandoah, g1, copies, nmethod_entry, runtime_interface, loops)
    for fault in module.FAULTS
}
