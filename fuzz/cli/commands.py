"""The commands' options and help."""

from __future__ import annotations

import math
import os
import re
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum, auto
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..plan import Proofs
from .status import Refusal, Status

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


class Requirement(StrEnum):
    CHECKED = auto()
    PROVED = auto()


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smh]?)", text.strip().lower())
    if not match or not float(match[1]):
        raise typer.BadParameter("expected a duration such as 90s, 10m or 8h")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)


def _share(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(%?)", text.strip())
    share = float(match[1]) / (100 if match[2] else 1) if match else math.inf
    if share > 1:
        raise typer.BadParameter("expected a percentage such as 5%, or a fraction such as 0.05")
    return share


Json = Annotated[bool, Option("--json", help="Write one JSON object to standard output.")]
MaxUnknown = Annotated[
    float, Option(parser=_share, metavar="SHARE", help="Exit 3 if more of any rule's verdicts are unknown.")
]
Require = Annotated[Requirement, Option(case_sensitive=False, help="'proved' counts 'checked' as unknown.")]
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
Jdk = Annotated[Path | None, Option(metavar="HOME", help="The real JDK to use.")]
Jdks = Annotated[list[Path] | None, Option(metavar="HOME", help="Run on this real JDK; repeatable.")]
AllowFlag = Annotated[
    list[str] | None, Option(metavar="NAME", help="Let cases hold this JVM flag, which you trust; repeatable.")
]


@contextmanager
def _refusals() -> Iterator[None]:
    """Status 1 means a finding, so no failure of ours may end with it."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except typer.Exit:
        raise
    except BrokenPipeError:
        os._exit(Status.NO_VERDICT)  # the reader has gone, and an ordinary exit would flush again
    except Refusal as refusal:
        print(f"oopsieve: {refusal}", file=sys.stderr)
        raise typer.Exit(refusal.status) from None
    except (OSError, BrokenExecutor) as failure:
        print(f"oopsieve: {failure}", file=sys.stderr)
        raise typer.Exit(Status.NO_VERDICT) from None
    except Exception as bug:
        sys.excepthook(type(bug), bug, bug.__traceback__)
        print("oopsieve: this is a bug in oopsieve, and no verdict on the code under test", file=sys.stderr)
        raise typer.Exit(Status.NO_VERDICT) from None


@app.callback(invoke_without_command=True)
def oopsieve(show_version: Annotated[bool, Option("--version", help="Print the version.")] = False) -> None:
    """Find and rule out GC-barrier bugs in JIT-compiled x86-64 code.

    Exit status: 0 nothing found, 1 a finding or an unmet expectation, 2 bad usage or input, 3 no verdict.
    """
    if show_version:
        print(f"oopsieve {version('oopsieve')}")
        raise typer.Exit


@app.command()
def fuzz(
    gc: Annotated[list[str] | None, Option(help="A collector or family; repeatable.", show_default="all")] = None,
    time: Annotated[
        float | None, Option(parser=_seconds, metavar="DURATION", help="Such as 90s or 10m.", show_default="30s")
    ] = None,
    programs: Annotated[int | None, Option(min=1, max=1 << 60, help="Stop after this many programs.")] = None,
    max_findings: Annotated[int | None, Option(min=1, help="Stop after this many distinct findings.")] = None,
    seed: Annotated[int | None, Option(min=0, help="Fixes every program.", show_default="random")] = None,
    jobs: Jobs = None,
    out: Annotated[Path, Option(file_okay=False, help="Where findings are saved.")] = Path("findings"),
    fault: Annotated[str | None, Option(help="Plant a known bug; 'oopsieve faults' lists them.")] = None,
    proofs: Annotated[Proofs, Option(case_sensitive=False, help="Which programs to prove too.")] = Proofs.AUTO,
    jdk: Jdks = None,
    baseline_jdk: Annotated[
        Path | None, Option(metavar="HOME", help="Show which barriers --jdk keeps or elides and this build does not.")
    ] = None,
    jvm_flag: Annotated[list[str] | None, Option(metavar="FLAG", help="A flag for every JVM; repeatable.")] = None,
    vary_flag: Annotated[list[str] | None, Option(metavar="FLAG", help="A flag to try on and off; repeatable.")] = None,
    probes: Annotated[bool, Option(help="On a JDK, also probe long loops for missing polls.")] = True,
    max_unknown: MaxUnknown = "5%",  # type: ignore[assignment]
    require: Require = Requirement.CHECKED,
    as_json: Json = False,
) -> None:
    """Compile random programs with and without optimizations, in the model or on real JDKs, and judge them."""
    from ..plan import Limits
    from .baseline import compare_builds
    from .fuzz import make_plan, run_campaign
    from .fuzz_jdk import JdkRequest, fuzz_jdks
    from .summary import conclude

    with _refusals():
        if proofs is Proofs.NONE and require is Requirement.PROVED:
            raise Refusal("--require proved cannot be met with --proofs none")
        limits = Limits(programs, time or (None if programs else 30), max_findings)
        if jdk:
            if fault:
                raise Refusal("--fault plants a bug in oopsieve's own compiler, so it cannot go with --jdk")
            request = JdkRequest(jdk, gc or [], jvm_flag or [], vary_flag or [], probes, seed, proofs)
            if baseline_jdk:
                tally, more, doubts = compare_builds(request, baseline_jdk, limits, jobs, out, as_json)
            else:
                tally, more, doubts = fuzz_jdks(request, limits, jobs, out, as_json)
            raise typer.Exit(conclude(tally, as_json, max_unknown, require is Requirement.PROVED, more, doubts=doubts))
        if jvm_flag or vary_flag or baseline_jdk:
            raise Refusal("--jvm-flag, --vary-flag and --baseline-jdk need --jdk")
        plan = make_plan(gc or [], fault, seed, proofs)
        tally = run_campaign(plan, limits, jobs, out, as_json)
        extra = {"seed": plan.seed, "gc": plan.collectors, "fault": plan.fault}
        raise typer.Exit(conclude(tally, as_json, max_unknown, require is Requirement.PROVED, extra))


@app.command()
def run(
    paths: Annotated[list[Path] | None, Argument(metavar="[CASE|DIR]...", show_default="the shipped corpus")] = None,
    jdk: Jdks = None,
    allow_flag: AllowFlag = None,
    ignore_expectations: Annotated[
        bool, Option("--ignore-expectations", help="Run each case on each JDK, and count any failure.")
    ] = False,
    max_unknown: MaxUnknown = "0%",  # type: ignore[assignment]
    as_json: Json = False,
) -> None:
    """Replay cases, in the emulator and the prover or on real JDKs, and check their expectations."""
    from .run import run_cases

    with _refusals():
        raise typer.Exit(run_cases(paths or [], jdk or [], allow_flag or [], ignore_expectations, as_json, max_unknown))


@app.command()
def prove(
    paths: Annotated[list[Path], Argument(metavar="CASE|DUMP|HS_ERR...")],
    gc: Annotated[str | None, Option(help="A dump's collector, if no barrier in it shows that.")] = None,
    barriers: Barriers = False,
    smt: Smt = None,
    jobs: Jobs = None,
    max_unknown: MaxUnknown = "0%",  # type: ignore[assignment]
    require: Require = Requirement.CHECKED,
    poll_budget: PollBudget = None,
    as_json: Json = False,
) -> None:
    """Prove the rules on the machine code of a case, of a dump that HotSpot printed, or in an hs_err log."""
    from .fuzz import all_cores
    from .prove import prove_files
    from .summary import conclude
    from .verdicts import ProofOptions

    with _refusals():
        verdicts, crashes = prove_files(
            paths, gc, ProofOptions(poll_budget, barriers, smt, jobs or all_cores(), as_json)
        )
        limits, more = (max_unknown, require is Requirement.PROVED), {"crashes": crashes} if crashes else {}
        raise typer.Exit(
            conclude(verdicts.tally, as_json, *limits, more, doubts=verdicts.doubts, methods=verdicts.rows())
        )


@app.command()
def audit(
    arguments: Annotated[list[str], Argument(metavar="-- JAVA_ARGS...")],
    jdk: Annotated[Path | None, Option(metavar="HOME", help="The JDK.", show_default="JAVA_HOME, or PATH")] = None,
    only: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="Only such methods, as 'java.util.*' or 'Foo::bar'; repeatable."),
    ] = None,
    harness: Annotated[
        bool, Option("--harness", help="Run a whole command, such as jtreg, that passes {} to its JVMs as an option.")
    ] = False,
    out: Annotated[Path, Option(file_okay=False, help="Where refuted nmethods are saved.")] = Path("findings"),
    barriers: Barriers = False,
    smt: Smt = None,
    jobs: Jobs = None,
    max_unknown: MaxUnknown = "5%",  # type: ignore[assignment]
    require: Require = Requirement.CHECKED,
    poll_budget: PollBudget = None,
    as_json: Json = False,
) -> None:
    """Run any Java program, and prove what C2 compiled for it. The report goes to standard error."""
    from .audit import AuditRequest, audit
    from .fuzz import all_cores
    from .summary import conclude
    from .verdicts import ProofOptions

    with _refusals():
        options = ProofOptions(poll_budget, barriers, smt, jobs or all_cores(), as_json)
        verdicts, more = audit(AuditRequest(arguments, jdk, only or [], harness, out), options)
        limits = max_unknown, require is Requirement.PROVED
        with redirect_stdout(sys.stdout if as_json else sys.stderr):
            status = conclude(verdicts.tally, as_json, *limits, more, doubts=verdicts.doubts, methods=verdicts.rows())
        raise typer.Exit(status)


@app.command()
def reduce(
    path: Annotated[Path, Argument(metavar="CASE")],
    out: Annotated[Path | None, Option(dir_okay=False, help="A new file.", show_default="CASE.reduced.case")] = None,
    jdk: Jdk = None,
    allow_flag: AllowFlag = None,
    as_json: Json = False,
) -> None:
    """Shrink a failing case's program, options, schedule or JVM flags, keeping the rule that it breaks."""
    from .reduce import reduce_file

    with _refusals():
        reduce_file(path, out, jdk, allow_flag or [], as_json)


@app.command()
def show(
    path: Annotated[Path, Argument(metavar="CASE|DUMP")],
    ir: Annotated[bool, Option("--ir", help="The program.")] = False,
    code: Annotated[bool, Option("--code", help="The annotated disassembly.")] = False,
    trace: Annotated[bool, Option("--trace", help="What the collector did, and how the run ended.")] = False,
    java: Annotated[bool, Option("--java", help="Only a standalone jtreg test for the JDK in --jdk.")] = False,
    jdk: Jdk = None,
    allow_flag: AllowFlag = None,
) -> None:
    """Show a case's program, machine code and GC trace: all three, unless some are named."""
    from .show import show_file, show_java

    with _refusals():
        if java:
            show_java(path, jdk, allow_flag or [])
            return
        if jdk:
            raise Refusal("--jdk goes only with --java")
        everything = not (ir or code or trace)
        show_file(path, ir or everything, code or everything, trace or everything, allow_flag or [])


@app.command()
def lemmas(
    fault: Annotated[str | None, Option(help="Plant a known bug, or 'strip-limit-wraps'.")] = None,
    as_json: Json = False,
) -> None:
    """Prove the strip limit and Shenandoah's gc-state test for all inputs, on the code that the compiler emits."""
    from .lemmas import show_lemmas

    with _refusals():
        raise typer.Exit(show_lemmas(fault, as_json))


@app.command()
def score(
    fault: Annotated[list[str] | None, Option(help="A fault to score; repeatable.", show_default="all")] = None,
    gc: Annotated[list[str] | None, Option(help="A collector or family; repeatable.", show_default="all")] = None,
    seeds: Annotated[int, Option(min=1, max=1000, help="How many campaigns each fault gets.")] = 5,
    seed: Annotated[int, Option(min=0, help="The first of their seeds.")] = 1,
    time: Annotated[
        float | None,
        Option(
            parser=_seconds, metavar="DURATION", help="CPU time for each campaign.", show_default="120s; gentle: 10s"
        ),
    ] = None,
    gentle: Annotated[bool, Option("--gentle", help="Collect only when the heap fills.")] = False,
    proofs: Annotated[
        Proofs | None,
        Option(case_sensitive=False, help="Which programs to prove too.", show_default="auto; gentle: none"),
    ] = None,
    reduces: Annotated[bool, Option("--reduce", help="Also reduce each failure, and show the largest result.")] = False,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Measure how soon random programs catch each fault, and with which oracle. Exit 1 if one is missed."""
    from .score import score_faults

    with _refusals():
        limit, proofs = time or (10 if gentle else 120), proofs or (Proofs.NONE if gentle else Proofs.AUTO)
        numbers = range(seed, seed + seeds)
        raise typer.Exit(score_faults(fault or [], gc or [], numbers, limit, proofs, gentle, reduces, jobs, as_json))


@app.command()
def faults() -> None:
    """List the known bugs that --fault can plant."""
    from .fuzz import list_faults

    with _refusals():
        list_faults()
