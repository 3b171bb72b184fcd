"""`oopsieve show`."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ...model.ir.printer import headline
from ...model.nmethod import NMethod
from ...model.nmethod.decode import Instruction, decode
from ...model.nmethod.locations import location_name
from ...oracles.interpreter import OverLimit
from ..case import Case
from ..case_writer import format_case, format_event, site_labels
from ..harness import Harness
from ..jdk.case import JvmCase
from ..jdk.case_text import format_jvm_case
from ..jdk.finding import java_name_for
from ..jdk.triage import standalone
from .inputs import is_case, load_case, load_dump
from .jdks import bench_for_case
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
    sources = {statement.site: headline(statement) for statement in case.program.statements()}
    sources |= {method.site: "(frame)" for method in case.program.methods}
    for nmethod in nmethods if code else ():
        print(*disassemble(nmethod, sources), "", sep="\n")
    if trace:
        print(*_trace(case, harness, nmethods), sep="\n")


def disassemble(nmethod: NMethod, sources: Mapping[int, str]) -> Iterator[str]:
    title = f"{nmethod.name} (OSR)" if nmethod.is_osr else nmethod.name
    yield f"{title}: {len(nmethod.code)} bytes, frame {nmethod.frame_size}, poll budget {nmethod.poll_budget}"
    site_at = dict(nmethod.site_starts)
    site = None
    for pc, instruction in decode(nmethod.code, nmethod.base).items():
        if site_at.get(pc, site) != site:
            site = site_at[pc]
            yield f"         ;; {sources[site]}"
        text, target = instruction.text, instruction.target or 0
        if instruction.mnemonic[0] == "j" or instruction.mnemonic == "call":
            if target in nmethod.call_targets:
                text = f"{instruction.mnemonic} {nmethod.call_targets[target].name}"
            elif target and 0 <= target - nmethod.base < len(nmethod.code):
                text = f"{instruction.mnemonic} +{target - nmethod.base:#x}"
        notes = "; ".join(_notes(nmethod, instruction))
        if instruction.mnemonic != "hlt":
            yield f"{f'+{pc - nmethod.base:#x}':>7}  {text:<48}{notes and '; ' + notes}".rstrip()


def _notes(nmethod: NMethod, instruction: Instruction) -> Iterator[str]:
    pc = instruction.pc
    if pc == nmethod.entry_guard:
        yield "entry guard"
    if pc in nmethod.oop_immediates:
        yield f"oop {nmethod.oop_immediates[pc].name}"
    for address in nmethod.barrier_relocations.keys() & range(pc, instruction.end):
        yield f"patched: {nmethod.barrier_relocations[address].format}"
    if pc in nmethod.watches:
        yield "the access is logged"
    if pc in nmethod.null_checks:
        yield f"null check, to +{nmethod.null_checks[pc] - nmethod.base:#x}"
    safepoint = pc if pc in nmethod.polls else instruction.end if instruction.mnemonic == "call" else 0
    if safepoint in nmethod.oop_maps:
        oops, derived, narrow = nmethod.oop_maps[safepoint]
        entries = [*map(location_name, oops), *(f"{location_name(d)} from {location_name(b)}" for d, b in derived)]
        entries += [f"narrow {location_name(at)}" for at in narrow]
        yield f"{'poll, ' * (pc == safepoint)}oop map {{{', '.join(entries)}}}"
        if safepoint in nmethod.scopes and (located := nmethod.scopes[safepoint].located()):
            yield f"deopt {' '.join(f'{local.name}={location_name(at)}' for local, at in located)}"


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
