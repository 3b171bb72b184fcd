"""One JDK, its javac and a scratch folder: compiles programs, runs one JVM, and says how that went."""

from __future__ import annotations

import re
import shutil
import signal
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from ...hotspot.flags import UNLOCK, name_of, overridden, with_harness
from ...hotspot.hs_err import is_out_of_memory, read_crash
from ...hotspot.javac import SUPPORT, Javac
from ...hotspot.jdk import Jdk
from ...hotspot.lowering.expressions import java_name
from ...hotspot.lowering.subject import IMPORTS, lower
from ...hotspot.process import JdkError, Jvm, Stalled
from ...hotspot.transcript import Transcript
from ...oracles.rules import Rule
from .case import Setup
from .expected import IMPOSSIBLE, Expected

PATIENCE = 30.0  # seconds without a sign of progress; a program's turn takes a hundredth of one
HANG = "a hang"
_LOGS = {"hs_err": "-XX:ErrorFile", "replay": "-XX:ReplayDataFile"}
_SAFEPOINT_WATCH = ("-XX:+PrintFlagsFinal", "-XX:+SafepointTimeout", "-XX:SafepointTimeoutDelay=400")
_DEFAULT_WARM_UP = 11_000


class Task(StrEnum):
    """What java/Batch.java does with its programs."""

    TEST = "test"
    FIRST_FAILURE = "first-failure"
    SCREEN = "screen"  # many probes at once, against a time limit: quick, and good only for suspicion
    PROBE = "probe"  # one probe, judged by the order of events


class FlagsRefused(JdkError):
    """The JVM does not start with them."""


@dataclass(frozen=True, slots=True)
class Symptom:
    rule: Rule
    detail: str
    method: str | None = None
    cause: str | None = None  # of a crash, where that tells one bug from another
    logs: Mapping[str, bytes] = field(default_factory=dict)
    outcomes: Mapping[str, str] = field(default_factory=dict)  # expected, for sightings that only the run showed

    @property
    def kind(self) -> tuple[Rule, str | None]:
        """Of a crash in compiled code, the detail names only the signal."""
        return self.rule, self.cause or (self.detail if self.rule is Rule.CRASH else None)

    @property
    def rests_on_time(self) -> bool:
        return self.rule is Rule.POLL_DISTANCE or self.cause == HANG

    def is_like(self, other: Symptom | None) -> bool:
        return other is not None and self.kind == other.kind


class Compiled(NamedTuple):
    folder: Path
    programs: dict[str, Expected]  # by class name


class Launch(NamedTuple):
    transcript: Transcript
    symptoms: dict[str, Symptom]
    death: Symptom | None  # of the JVM
    suspect: str | None  # the program that it was busy with then


