"""Gathers what the page shows of one finding. A JVM's logs may hold secrets, so they are only named."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ...hotspot.nmethods.conversion import to_nmethod
from ...hotspot.nmethods.saved import SavedNMethods
from ..findings.finding import Finding
from ..subjects.loading import load_case
from ..subjects.model.oop_trail import Trace, trace_of
from ..system.files import reading
from ..system.status import Refusal
from .comparison import Comparison, compare, listing_of
from .listing import disassemble


@dataclass(slots=True)
class Exhibit:
    finding: Finding
    text: str = ""
    comparison: Comparison | None = None
    listing: list[str] = field(default_factory=list)
    trace: Trace | None = None
    trouble: str | None = None  # why its files could not be read


def exhibit_of(finding: Finding) -> Exhibit:
    exhibit, path = Exhibit(finding), Path(finding.case or "")
    try:
        if finding.case:  # an audit's finding has none
            with reading(path):
                exhibit.text = path.read_text("utf-8-sig")
        if "dump" in finding.files:
            exhibit.listing = list(_listing(Path(finding.files["dump"])))
        elif finding.case and not finding.jvm and (case := load_case(path).for_model()):
            exhibit.comparison, exhibit.trace = compare(case), trace_of(case)
            exhibit.listing = [] if exhibit.comparison else listing_of(case)
    except Refusal as refusal:
        exhibit.trouble = str(refusal)
    return exhibit


def _listing(path: Path) -> Iterator[str]:
    with reading(path):
        saved = SavedNMethods(path)
        for record in saved:
            yield from disassemble(to_nmethod(record, saved.jvm), {})
