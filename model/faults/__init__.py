"""Known bugs that can be switched on.

A fault is a subclass of a compiler pass, or of a part of the runtime, that overrides one of its
decisions. It re-creates a cause, so a program shows it only with the right trigger. Nothing that
judges code can see it.
"""

from __future__ import annotations

from importlib import import_module
from pkgutil import iter_modules

from .fault import Fault

_MODULES = [import_module(f".{module.name}", __name__) for module in iter_modules(__path__) if module.name != "fault"]
FAULTS: dict[str, Fault] = {fault.name: fault for module in _MODULES for fault in module.FAULTS}