def warm_up_runs(flags: Sequence[str], steps: int) -> int:
    """Enough for C2 to compile the entry, or under -Xcomp to recompile it. Long loops get there on their back edges."""
    given = {name_of(flag): flag.partition("=")[2] for flag in flags}
    if "Xint" in given:
        return 20

    scale = float(text) if re.fullmatch(r"\d*\.?\d+", text := given.get("CompileThresholdScaling", "")) else 1
    runs = int(_DEFAULT_WARM_UP * min(scale, 4))
    return 20 + min(runs, max(runs // 4, runs * 5000 // steps))


class Workbench:
    def __init__(self, jdk: Jdk, scratch: Path) -> None:
        self.jdk, self.folder = jdk, Path(mkdtemp(dir=scratch))
        self.javac = Javac(jdk, self.folder)

    def flags(self, setup: Setup) -> tuple[str, ...]:
        """All that a run needs, as a jtreg header has them."""
        return (*UNLOCK, *self.jdk.collectors[setup.collector], *with_harness(setup.flags))

    def subject(self, name: str, expected: Expected, setup: Setup, also: Mapping[str, str] | None = None) -> list[str]:
        runs = warm_up_runs(setup.flags, expected.steps)
        return lower(expected.program, name, expected.outcomes | dict(also or {}), runs, self.javac.has_refers_to)

    @contextmanager
    def compiled(self, programs: Sequence[Expected], setup: Setup) -> Iterator[Compiled]:
        named = {f"Program{number}": expected for number, expected in enumerate(programs)}
        lines = [f"import {name};" for name in IMPORTS]
        for name, expected in named.items():
            lines += self.subject(name, expected, setup)
        with self._classes_of("Programs", "\n".join(lines)) as folder:
            yield Compiled(folder, named)

    @contextmanager
    def _classes_of(self, name: str, source: str) -> Iterator[Path]:
        folder = self.javac.compile({name: source})
        try:
            yield folder
        finally:
            shutil.rmtree(folder)

    def _jvm(self, folder: Path, setup: Setup, arguments: Sequence[str], patience: float) -> Jvm:
        for name in _LOGS:
            (folder / f"{name}.log").unlink(missing_ok=True)
        logs = [f"{flag}={name}.log" for name, flag in _LOGS.items()]
        command = self.jdk.command([*self.flags(setup)[len(UNLOCK) :], *logs, *arguments])
        return Jvm(command, folder, patience * self.jdk.slowness)

    def launch(
        self, compiled: Compiled, names: Sequence[str], setup: Setup, task: Task, group: int, patience: float = PATIENCE
    ) -> Launch:
        transcript = Transcript({name: java_name(compiled.programs[name].program.entry) for name in names})
        if task in (Task.SCREEN, Task.PROBE):
            setup = setup._replace(flags=overridden(_SAFEPOINT_WATCH, setup.flags))
        arguments = ["-XX:+PrintCompilation", "-cp", f"../{SUPPORT}:.", "Batch", task, setup.collector]
        death = suspect = None
        with self._jvm(
            compiled.folder, setup, [*arguments, str(setup.collections), str(group), *names], patience
        ) as jvm:
            try:
                for line in jvm.lines():
                    transcript.read(line)
                    if transcript.has_ended or (task is Task.SCREEN and transcript.has_timed_out):
                        break
                else:
                    death, suspect = self._death(compiled.folder, jvm, transcript)
            except Stalled:
                death = None if transcript.late else _hang(jvm)
        symptoms = {name: Symptom(Rule.WRONG_RESULT, detail) for name, detail in transcript.wrong.items()}
        symptoms |= dict(_misjudged_sightings(transcript, compiled.programs))
        if transcript.loops_poll:
            symptoms |= {name: Symptom(Rule.POLL_DISTANCE, detail) for name, detail in transcript.deaf.items()}
            if not transcript.has_ended:
                waited = "too long" if task is Task.SCREEN else f"over {jvm.patience:.0f} s, and the JVM was ended"
                late = Symptom(Rule.POLL_DISTANCE, f"a safepoint request waited for a loop for {waited}")
                symptoms |= dict.fromkeys(transcript.late, late)
        return Launch(transcript, symptoms, death, suspect or transcript.running)

    def _death(self, folder: Path, jvm: Jvm, transcript: Transcript) -> tuple[Symptom, str | None]:
        if crash := _crash(folder, jvm.status()):
            return crash
        if not transcript.has_started:
            raise FlagsRefused(jvm.last_words())
        if transcript.error and "OutOfMemoryError" not in transcript.error:
            # Nothing in the harness should throw. If it does under -Xint too, the fault is taken for ours.
            return Symptom(
                Rule.CRASH, f"the harness met {transcript.error}", cause=transcript.error.split(":")[0]
            ), None
        raise JdkError(f"a JVM ended early, with status {jvm.status()}: {transcript.error or jvm.last_words()}")

    def run_standalone(self, name: str, source: str, setups: Sequence[Setup]) -> Iterator[Symptom | None]:
        """The file as it is, with none of the harness's classes but its own."""
        with self._classes_of(name, source) as folder:
            for setup in setups:
                with self._jvm(folder, setup, ["-cp", ".", name], 2 * PATIENCE) as jvm:
                    try:
                        thrown = [line for line in jvm.lines() if line.startswith("Exception in thread")]
                        crash = _crash(folder, jvm.status())
                        symptom = crash[0] if crash else _thrown(thrown[0] if thrown else jvm.last_words())
                        yield symptom if jvm.status() else None
                    except Stalled:
                        yield _hang(jvm)

    def close(self) -> None:
        self.javac.close()
        shutil.rmtree(self.folder)


def _hang(jvm: Jvm) -> Symptom:
    return Symptom(Rule.CRASH, f"the JVM made no progress for {jvm.patience:.0f} s, and was ended", cause=HANG)


def _thrown(line: str) -> Symptom:
    rule = Rule.WRONG_RESULT if "WrongResult: " in line else Rule.POLL_DISTANCE if "safepoint request" in line else None
    thrown = line.removeprefix('Exception in thread "main" ')
    if rule:
        return Symptom(rule, thrown.partition(": ")[2])
    return Symptom(Rule.CRASH, f"the harness met {thrown}", cause=thrown.split(":")[0])


def _crash(folder: Path, status: int) -> tuple[Symptom, str | None] | None:
    logs = {name: path.read_bytes() for name in _LOGS if (path := folder / f"{name}.log").exists()}
    if "hs_err" in logs:
        log = logs["hs_err"].decode(errors="replace")
        if is_out_of_memory(log):
            raise JdkError("a JVM ran out of native memory")
        crash = read_crash(log)
        return Symptom(Rule.CRASH, crash.summary, crash.method, crash.cause, logs), crash.program
    if -status in (signal.SIGSEGV, signal.SIGILL, signal.SIGBUS, signal.SIGFPE, signal.SIGABRT):
        detail = f"{signal.Signals(-status).name} killed the JVM before it wrote a log"
        return Symptom(Rule.CRASH, detail, cause=detail), None
    return None


def _misjudged_sightings(transcript: Transcript, programs: Mapping[str, Expected]) -> Iterator[tuple[str, Symptom]]:
    for name, key, outcome in transcript.unforeseen:
        if (expected := programs[name].follow(key)) not in (None, outcome):
            what = "no timing of the collector explains them" if expected == IMPOSSIBLE else "the outcome is wrong"
            detail = f"its loads of referents saw {key.partition(':')[2][:40]}, and {what}"
            yield name, Symptom(Rule.WRONG_RESULT, detail, outcomes={key: str(expected)})
