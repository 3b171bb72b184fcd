"""One Java file that reproduces a finding with no oopsieve: a jtreg test."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from ..lowering.methods import indented
from ..lowering.program_class import IMPORTS, spaced
from .javac import harness_sources

PROGRAM = "Program"
_IMPORT = re.compile(r"^import (.*);\n+", re.MULTILINE)
_DRIVERS = ("Batch", "CompileServer", "Sample")
_REQUIRES = {"ZGC": "Z", "G1GC": "G1", "ShenandoahGC": "Shenandoah", "ParallelGC": "Parallel", "SerialGC": "Serial"}


def standalone_source(
    name: str, program_class: list[str], flags: Sequence[str], collections: int, is_probe: bool, summary: str
) -> str:
    """Returns the text of the test. `program_class` holds the lines of the class PROGRAM.

    The flags have passed flags.objection, so they cannot end the comment that they are written into.
    """
    steps = [f"CheckedProgram program = new {PROGRAM}();", "program.warmUp(program.warmUpRuns);"]
    if is_probe:
        steps += ["String complaint = new Probe(program).complaint();"]
        steps += ["if (complaint != null) throw new RuntimeException(complaint);"]
    else:
        if collections:
            steps += [f"new Collector().disturb(List.of(program), {collections});"]
        steps += ["program.tryLateInputs();"]
    sections = [["public static void main(String[] arguments) throws Exception {", *indented(steps), "}"]]
    sections.append([f"static {program_class[0]}", *program_class[1:]])
    imports = {*IMPORTS}
    for source in _needed("\n".join(spaced(sections))):
        imports.update(_IMPORT.findall(source))
        body = re.sub(r"^(?=(final |abstract )?class )", "static ", _IMPORT.sub("", source), flags=re.MULTILINE)
        sections.append(body.splitlines())
    code = "\n".join([f"public class {name} {{", *indented(spaced(sections)), "}"])
    used = sorted(full for full in imports if re.search(rf"\b{full.rpartition('.')[2]}\b", code))
    header = _header(name, flags, summary, "sun.misc.Unsafe" in used, is_probe)
    return "\n".join([*header, "", *(f"import {full};" for full in used), "", code, ""])


def _needed(code: str) -> list[str]:
    """Returns the sources of the harness's classes that the code names. They use no others."""
    return [
        source
        for name, source in harness_sources().items()
        if name not in _DRIVERS and re.search(rf"(?<![\w\"]){name}[ .(]", code)
    ]


def _header(name: str, flags: Sequence[str], summary: str, uses_unsafe: bool, is_probe: bool) -> list[str]:
    plain = re.sub(r"[^\w .,:;()<>=!&|+'\[\]-]", "?", summary, flags=re.ASCII)
    collector = next(short for switch, short in _REQUIRES.items() if f"-XX:+Use{switch}" in flags)
    modules = []
    if uses_unsafe:
        modules.append("jdk.unsupported")
    if is_probe:
        modules.append("java.management")
    tags = [
        "@test",
        *textwrap.wrap(f"@summary {plain}", 110, subsequent_indent=" " * 9),
        f"@requires vm.compiler2.enabled & vm.gc.{collector}",
        *(f"@modules {module}" for module in modules),
        f"@run main/othervm {' '.join(flags)} {name}",
    ]
    return ["/*", *(f" * {tag}" for tag in tags), " */"]
