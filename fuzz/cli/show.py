"""`oopsieve show`."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...model.nmethod import NMethod
from ...oracles.interpreter import OverLimit
from ..case import Case
from ..case_writer import format_case, format_event, site_labels, statements_by_site
from ..harness import Harness
from ..jdk.case import JvmCase
from ..jdk.case_text import format_jvm_case
from ..jdk.finding import java_name_for
from ..jdk.triage import standalone
from .dumps import load_dump
from .inputs import is_case, load_case
from .jdks import bench_for_case
from .listing import disassemble
from .run_jdk import as_jvm_case
from .status import Refusal


def show_java(path: Path, home: Path | None, allowed_flags: Container[str]) -> None:
    if home is None:
        raise Refusal("--java needs --jdk, as the flags and the API that the file may use depend on the JDK")
    case = as_jvm_case(load_case(path, allowed_flags))
    with bench_for_case(home, case, path) as bench:
        try:
            print(standalone(bench, java_name_for(path), case, None), end="")
        except OverLimit as limit:
            raise Refusal(f"{path}: this program cannot be run as Java: {limit}") from None


def show_file(path: Path, ir: bool, code: bool, trace: bool, allowed_flags: Container[str]) -> None:
    if not is_case(path):
        for nmethod in load_dump(path):
            print(*disassemble(nmethod, {}), "", sep="\n")
        return
    case = load_case(path, allowed_flags)
    if isinstance(case, JvmCase):
        if not ir:
            raise Refusal(f"{path} is a case for real JDKs; it has only --ir and --java to show")
        print(format_jvm_case(case))
        return
    harness = Harness(case.program, case.collector, case.fault)
    nmethods = harness.compile(case.options).nmethods
    if ir:
        print(format_case(case))
    sources = statements_by_site(case.program)
    for nmethod in nmethods if code else ():
        print(*disassemble(nmethod, sources), "", sep="\n")
    if trace:
        print(*_trace(case, harness, nmethods), sep="\n")


def _trace(case: Case, harness: Harness, nmethods: Sequence[NMethod]) -> Iterator[str]:
    """Of the first schedule that fails, or else the last."""
    for schedule in case.schedules():
        failure, tracer = harness.trace(nmethods, schedule)
        if failure:
            break
    labels = site_labels(replace(case, schedule=schedule))
    yield f"GC trace, {tracer.instructions} instructions"
    for pc, event, phase in tracer.history:
        yield f"  {tracer.shadow.describe(pc):<16} {format_event(event, labels):<48} phase is now {phase}"
    yield f"  {failure.rule}: {failure.detail}" if failure else "  The outcome matches the interpreter's."
