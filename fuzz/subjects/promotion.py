"""Makes a regression test of a finding, by copying its case with an expectation."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from ...hotspot.jvm.jdk import format_version
from ...model.text_error import TextError
from ..audit.saved_code import is_saved_code, judge_saved_code, with_expectation
from ..cases.case import CLEAN, AnyCase
from ..cases.files import is_case
from ..cases.header import split_header
from ..cases.reader import parse_case
from ..findings.finding import CRASH_SUFFIX
from ..findings.judgement import Judgement
from ..system.files import require_writable, write_whole
from ..system.status import Refusal, Status
from .jdk.judge import judges_for
from .loading import load_case
from .model.judge import ModelJudge


class Promoted(NamedTuple):
    path: Path
    expect: str
    needs_jdk: bool


def promote_case(
    path: Path, target: Path, expect: str | None, homes: Sequence[Path], allowed_flags: Container[str]
) -> Promoted:
    """`target` is a folder or a new file. Without `expect`, the case is expected to go on doing what it does now."""
    if path.suffix.lower() == CRASH_SUFFIX:
        raise Refusal(f"{path} is a crash, which has no code to replay; 'oopsieve reduce' takes its Java file")
    if is_saved_code(path):
        return _promote_saved_code(path, target, expect, homes)
    case = load_case(path, allowed_flags).without_expectations()
    target = _new_file(target if is_case(target) else target / path.with_suffix(".case").name)
    if homes and case.for_model():
        raise Refusal(f"{path} is a case of the model, so it takes no --jdk")
    expect = " ".join(expect.split()) if expect else _observed(path, case, homes)
    text = _with_expectation(path.read_text("utf-8-sig"), expect)
    try:
        parse_case(text, allowed_flags)
    except TextError as bad:
        raise Refusal(f"'expect: {expect}': {bad.cause}") from None
    write_whole(target, text)
    return Promoted(target, expect, needs_jdk=case.for_model() is None)


def _promote_saved_code(path: Path, target: Path, expect: str | None, homes: Sequence[Path]) -> Promoted:
    if homes:
        raise Refusal(f"{path} holds code that is compiled already, so it takes no --jdk")
    if is_case(target):
        raise Refusal(f"{target}: saved nmethods have no program, so their name ends in {path.suffix}")
    target = _new_file(target if is_saved_code(target) else target / path.name)
    expect = expect.strip().lower() if expect else _outcome(path, judge_saved_code(path, None))
    write_whole(target, with_expectation(path, expect))
    return Promoted(target, expect, needs_jdk=False)


def _new_file(target: Path) -> Path:
    if target.exists():
        raise Refusal(f"{target} exists already; give the new case another name")
    require_writable(target.parent)
    return target


def _observed(path: Path, case: AnyCase, homes: Sequence[Path]) -> str:
    """Returns what the case does now. Later versions are expected to do as the newest does."""
    if case.for_model():
        return _outcome(path, ModelJudge().judge(path, case))
    if not homes:
        raise Refusal(f"{path} is a case for real JDKs; name those to try it on with --jdk, or give --expect")
    with judges_for(homes) as judges:
        latest = {judge.jdk.version: judge for judge in judges}  # of two builds of a version, the last one named
        outcomes = {version: _outcome(path, latest[version].judge(path, case)) for version in sorted(latest)}
    return "; ".join(f"{outcome} on {format_version(version)}" for version, outcome in outcomes.items()) + " or later"


def _outcome(path: Path, judgement: Judgement) -> str:
    if judgement.passed is None or judgement.doubt():
        raise Refusal(f"{path}: no verdict: {judgement.doubt() or judgement}", Status.NO_VERDICT)
    named = re.match(r"#\s*([\w-]+):", path.read_text("utf-8-sig"))  # a finding's first comment names its rule
    return named[1] if named and named[1] in judgement.broken else next(iter(judgement.broken), CLEAN)


def _with_expectation(text: str, expect: str) -> str:
    """Changes or adds one line, and leaves all else as the user has it."""
    lines = text.split("\n")
    header, _ = split_header(lines)
    if "expect" in header:
        lines[header["expect"].number - 1] = f"expect: {expect}"
    else:
        lines.insert(header.get("schedule", header["program"]).number - 1, f"expect: {expect}")
    return "\n".join(lines)
