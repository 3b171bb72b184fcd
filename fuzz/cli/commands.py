"""The commands' options and help."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..campaign.budget import Limits, Proofs
from ..system.status import Refusal, Status
from .options import (
    AllowFlag,
    Barriers,
    Jdk,
    Jdks,
    Jobs,
    Json,
    MaxUnknown,
    PollBudget,
    Require,
    Requirement,
    Smt,
    parse_seconds,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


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


def _command(function: Callable[..., None]) -> Callable[..., None]:
    return app.command()(_refusals()(function))


@app.callback(invoke_without_command=True)
def oopsieve(show_version: Annotated[bool, Option("--version", help="Print the version.")] = False) -> None:
    """Find and rule out GC-barrier bugs in JIT-compiled x86-64 code.

    Exit status: 0 nothing found, 1 a finding or an unmet expectation, 2 bad usage or input, 3 no verdict.
    """
    if show_version:
        print(f"oopsieve {version('oopsieve')}")
        raise typer.Exit


def _take_settings(context: typer.Context, path: Path | None) -> None:
    if path:
        from ..system.files import reading
        from .settings import read_settings

        with _refusals(), reading(path):
            context.default_map = read_settings(path, context)


@_command
def fuzz(
    config: Annotated[
        Path | None,
        Option(
            metavar="FILE", callback=_take_settings, is_eager=True, help="Take defaults for these options from TOML."
        ),
    ] = None,
    gc: Annotated[list[str] | None, Option(help="A collector or family; repeatable.", show_default="all")] = None,
    time: Annotated[
        float | None, Option(parser=parse_seconds, metavar="DURATION", help="Such as 90s or 10m.", show_default="30s")
    ] = None,
    programs: Annotated[int | None, Option(min=1, max=1 << 60, help="Stop after this many programs.")] = None,
    max_findings: Annotated[int | None, Option(min=1, help="Stop once this many new findings have failed.")] = None,
    seed: Annotated[
        int | None,
        Option(min=0, max=(1 << 63) - 1, help="Fixes every program.", show_default="the campaign's, or random"),
    ] = None,
    jobs: Jobs = None,
    out: Annotated[Path, Option(file_okay=False, help="Where the campaign lives, and goes on from.")] = Path(
        "findings"
    ),
    fault: Annotated[str | None, Option(help="Plant a known bug; 'oopsieve faults' lists them.")] = None,
    proofs: Annotated[Proofs, Option(case_sensitive=False, help="Which programs to prove too.")] = Proofs.AUTO,
    jdk: Jdks = None,
    baseline_jdk: Annotated[
        Path | None, Option(metavar="HOME", help="Show which barriers --jdk keeps or elides and this build does not.")
    ] = None,
    jvm_flag: Annotated[list[str] | None, Option(metavar="FLAG", help="A flag for every JVM; repeatable.")] = None,
    vary_flag: Annotated[list[str] | None, Option(metavar="FLAG", help="A flag to try on and off; repeatable.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")] = None,
    probes: Annotated[bool, Option(help="On a JDK, also probe long loops for missing polls.")] = True,
    max_unknown: MaxUnknown = "5%",  # type: ignore[assignment]
    require: Require = Requirement.CHECKED,
    as_json: Json = False,
) -> None:
    """Compile random programs with and without optimizations, in the model or on real JDKs, and judge them."""
    from ..findings.conclusion import Demands
    from ..subjects.choice import FuzzRequest
    from .fuzz import CampaignOptions, fuzz_subject

    request = FuzzRequest(gc or [], proofs, fault, jdk or [], baseline_jdk, jvm_flag or [], vary_flag or [], probes)
    options = CampaignOptions(out, seed, Limits(programs, time, max_findings).or_default(), jobs, scheduler, as_json)
    raise typer.Exit(fuzz_subject(request, options, Demands(max_unknown, require is Requirement.PROVED)))


@_command
def known(
    paths: Annotated[list[Path], Argument(metavar="CASE...")],
    note: Annotated[str | None, Option(help="Such as the bug's id.")] = None,
    undo: Annotated[bool, Option("--undo", help="Make them new again.")] = False,
) -> None:
    """Mark a campaign's findings as known, so that they no longer fail it."""
    from .known import mark_known

    mark_known(paths, note, undo)


@_command
def report(
    folder: Annotated[Path, Argument(metavar="DIR")] = Path("findings"),
    out: Annotated[
        Path | None, Option(dir_okay=False, help="The page to write.", show_default="DIR/report.html")
    ] = None,
) -> None:
    """Write one self-contained HTML page on a campaign: findings, coverage, proofs, and what was never exercised."""
    from ..report.page import write_report

    if out and out.suffix.lower() not in (".html", ".htm"):
        raise Refusal(f"--out {out}: expected the name of an .html file to write")
    print(write_report(folder, out or folder / "report.html"))


@_command
def promote(
    path: Annotated[Path, Argument(metavar="CASE")],
    target: Annotated[Path, Argument(metavar="CORPUS", help="A folder, or the new .case file in one.")],
    expect: Annotated[
        str | None, Option(metavar="TEXT", help="Such as 'clean'.", show_default="what it does now")
    ] = None,
    jdk: Jdks = None,
    allow_flag: AllowFlag = None,
) -> None:
    """Copy a finding into a regression corpus, with an expectation."""
    from .promote import promote

    promote(path, target, expect, jdk or [], allow_flag or [])


