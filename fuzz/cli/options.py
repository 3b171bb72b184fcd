"""Options that several commands share."""

from __future__ import annotations

import math
import re
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ...oracles.rules import Rule
from ..system.status import Refusal


class Requirement(StrEnum):
    CHECKED = auto()
    PROVED = auto()


def parse_seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh]?)", text.strip().lower())
    if not match or not float(match[1]):
        raise typer.BadParameter("expected a duration such as 90s, 10m or 8h")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def parse_share(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(%?)", text.strip())
    share = float(match[1]) / (100 if match[2] else 1) if match else math.inf
    if share > 1:
        raise typer.BadParameter("expected a percentage such as 5%, or a fraction such as 0.05")
    return share


def rules_named(names: list[str] | None) -> frozenset[Rule]:
    provable = [rule for rule in Rule if rule.is_provable]
    for name in names or ():
        if name.lower() not in provable:
            raise Refusal(f"--rule {name[:80]!r}: expected one of {', '.join(provable)}")
    return frozenset(Rule(name.lower()) for name in names or Rule)


Json = Annotated[bool, Option("--json", help="Write one JSON object to standard output.")]
MaxUnknown = Annotated[
    float, Option(parser=parse_share, metavar="SHARE", help="Exit 3 if more of any rule's verdicts are unknown.")
]
Require = Annotated[
    Requirement, Option(case_sensitive=False, help="'checked' accepts that verdict too, and not only 'proved'.")
]
Jobs = Annotated[int | None, Option(min=1, max=1024, help="Worker processes.", show_default="all cores")]
Barriers = Annotated[
    bool, Option("--barriers", help="List each access: its barrier is kept, or what justifies eliding it.")
]
Smt = Annotated[
    Path | None, Option(file_okay=False, metavar="DIR", help="Write each nmethod's queries here, as SMT-LIB.")
]
PollBudget = Annotated[
    int | None,
    Option(min=1, max=1 << 30, help="For C2's code: trips allowed without a poll.", show_default="32 strips, or 32000"),
]
Junit = Annotated[Path | None, Option(dir_okay=False, metavar="FILE", help="Also write JUnit XML.")]
Rules = Annotated[list[str] | None, Option(help="Prove only this rule; repeatable.", show_default="all")]
Jdk = Annotated[Path | None, Option(metavar="HOME", help="The real JDK to use.")]
Jdks = Annotated[list[Path] | None, Option(metavar="HOME", help="Run on this real JDK; repeatable.")]
AllowFlag = Annotated[
    list[str] | None, Option(metavar="NAME", help="Let cases hold this JVM flag, which you trust; repeatable.")
]
