"""Scratch JDKs whose C2 gets every barrier of one kind wrong, as it would after one bad change to HotSpot's source.

The mistakes are written for the x86-64 product builds of JDK 25.0.2 (conda-forge) and 28-ea+18 (Debian). Another build
may inline other functions, and `patched_jdk` then raises `PatchError`.
"""

from . import frames, g1, shenandoah, zgc
from .patching import LIBJVM, Mistake, PatchError, jdk_with_libjvm, patched_jdk

MISTAKES: tuple[Mistake, ...] = (*g1.MISTAKES, *zgc.MISTAKES, *shenandoah.MISTAKES, *frames.MISTAKES)

__all__ = ["LIBJVM", "MISTAKES", "Mistake", "PatchError", "jdk_with_libjvm", "patched_jdk"]
