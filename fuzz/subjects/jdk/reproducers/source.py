"""Reads a Java file for its main class, and for the runs that its jtreg header asks for."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .....hotspot.jvm.flags import overridden
from .....model.text_error import TextError
from ....system.files import reading
from ....system.status import Refusal

MAX_SOURCE_BYTES = 16 << 20
_NO_CODE = re.compile(r'/\*.*?\*/|//[^\n]*|""".*?"""|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'', re.DOTALL)
_DECLARATION = re.compile(r"[{}]|(\bpublic\s+(?:[\w-]+\s+)*?)?\b(?:class|enum|record|interface)\s+([\w$]+)")
_TAG = re.compile(r"(?<![^\s*])@(\w+)(.*?)(?=\s@[a-z]|\Z)", re.DOTALL)
_TAKES_A_WORD = ("--add-exports", "--add-opens", "--add-modules", "--add-reads", "--enable-native-access")


class Invocation(NamedTuple):
    flags: tuple[str, ...]
    main_class: str
    arguments: tuple[str, ...] = ()


class Source(NamedTuple):
    path: Path
    text: str
    file_name: str  # that javac wants
    invocations: list[Invocation]


def is_java_file(path: Path) -> bool:
    return path.suffix.lower() == ".java" and not path.is_dir()


def read_source(path: Path, flags: Sequence[str]) -> Source:
    """The user's flags come after the header's, and replace those of the same name."""
    for flag in flags:
        if not flag.startswith("-") or re.search(r"\s-[XD-]", flag):
            raise Refusal(f"--jvm-flag {flag[:60]!r}: expected one JVM flag, such as -Xbatch")
    with reading(path):
        if path.stat().st_size > MAX_SOURCE_BYTES:
            raise TextError(1, f"a Java file may be at most {MAX_SOURCE_BYTES >> 20} MiB long")
        text = path.read_text("utf-8-sig")
        code = _NO_CODE.sub(" ", text)
        name = _main_class(code, path.stem)
        package = re.search(r"^\s*package\s+([\w$.]+)\s*;", code, re.MULTILINE)
        main_class = f"{package[1]}.{name}" if package else name
        asked = list(dict.fromkeys(_invocations(text, main_class))) or [Invocation((), main_class)]
    return Source(path, text, f"{name}.java", [each._replace(flags=overridden(each.flags, flags)) for each in asked])


def _main_class(code: str, stem: str) -> str:
    """A file from a ticket is often not named for its class."""
    depth, public, others = 0, [], []
    for match in _DECLARATION.finditer(code):
        depth += {"{": 1, "}": -1}.get(match[0], 0)
        if match[2] and depth == 0:
            others.append(match[2])
            public += [match[2]] if match[1] else []
        elif match[0] == "{" and depth == 1 and re.search(r"\bmain\s*\([^{}]*$", code[: match.start()][-200:]):
            return re.sub(r"\W", "_", stem)  # the class is implicit
    if public or stem in others or not others:
        return public[0] if public else re.sub(r"[^\w$]", "_", stem)
    main = re.search(r"\bvoid\s+main\s*\(", code)
    before = [name for name in others if main and re.search(rf"\s{re.escape(name)}\b[^;(]*\{{", code[: main.start()])]
    return (before or others)[-1]


def _invocations(text: str, main_class: str) -> Iterator[Invocation]:
    for comment in _NO_CODE.finditer(text):
        if not (comment[0].startswith("/*") and re.search(r"@test\b", comment[0])):
            continue
        tags = list(_TAG.finditer(body := re.sub(r"(?m)^[ \t]*\*+", " ", comment[0][2:-2])))
        common = [flag for tag in tags for flag in _flags_of_tag(tag[1], tag[2].split())]
        runs = [tag for tag in tags if tag[1] == "run"]
        for run in runs:
            line = 1 + text.count("\n", 0, comment.start()) + body.count("\n", 0, run.start())
            invocation = _read_run(run[2].replace("${test.main.class}", main_class), line)
            yield invocation._replace(flags=(*common, *invocation.flags))
        if not runs:
            yield Invocation(tuple(common), main_class)


def _flags_of_tag(name: str, words: Sequence[str]) -> Iterator[str]:
    if name == "enablePreview" and "false" not in words:
        yield "--enable-preview"
    for word in words if name == "modules" else ():
        package, _, mode = word.partition(":")
        if "/" not in package:
            yield f"--add-modules={package}"
            continue
        yield f"--add-exports={package}=ALL-UNNAMED"
        if "open" in mode:
            yield f"--add-opens={package}=ALL-UNNAMED"


def _read_run(text: str, line: int) -> Invocation:
    try:
        action, *words = shlex.split(text) or [""]
    except ValueError:
        raise TextError(line, "this @run has a quotation mark that is not closed") from None
    kind, *options = action.split("/")
    if kind != "main" or "fail" in options:
        raise TextError(line, f"only '@run main' can be run without jtreg, and this is {action[:40]!r}")
    flags: list[str] = []
    while words and words[0].startswith("-"):
        flag = words.pop(0)
        flags.append(f"{flag}={words.pop(0)}" if flag in _TAKES_A_WORD and words else flag)
    if not words or "${" in text:
        raise TextError(line, "this @run names no class" if not words else "only jtreg can fill in this @run's ${...}")
    return Invocation(tuple(flags), words[0], tuple(words[1:]))
