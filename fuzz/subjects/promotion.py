"""`oopsieve promote`: a finding becomes a regression test."""

from __future__ import annotations

import re
import shlex
from collections.abc import Container, Sequence
from pathlib import Path

from ...hotspot.jdk import format_version
from ...model.ir.syntax import TextError
from ..cases.case import CLEAN, Case
from ..cases.header import split_header
from ..cases.jvm_case import JvmCase
from ..cases.reader import parse_case
from ..cli.run import without_expectations
from ..findings.judgement import Judgement, judge_on_jdk, judge_on_model
from ..findings.text import command_for
from ..system.files import write_whole
from ..system.status import Refusal, Status
from .jdk.benches import open_jdks, scratch_folder
from .loading import is_case, load_case, require_writable


def promote(path: Path, target: Path, expect: str | None, homes: Sequence[Path], allowed_flags: Container[str]) -> None:
    case = without_expectations(load_case(path, allowed_flags))
    target = target if is_case(target) else target / path.with_suffix(".case").name
    if target.exists():
        raise Refusal(f"{target} exists already; give the new case another name")
    require_writable(target.parent)
    if homes and isinstance(case, Case):
        raise Refusal(f"{path} is a case of the model, so it takes no --jdk")
    expect = " ".join(expect.split()) if expect else _observed(path, case, homes)
    text = _with_expectation(path.read_text("utf-8-sig"), expect)
    try:
        parse_case(text, allowed_flags)
    except TextError as bad:
        raise Refusal(f"'expect: {expect}': {bad.cause}") from None
    write_whole(target, text)
    jdks = [shlex.join(["--jdk", str(home)]) for home in homes] or ["--jdk HOME"] * isinstance(case, JvmCase)
    print(f"{target} expects: {expect}\n  replay: {command_for('run', target)}", *jdks)


def _observed(path: Path, case: Case | JvmCase, homes: Sequence[Path]) -> str:
    """What it does now. Later versions are expected to do as the newest does."""
    if isinstance(case, Case):
        return _outcome(path, judge_on_model(path, case))
    if not homes:
        raise Refusal(f"{path} is a case for real JDKs; name those to try it on with --jdk, or give --expect")
    with scratch_folder() as scratch:
        benches = sorted(open_jdks(homes, scratch), key=lambda bench: bench.jdk.version)
        latest = {bench.jdk.version: bench for bench in benches}  # of two builds of a version, the last one named
        outcomes = {version: _outcome(path, judge_on_jdk(bench, path, case)) for version, bench in latest.items()}
    return "; ".join(f"{outcome} on {format_version(version)}" for version, outcome in outcomes.items()) + " or later"


def _outcome(path: Path, judgement: Judgement) -> str:
    if judgement.passed is None or judgement.doubt():
        raise Refusal(f"{path}: no verdict: {judgement.doubt() or judgement}", Status.NO_VERDICT)
    named = re.match(r"#\s*([\w-]+):", path.read_text("utf-8-sig"))  # a finding's first comment names its rule
    return named[1] if named and named[1] in judgement.broken else next(iter(judgement.broken), CLEAN)


def _with_expectation(text: str, expect: str) -> str:
    """All else stays as the user has it."""
    lines = text.split("\n")
    header, _ = split_header(lines)
    if "expect" in header:
        lines[header["expect"].number - 1] = f"expect: {expect}"
    else:
        lines.insert(header.get("schedule", header["program"]).number - 1, f"expect: {expect}")
    return "\n".join(lines)
