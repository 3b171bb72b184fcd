"""`oopsieve fuzz --config`: a TOML file whose keys are the options' names."""

from __future__ import annotations

import os
import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import typer

from ...model.text_error import TextError

MAX_BYTES = 64 << 10
_PATHS = ("out", "jdk", "baseline-jdk")  # these count from the file's own folder


def read_settings(path: Path, context: typer.Context) -> dict[str, Any]:
    """Returns the values by the names of the command's parameters. Raises TextError."""
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise TextError(text.count("\n") + 1, f"settings may be at most {MAX_BYTES >> 10} KiB long")
    options: dict[str, Any] = {each.opts[0][2:]: each for each in context.command.params if each.name != "config"}
    settings: dict[str, Any] = {}
    for spelling, value in _table(text).items():
        key, line = spelling.lower().replace("_", "-"), _line_of(spelling, text)
        if key not in options:
            close = get_close_matches(key[:80], options, n=1)
            hint = (
                f"did you mean {close[0]}?" if close else "the keys are the options of 'oopsieve fuzz', with no table"
            )
            raise TextError(line, f"unknown setting {spelling[:40]!r}; {hint}")
        option, values = options[key], value if isinstance(value, list) else [value]
        if option.name in settings:
            raise TextError(line, f"'{key}' is given twice")
        if any(not isinstance(each, str | int | float) for each in values) or (values is value and not option.multiple):
            raise TextError(line, f"'{key}' takes {'a string, or a list of them' if option.multiple else 'one value'}")
        words = list(map(str, values))
        if not all(word.strip() and word.isprintable() for word in words):
            raise TextError(line, f"'{key}' is empty, or holds a control character")
        words = [str(path.parent / os.path.expanduser(word)) for word in words] if key in _PATHS else words
        settings[option.name] = words if option.multiple else words[0]
        if isinstance(option.default, bool):
            if not isinstance(value, bool):
                raise TextError(line, f"'{key}' takes true or false")
            settings[option.name] = value
            continue
        try:
            context.command.make_context(None, [f"--{key}={word}" for word in words])
        except typer.BadParameter as bad:
            raise TextError(line, f"'{key}': {bad.message[:200]}") from None
    return settings


def _table(text: str) -> dict[str, Any]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.partition("=")[0].count(".") > 8 and not line.lstrip().startswith(("#", '"', "'")):
            raise TextError(number, "settings do not nest")  # tomllib takes quadratic time on such a key
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise TextError(1, "settings do not nest") from None
    except ValueError as bad:
        cause, _, place = str(bad).partition(" (at ")
        line_number = re.search(r"line (\d+)", place)
        hint = "; put text in quotes" if cause == "Invalid value" or "Expected newline" in cause else ""
        raise TextError(
            int(line_number[1]) if line_number else len(text.splitlines()), f"this is not TOML: {cause[:200]}{hint}"
        ) from None


def _line_of(key: str, text: str) -> int:
    starts = (line.lstrip(" \t[\"'") for line in text.split("\n"))
    return next((number for number, start in enumerate(starts, 1) if re.match(rf"{re.escape(key)}(?![\w-])", start)), 1)
