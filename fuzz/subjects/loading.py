"""Loads a case file, and refuses one whose program is not valid for the subject that it was written for."""

from __future__ import annotations

from collections.abc import Container
from pathlib import Path

from ...model.text_error import TextError
from ...oracles.reference.evaluation import OverLimit
from ..cases.case import AnyCase
from ..cases.reader import parse_case
from ..cases.sizes import MAX_CASE_BYTES
from ..judging.harness import Harness
from ..system.files import reading
from .jdk.expected import Expected


def load_case(path: Path, allowed_flags: Container[str] = ()) -> AnyCase:
    with reading(path):
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CASE_BYTES + 1) if path.stat().st_size > MAX_CASE_BYTES else file.read()
        if len(text) > MAX_CASE_BYTES:
            raise TextError(text.count("\n") + 1, f"a case may be at most {MAX_CASE_BYTES >> 10} KiB long")
        case, lines = parse_case(text, allowed_flags)
        try:
            if model_case := case.for_model():
                Harness(model_case.program, model_case.collector, model_case.fault).compile(model_case.options)
            else:
                Expected(case.program)
        except OverLimit as limit:
            raise TextError(lines[limit.site], str(limit)) from None
    return case
