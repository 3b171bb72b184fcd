"""`oopsieve reduce`."""

from __future__ import annotations

import json
from pathlib import Path

from ..case_writer import format_case
from ..reducer.search import reduce
from ..replay import replay
from ..tally import Finding
from .inputs import load_case, require_writable
from .status import Refusal, Status
from .summary import describe_finding


def reduce_file(path: Path, out: Path | None, as_json: bool) -> None:
    case = load_case(path)
    target = out or path.with_suffix(".reduced.case")
    if target.exists():
        raise Refusal(f"{target} exists already; remove it, or name another file with --out")
    require_writable(target.parent)
    failures = replay(case)
    if not failures:
        raise Refusal(f"{path} breaks no rule, so there is nothing to reduce", Status.NO_VERDICT)
    reduced, failure = reduce(case, next((f for f in failures if f.rule == case.expect), failures[0]))
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(format_case(reduced, f"{failure.rule}: {failure.detail}"), encoding="utf-8")
    finding = Finding(failure, case.collector, str(target), reduced.program.size())
    if as_json:
        print(json.dumps({"statements_before": case.program.size(), "findings": [finding.as_json()]}, indent=2))
    else:
        print(f"Reduced from {case.program.size()} statements to {finding.statements}.\n\n{describe_finding(finding)}")
