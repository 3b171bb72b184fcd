"""Gathers a folder's campaigns and audits, and fills in the template. Jinja escapes all that goes into it."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.resources import files
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined

from ...oracles.proof.core.verdict import Verdict
from ..audit.ledger import has_ledger, read_ledger
from ..campaign.records import Run
from ..campaign.repeats import saved_repeats
from ..campaign.store import DATABASE, opened
from ..findings.finding import Standing
from ..findings.tally import Tally
from ..findings.text import can_be_replayed, replay_command
from ..subjects.choice import coverage_of
from ..system.files import require_writable, write_whole
from .chart import Chart, chart_of
from .exhibits import exhibit_of

LATEST_RUNS = 30


class Section(NamedTuple):
    """Holds what the page shows of one campaign."""

    runs: Sequence[Run]
    total: Tally
    events: dict[str, int]
    never: dict[str, list[str]]
    chart: Chart | None


def write_report(folder: Path, path: Path) -> Path:
    require_writable(path.parent)
    ledger, runs = read_ledger(folder), list[Run]()
    findings = [entry.finding for entry in ledger.entries]
    if (folder / DATABASE).exists() or not has_ledger(folder):
        with opened(folder) as store:
            runs = store.runs()
            findings += (entry.finding for entry in store.entries())
    subjects = dict.fromkeys(run.subject for run in reversed(runs))
    findings.sort(key=lambda finding: (list(Standing).index(finding.standing), -finding.occurrences))
    repeats, names = list(saved_repeats(folder)), {Path(finding.case or "").name for finding in findings}
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"number": "{:,}".format, "name": lambda file: Path(file).name, "replay": replay_command}
    environment.tests["replayable"] = can_be_replayed
    page = environment.from_string((files(__package__) / "page.html.jinja").read_text("utf-8")).render(
        title=folder.absolute().name,
        sections=[_section([run for run in runs if run.subject == subject]) for subject in subjects],
        exhibits=list(map(exhibit_of, findings)),
        repeats=repeats,
        stray_repeats=[repeat for repeat in repeats if repeat.finding not in names],
        standings={standing: sum(finding.standing is standing for finding in findings) for standing in Standing},
        audit=ledger.latest,
        verdicts=list(Verdict),
        latest_runs=LATEST_RUNS,
    )
    write_whole(path, page)
    return path


def _section(runs: Sequence[Run]) -> Section:
    total, coverage = Tally(), coverage_of(runs[-1])
    for run in runs:
        total.add(run.totals.tally())
    events, never = coverage.exercised(total), coverage.never_exercised(total)
    ends = list(accumulate(run.totals.counts.get("programs", 0) for run in runs))
    return Section(runs, total, events, never, chart_of([sample for run in runs for sample in run.samples], ends))
