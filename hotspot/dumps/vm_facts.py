"""What holds for all the nmethods of one JVM, and only the JVM itself can say."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...model.nmethod import Header, Klass


@dataclass(frozen=True, slots=True)
class VmFacts:
    collector: str
    strip_length: int  # 0 if counted loops need not poll
    heap_base: int | None
    narrow_shift: int
    header: Header
    tlab_top: int
    handles: dict[int, str]
    routines: dict[int, str]
    gc_constants: dict[str, int]  # those that follow from the collector's mode
    klasses: dict[str, Klass] = field(default_factory=dict)
