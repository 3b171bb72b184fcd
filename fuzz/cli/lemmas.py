"""`oopsieve lemmas`."""

from __future__ import annotations

import json

from ..subjects.model.lemmas import judge_lemmas, plantable_fault, status_of_lemmas
from ..system.status import Status


def show_lemmas(fault: str | None, as_json: bool) -> Status:
    fault = fault and fault.lower()
    lemmas = list(judge_lemmas(None if fault is None else plantable_fault(fault)))
    if as_json:
        rows = [
            {"name": name, "verdict": result.verdict, "expected": expected, "reason": result.reason}
            for name, result, expected in lemmas
        ]
        print(json.dumps({"fault": fault, "lemmas": rows}))
    else:
        for lemma in lemmas:
            note = ", as it must be" if lemma.is_refuted_control else ""
            reason = f" ({lemma.result.reason})" if lemma.result.reason else ""
            print(f"{lemma.name}: {lemma.result.verdict}{note}{reason}")
    return status_of_lemmas(lemmas)
