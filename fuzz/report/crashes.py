"""Puts the crash of an hs_err log in words, with the code around it."""

from __future__ import annotations

from collections.abc import Iterator

from ...model.isa.x86.decode import decode
from ...model.nmethod import NMethod
from ..audit.crash_logs import CrashReport
from .listing import format_instruction
from .proofs import describe_proof

_BEFORE, _AFTER = 14, 8  # instructions shown


def describe_crash(report: CrashReport) -> Iterator[str]:
    site = report.site
    yield f"{report.path}: {report.summary}" + (f", under {site.collector}" if site.collector else "")
    if site.address is not None:
        yield f"  It could not access {site.address:#x}."
    yield from (f"  {register:<3} = {oop}" for register, oop in site.oops.items())
    if report.nmethod:
        yield from ("", *_around(report.nmethod, site.pc or 0), "")
    elif report.bare_code:
        yield from ("", *_bare_listing(*report.bare_code, site.pc or 0), "")
    if report.proof:
        yield from describe_proof(report.proof)
        if not report.proof.failures:
            yield "No rule is refuted, so this crash is not explained."
    yield "To try next, with the arguments of the JVM that crashed:"
    yield from (f"  {command}" for command in report.next_commands)


def _around(nmethod: NMethod, pc: int) -> Iterator[str]:
    """Lists the instructions near the pc, and the last safepoint before those."""
    code = list(decode(nmethod.code, nmethod.base).values())
    here = next((index for index, instruction in enumerate(code) if instruction.end > pc), len(code))
    start = max(0, here - _BEFORE)
    stops = [each for each in code[:start] if each.pc in nmethod.polls or each.end in nmethod.oop_maps]
    source = nmethod.source_of(pc)
    yield f"  Near {source}:" if source else f"  In {nmethod.name}:"
    yield from (f"  {format_instruction(nmethod, stop)}\n{'...':>9}" for stop in stops[-1:])
    for index, instruction in enumerate(code[start : here + _AFTER + 1], start):
        yield f"{'=>' if index == here else '  '}{format_instruction(nmethod, instruction)}"


def _bare_listing(start: int, code: bytes, pc: int) -> Iterator[str]:
    instructions = list(decode(code, start).values())
    here = next((index for index, instruction in enumerate(instructions) if instruction.pc == pc), None)
    if here is None:
        return
    for instruction in instructions[max(0, here - _BEFORE) : here + (_AFTER if here else 0) + 1]:
        yield f"{'=>' if instruction.pc == pc else '  '} {instruction.pc:#x}  {instruction.text}"
