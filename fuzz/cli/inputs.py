"""Opens the user's files. Whatever is wrong with one becomes a refusal that names it."""

from __future__ import annotations

import os
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...hotspot.calibration import calibrate
from ...hotspot.dump import DEFAULT_POLL_BUDGET, to_nmethod
from ...hotspot.printed import Printed, read_printed
from ...model.ir.syntax import TextError
from ...model.nmethod import NMethod
from ...oracles.interpreter import OverLimit
from ..case import Case
from ..case_reader import MAX_CASE_BYTES, parse_case
from ..harness import Harness
from ..jdk.case import JvmCase
from ..jdk.expected import Expected
from .status import Refusal, Status


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except TextError as bad:
        raise Refusal(f"{path}:{bad.line}: {bad.cause}") from None
    except UnicodeDecodeError as bad:
        line = bad.object.count(b"\n", 0, bad.start) + 1
        raise Refusal(f"{path}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    except OSError as bad:
        raise Refusal(f"{path}: {bad.strerror}") from None


def require_writable(folder: Path) -> None:
    """Better to learn now than when there is something to save, hours in."""
    existing = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise Refusal(f"{folder}: nothing can be saved here")


def is_case(path: Path) -> bool:
    return path.suffix.lower() == ".case"


def find_cases(paths: list[Path]) -> list[Path]:
    found = []
    for path in paths:
        within = sorted(filter(is_case, path.rglob("*"))) if path.is_dir() else [path]
        if not within:
            raise Refusal(f"{path}: this folder holds no .case file")
        found += within
    return found


def load_case(path: Path, allowed_flags: Container[str] = ()) -> Case | JvmCase:
    with _reading(path):
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CASE_BYTES + 1) if path.stat().st_size > MAX_CASE_BYTES else file.read()
        if len(text) > MAX_CASE_BYTES:
            raise TextError(text.count("\n") + 1, f"a case may be at most {MAX_CASE_BYTES >> 10} KiB long")
        case, lines = parse_case(text, allowed_flags)
        try:
            if isinstance(case, JvmCase):
                Expected(case.program)
            else:
                Harness(case.program, case.collector, case.fault).compile(case.options)
        except OverLimit as limit:
            raise TextError(lines[limit.site], str(limit)) from None
    return case


def load_dump(path: Path, poll_budget: int | None = None) -> Iterator[NMethod]:
    """Reads the file twice, so that memory does not grow with its length."""

    def printed() -> Iterator[Printed]:
        # A program's own output may be mixed in, in any encoding.
        with path.open(encoding="utf-8-sig", errors="replace") as lines:
            yield from read_printed(lines)

    with _reading(path):
        if path.exists() and not path.is_file():
            raise Refusal(f"{path}: expected a .case file or a dump in a regular file")
        if next(printed(), None) is None:
            hint = "print some with -XX:CompileCommand=print,Class::method, as UTF-8; a case's name ends in .case"
            raise Refusal(f"{path}:1: no C2 machine code in this file; {hint}")
        calibration = calibrate(printed())
        if calibration.collector is None:
            cause = "no load barrier of single-generation ZGC (JDK 17, -XX:+UseZGC); no other collector is read"
            raise Refusal(f"{path}: {cause}", Status.NO_VERDICT)
        for method in printed():
            yield to_nmethod(method, calibration, poll_budget or DEFAULT_POLL_BUDGET)
