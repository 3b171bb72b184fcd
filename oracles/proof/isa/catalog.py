"""Chooses the CPU that an nmethod is for."""

from __future__ import annotations

from ....model.nmethod import NMethod
from ..core.cpu import Cpu
from .x86.cpu import X86


def cpu_of(nmethod: NMethod) -> Cpu:
    return X86()