@_command
def run(
    paths: Annotated[list[Path] | None, Argument(metavar="[CASE|DIR]...", show_default="the shipped corpus")] = None,
    jdk: Jdks = None,
    allow_flag: AllowFlag = None,
    ignore_expectations: Annotated[
        bool, Option("--ignore-expectations", help="Run each case on each JDK, and count any failure.")
    ] = False,
    max_unknown: MaxUnknown = "0%",  # type: ignore[assignment]
    junit: Annotated[Path | None, Option(dir_okay=False, metavar="FILE", help="Also write JUnit XML.")] = None,
    as_json: Json = False,
) -> None:
    """Replay cases, in the emulator and the prover or on real JDKs, and check their expectations."""
    from .run import RunRequest, run_cases

    request = RunRequest(paths or [], jdk or [], allow_flag or [], ignore_expectations, max_unknown, junit, as_json)
    raise typer.Exit(run_cases(request))


@_command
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
    from ..audit.auditor import AuditOptions
    from ..findings.conclusion import Demands
    from ..system.workers import all_cores
    from .prove import prove_files

    options = AuditOptions(poll_budget, barriers, smt, jobs or all_cores(), keeps_rows=as_json)
    raise typer.Exit(prove_files(paths, gc, options, Demands(max_unknown, require is Requirement.PROVED), as_json))


@_command
def audit(
    arguments: Annotated[list[str] | None, Argument(metavar="-- JAVA_ARGS...", show_default=False)] = None,
    whole: Annotated[
        str | None,
        Option("--compile", metavar="MODULE|JAR", help="Run no program, but compile every method of this."),
    ] = None,
    seed: Annotated[
        int | None, Option(min=1, max=2**32 - 1, help="With --compile: turn on C2's stress modes, with this seed.")
    ] = None,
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
    from ..audit.auditor import AuditOptions
    from ..audit.java_command import AuditRequest
    from ..audit.whole import WholeRequest
    from ..findings.conclusion import Demands
    from ..system.workers import all_cores
    from .audit import audit_program, audit_whole

    request = AuditRequest(arguments or [], jdk, only or [], harness)
    options = AuditOptions(poll_budget, barriers, smt, jobs or all_cores(), keeps_rows=as_json)
    demands = Demands(max_unknown, require is Requirement.PROVED)
    if whole is not None:
        raise typer.Exit(audit_whole(request, WholeRequest(whole, options.jobs, seed), out, options, demands, as_json))
    if seed is not None:
        raise Refusal("--seed goes with --compile; for a program, give -XX:StressSeed among java's arguments")
    raise typer.Exit(audit_program(request, out, options, demands, as_json))


@_command
def reduce(
    path: Annotated[Path, Argument(metavar="CASE")],
    out: Annotated[Path | None, Option(dir_okay=False, help="A new file.", show_default="CASE.reduced.case")] = None,
    jdk: Jdk = None,
    allow_flag: AllowFlag = None,
    as_json: Json = False,
) -> None:
    """Shrink a failing case's program, options, schedule or JVM flags, keeping the rule that it breaks."""
    from .reduce import reduce_file

    reduce_file(path, out, jdk, allow_flag or [], as_json)


@_command
def show(
    path: Annotated[Path, Argument(metavar="CASE|DUMP")],
    ir: Annotated[bool, Option("--ir", help="The program.")] = False,
    code: Annotated[bool, Option("--code", help="The annotated disassembly.")] = False,
    diff: Annotated[bool, Option("--diff", help="That of the baseline build beside it.")] = False,
    trace: Annotated[bool, Option("--trace", help="What the collector did, and the way of the bad oop.")] = False,
    java: Annotated[bool, Option("--java", help="Only a standalone jtreg test for the JDK in --jdk.")] = False,
    jdk: Jdk = None,
    allow_flag: AllowFlag = None,
) -> None:
    """Show a case's program, its two builds side by side, and its GC trace: all three, unless some are named."""
    from .show import show_file, show_java

    everything = not (ir or code or diff or trace)
    if java and not everything:
        raise Refusal("--java prints a whole file, so it goes with no other view")
    if java:
        show_java(path, jdk, allow_flag or [])
        return
    if jdk:
        raise Refusal("--jdk goes only with --java")
    show_file(path, ir or everything, code, diff or everything, trace or everything, allow_flag or [])


@_command
def lemmas(
    fault: Annotated[str | None, Option(help="Plant a known bug, or 'strip-limit-wraps'.")] = None,
    as_json: Json = False,
) -> None:
    """Prove the strip limit and Shenandoah's gc-state test for all inputs, on the code that the compiler emits."""
    from .lemmas import show_lemmas

    raise typer.Exit(show_lemmas(fault, as_json))


@_command
def score(
    fault: Annotated[list[str] | None, Option(help="A fault to score; repeatable.", show_default="all")] = None,
    gc: Annotated[list[str] | None, Option(help="A collector or family; repeatable.", show_default="all")] = None,
    seeds: Annotated[int, Option(min=1, max=1000, help="How many campaigns each fault gets.")] = 5,
    seed: Annotated[int, Option(min=0, help="The first of their seeds.")] = 1,
    time: Annotated[
        float | None,
        Option(
            parser=parse_seconds,
            metavar="DURATION",
            help="CPU time for each campaign.",
            show_default="120s; gentle: 10s",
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
    from ..subjects.model.score import Scoring
    from .score import score_faults

    scoring = Scoring(fault or [], gc or [], range(seed, seed + seeds), time, proofs, gentle)
    raise typer.Exit(score_faults(scoring, reduces, jobs, as_json))


@_command
def faults() -> None:
    """List the known bugs that --fault can plant."""
    from .faults import list_faults

    list_faults()
