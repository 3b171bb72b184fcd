"""Compares two builds of a case's program, line against line."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

from ..cases.case import Case
from ..cases.writer import statements_by_site
from ..judging.harness import Harness
from ..subjects.model.triage import with_only
from .listing import disassemble

_PADDING = re.compile(r" {3,}(?=; )")
_OFFSETS = re.compile(r"(?<!\w)\+0x\w+|\s+")


class Pair(NamedTuple):
    left: str
    right: str
    differs: bool = False


class Comparison(NamedTuple):
    titles: Pair
    rows: list[Pair]


def listing_of(case: Case) -> list[str]:
    nmethods = Harness(case.program, case.collector, case.fault).compile(case.options).nmethods
    sources = statements_by_site(case.program)
    return [line for nmethod in nmethods for line in (*disassemble(nmethod, sources), "")]


def compare(case: Case) -> Comparison | None:
    """The baseline is on the left. If the case is that build, it is the one without the fault, or there is none."""
    if optimizations := sorted(case.options.optimizations):
        other, titles = with_only(case, ()), Pair("with no optimization", f"with {', '.join(optimizations)}")
    elif case.fault:
        other, titles = replace(case, fault=None), Pair("with no fault", f"with the fault {case.fault}")
    else:
        return None
    return Comparison(titles, list(_aligned(listing_of(other), listing_of(case))))


def _aligned(left: list[str], right: list[str]) -> Iterator[Pair]:
    ours, theirs = ([_OFFSETS.sub("", line) for line in side] for side in (left, right))
    for tag, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs).get_opcodes():
        for one, other in zip_longest(left[start:end], right[other_start:other_end], fillvalue=""):
            yield Pair(_PADDING.sub("  ", one), _PADDING.sub("  ", other), tag != "equal")
