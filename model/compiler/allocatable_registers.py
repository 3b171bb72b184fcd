"""The registers that a build may use for its values."""

from __future__ import annotations

from functools import cache

from ..isa.x86 import registers as loc
from ..nmethod.locations import Location

# Any prefix of six or more holds the fixed registers, and both kinds of leaf-call behaviour.
_GENERAL = (loc.RAX, loc.RDX, loc.RSI, loc.RBX, loc.R10, loc.RBP, loc.RCX)
_GENERAL_ALL = (*_GENERAL, loc.R11, loc.R8, loc.RDI, loc.R9, loc.R12, loc.R13, loc.R14)
SCRATCH_VECTORS = (loc.XMM0 + 14, loc.XMM0 + 15)  # these are never allocated


@cache
def allocatable(count: int) -> tuple[tuple[Location, ...], tuple[Location, ...]]:
    """Returns the general and the XMM registers, in order of preference. Those with fixed uses come last."""
    return _GENERAL_ALL[2:count] + _GENERAL_ALL[:2], loc.XMM_REGISTERS[: count - 3]
