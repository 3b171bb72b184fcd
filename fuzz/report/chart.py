"""Works out the geometry of the coverage chart."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..campaign.records import Sample

WIDTH, HEIGHT = 640, 160


class Chart(NamedTuple):
    path: str
    programs: int
    coverage: int
    run_starts: list[float]  # where later runs began
    width: int = WIDTH
    height: int = HEIGHT


def chart_of(samples: Sequence[Sample], run_ends: Sequence[int]) -> Chart | None:
    """`run_ends` has the campaign's count of programs after each run."""
    if not samples or not run_ends[-1]:
        return None
    programs, most = run_ends[-1], max(1, samples[-1].coverage)
    steps = (f"H{WIDTH * at / programs:.1f}V{HEIGHT - HEIGHT * coverage / most:.1f}" for at, coverage in samples)
    starts = sorted({round(WIDTH * end / programs, 1) for end in run_ends[:-1]})
    return Chart(f"M0 {HEIGHT}{''.join(steps)}H{WIDTH}", programs, most, starts)
