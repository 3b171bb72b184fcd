"""`oopsieve lemmas`."""

from __future__ import annotations

import json

from ...oracles.proof.verdict import Verdict
from ..subjects.model.lemmas import PLANTABLE, judge_lemmas
from ..system.status import Refusal, Status


def show_lemmas(fault: str | None, as_json: bool) -> Status:
    if fault is not None and (fault := fault.lower()) not in PLANTABLE:
        raise Refusal(f"unknown fault '{fault}'; expected one of {', '.join(PLANTABLE)}")
    lemmas = list(judge_lemmas(PLANTABLE[fault] if fault else None))
    if as_json:
        rows = [
            {"name": name, "verdict": result.verdict, "expected": expected, "reason": result.reason}
            for name, result, expected in lemmas
        ]
        print(json.dumps({"fault": fault, "lemmas": rows}))
    else:
        for name, result, expected in lemmas:
            note = ", as it must be" if result.verdict is expected is Verdict.REFUTED else ""
            print(f"{name}: {result.verdict}{note}" + (f" ({result.reason})" if result.reason else ""))
    unmet = {result.verdict for _, result, expected in lemmas if result.verdict is not expected}
    return Status.FOUND if Verdict.REFUTED in unmet else Status.NO_VERDICT if unmet else Status.NOTHING_FOUND
