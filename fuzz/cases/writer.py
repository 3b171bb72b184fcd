"""Writes the text of a case."""

from __future__ import annotations

from collections.abc import Mapping

from ...model.collectors.collector import EVERY_OBJECT
from ...model.compiler.options import Options
from ...model.compiler.pipeline import SWITCHES
from ...model.ir import program as ir
from ...model.ir.printer import format_program, headline
from ...model.machine.schedule import ANY_REFILL, ANY_SITE, EVERY_VISIT, START, Event
from .case import Case
from .header import opening
from .reader import SETTINGS


def format_case(case: Case, comment: str = "") -> str:
    labels = site_labels(case)
    lines = opening(comment, case.collector)
    entries = {"fault": case.fault, "options": format_options(case.options), "expect": case.expect}
    lines += [f"{key}: {value}" for key, value in entries.items() if value]
    if case.schedule is not None:
        lines += ["schedule:", *(f"    {format_event(event, labels)}" for event in case.schedule)]
    ends = {method.site for method in case.program.methods}
    program = format_program(case.program, {site: name for site, name in labels.items() if site not in ends})
    return "\n".join([*lines, "program:", program])


def site_labels(case: Case) -> dict[int, str]:
    labels = {method.site: method.name for method in case.program.methods}
    taken = {*labels.values(), *case.labels.values()}
    names = (name for number in range(1, 1 << 20) if (name := f"L{number}") not in taken)
    used = {event.site for event in case.schedule or ()}
    sites = (statement.site for statement in case.program.statements() if statement.site in used)
    return labels | {site: case.labels.get(site) or next(names) for site in sites}


def format_options(options: Options) -> str:
    words = [switch for switch in SWITCHES if switch in options]
    usual = Options(short_loop=options.strip_length // 10)
    changed = {
        name: field for name, (field, *_) in SETTINGS.items() if getattr(options, field) != getattr(usual, field)
    }
    return " ".join([*words, *(f"{name}={getattr(options, field)}" for name, field in changed.items())])


def format_event(event: Event, labels: Mapping[int, str]) -> str:
    moment = {START: "start", ANY_SITE: "any safepoint", ANY_REFILL: "any refill"}.get(event.site) or labels[event.site]
    moment += "" if event.instruction is None else f" instruction {event.instruction}"
    moment += "" if event.visit == EVERY_VISIT or event.site == START else f" visit {event.visit}"
    return f"at {moment}: {event.action}" + ("" if event.selection == EVERY_OBJECT else f" only {event.selection:#04x}")


def statements_by_site(program: ir.Program) -> dict[int, str]:
    sources = {statement.site: headline(statement) for statement in program.statements()}
    return sources | {method.site: "(frame)" for method in program.methods}
