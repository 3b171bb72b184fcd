"""A workbench compiles programs with one JDK's javac, runs them in one JVM, and says how that went."""

from __future__ import annotations

import math
import re
import shutil
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from ....hotspot.harness.javac import OPTIONS, SUPPORT, Javac
from ....hotspot.harness.schedule import OLDEST_HELD
from ....hotspot.harness.transcript import Transcript
from ....hotspot.jvm.flags import UNLOCK, for_schedules, is_c1_alone, name_of, overridden, with_harness
from ....hotspot.jvm.jdk import Jdk
from ....hotspot.jvm.process import MARKER, JdkError, Jvm, Stalled
from ....hotspot.lowering.names import imports_of, java_name
from ....hotspot.lowering.program_class import lower
from ....hotspot.recording.recorder import Recorder
from ....hotspot.recording.recording import Recording
from ....hotspot.records.record import Compiler
from ...campaign.budget import OutOfTime
from ...cases.jvm_case import Setup
from ...findings.failure import Failure
from . import failures
from .expected import Expected
from .failures import LOGS

PATIENCE = 30.0  # seconds without a sign of progress; a program's turn takes a hundredth of one
_UNCAUGHT = 'Exception in thread "main" '
_SAFEPOINT_WATCH = ("-XX:+PrintFlagsFinal", "-XX:+SafepointTimeout")
_SAFEPOINT_DELAY = 400  # milliseconds
_NO_APX = "-XX:-UseAPX"
_DEFAULT_WARM_UP = 11_000
_HOLD_SHARE = 0.4  # of our patience, for one step of a schedule; the gate opens by itself after twice that
_RECORDING_PAUSE = 0.012  # seconds
_WAITING, _STUCK = f"{MARKER}waiting ", f"{MARKER}stuck "

# It is called with "compiled" (after a group's warm-up), "recompiled" or "ended", and the id of the waiting JVM.
Visitor = Callable[[str, int], None]


class Task(StrEnum):
    """What java/Batch.java does with its programs."""

    TEST = "test"
    FIRST_FAILURE = "first-failure"
    SCREEN = "screen"  # many probes at once, against a time limit: quick, and good only for suspicion
    PROBE = "probe"  # one probe, judged by the order of events


class FlagsRefused(JdkError):
    """The JVM does not start with them."""


class Compiled(NamedTuple):
    folder: Path
    programs: dict[str, Expected]  # by class name


class Launch(NamedTuple):
    transcript: Transcript
    failures: dict[str, Failure]  # by program
    death: Failure | None  # of the JVM
    suspect: str | None  # the program that it was busy with then
    recordings: Sequence[Recording]  # valid while the classes are


def warm_up_runs(flags: Sequence[str], steps: int) -> int:
    """Returns enough runs for C2 to compile the entry, or to recompile it under -Xcomp. Long loops need fewer."""
    given = {name_of(flag): flag.partition("=")[2] for flag in flags}
    if "Xint" in given:
        return 20
    scale = float(text) if re.fullmatch(r"\d*\.?\d+", text := given.get("CompileThresholdScaling", "")) else 1
    runs = int(_DEFAULT_WARM_UP * min(scale, 4))
    return 20 + min(runs, max(runs // 4, runs * 5000 // steps))


class Workbench:
    def __init__(self, jdk: Jdk, scratch: Path) -> None:
        self.jdk, self.folder = jdk, Path(mkdtemp(dir=scratch))
        self.javac, self.release = Javac(jdk, self.folder), jdk.version[0]
        self.deadline = math.inf  # on the monotonic clock

    @contextmanager
    def until(self, deadline: float) -> Iterator[None]:
        """Meanwhile, a run that would end after the deadline raises OutOfTime, and has no result."""
        self.deadline = deadline
        try:
            yield
        finally:
            self.deadline = math.inf

    def flags(self, setup: Setup) -> tuple[str, ...]:
        """Returns all the flags that a run needs, as a jtreg header has them."""
        scheduling = for_schedules(setup.collector) if setup.is_scheduled else ()
        return (*UNLOCK, *self.jdk.collectors[setup.collector], *with_harness((*scheduling, *setup.flags)))

    def feasible(self, setup: Setup) -> Setup:
        return setup.free_running() if self.jdk.version[0] < OLDEST_HELD else setup

    def provable_flags(self, given: Sequence[str]) -> tuple[str, ...]:
        """The prover cannot decode APX, which a JVM uses wherever the CPU has it, unless the user has chosen."""
        return (_NO_APX,) if self.jdk.has(_NO_APX) and name_of(_NO_APX) not in map(name_of, given) else ()

    def java_source(
        self, name: str, expected: Expected, setup: Setup, also: Mapping[str, str] | None = None
    ) -> list[str]:
        runs = warm_up_runs(setup.flags, expected.steps)
        return lower(expected.program, name, expected.outcomes | dict(also or {}), runs, self.release)

    @contextmanager
    def compiled(self, programs: Sequence[Expected], setup: Setup) -> Iterator[Compiled]:
        named = {f"Program{number}": expected for number, expected in enumerate(programs)}
        source = "\n".join(line for name, expected in named.items() for line in self.java_source(name, expected, setup))
        imports = "".join(f"import {name};\n" for name in imports_of(source))
        with self.classes_of("Programs", imports + source) as folder:
            yield Compiled(folder, named)

    @contextmanager
    def classes_of(self, name: str, source: str) -> Iterator[Path]:
        folder = self.javac.compile({name: source})
        try:
            yield folder
        finally:
            shutil.rmtree(folder)

    @contextmanager
    def _jvm(self, folder: Path, flags: Sequence[str], arguments: Sequence[str], patience: float) -> Iterator[Jvm]:
        for name in LOGS:
            (folder / f"{name}.log").unlink(missing_ok=True)
        logs = [f"{flag}={name}.log" for name, flag in LOGS.items()]
        command = self.jdk.command([*(flag for flag in flags if flag not in UNLOCK), *logs, f"@{OPTIONS}", *arguments])
        with Jvm(command, folder, max(0, min(patience * self.jdk.slowness, self.deadline - time.monotonic()))) as jvm:
            yield jvm
        if time.monotonic() >= self.deadline:
            raise OutOfTime

    def launch(
        self,
        compiled: Compiled,
        names: Sequence[str],
        setup: Setup,
        task: Task,
        group: int,
        patience: float = PATIENCE,
        recorded: Container[str] = (),
        visitor: Visitor | None = None,
        recompiled: Sequence[str] = (),
        only_warm_up: bool = False,
    ) -> Launch:
        """`recompiled` names the programs that get the setup's recompilations, if not all do.

        With `only_warm_up`, nothing is recorded after the first group's warm-up.
        """
        transcript = Transcript({name: java_name(compiled.programs[name].program.entry) for name in names})
        if task in (Task.SCREEN, Task.PROBE):
            watch = (*_SAFEPOINT_WATCH, f"-XX:SafepointTimeoutDelay={_SAFEPOINT_DELAY * self.jdk.pace}")
            setup = Setup(setup.collector, overridden(watch, setup.flags), setup.collections)
        if setup != self.feasible(setup):
            setup, transcript.unheld = self.feasible(setup), f"that takes JDK {OLDEST_HELD} or later"
        patterns = [f"{name}$UnderTest::*" for name in names if name in recorded and self.jdk.is_provable]
        compilers = frozenset([Compiler.C1 if is_c1_alone(setup.flags) else Compiler.C2])
        recorder = Recorder(Path(mkdtemp(dir=compiled.folder)), patterns, compilers=compilers) if patterns else None
        recording = (*recorder.flags, *self.provable_flags(setup.flags)) if recorder else ()
        arguments = [*recording, "-XX:+PrintCompilation", "-cp", f"../{SUPPORT}:."]
        # A collection may free an nmethod that the recorder has not read yet.
        if recorder and not visitor:
            recorder.pause, visitor = _RECORDING_PAUSE, partial(_catch_up, recorder, only_warm_up)
        arguments += ["-Dwaits=true"] if visitor else []
        arguments += [f"-Dpace={self.jdk.pace}"] if self.jdk.pace > 1 else []
        arguments += _schedule_properties(setup, recompiled, patience * self.jdk.slowness)
        arguments += ["Batch", task, setup.collector, str(setup.collections), str(group), *names]
        with self._jvm(compiled.folder, self.flags(setup), arguments, patience) as jvm, recorder or nullcontext():
            death = _watch(jvm, compiled.folder, transcript, task is Task.SCREEN, visitor)
        failed = dict(failures.of_programs(transcript, compiled.programs))
        suspect = (death.program or transcript.running) if death else None
        return Launch(transcript, failed, death, suspect, recorder.recordings if recorder else ())

    def run_standalone(self, name: str, source: str, setups: Sequence[Setup]) -> Iterator[Failure | None]:
        """Runs the file as it is under each setup, with none of the harness's classes but its own."""
        return self.run_test(name, source, list(map(self.flags, setups)), failures.thrown)

    def run_test(
        self, name: str, source: str, flag_sets: Sequence[Sequence[str]], failure_of: Callable[[str], Failure]
    ) -> Iterator[Failure | None]:
        """`failure_of` is given the exception that ended the test, or else the JVM's last words."""
        with self.classes_of(name, source) as folder:
            for flags in flag_sets:
                with self._jvm(folder, flags, ["-cp", ".", name], 2 * PATIENCE) as jvm:
                    try:
                        failure = _ending_of_test(jvm, folder, failure_of)
                    except Stalled:
                        failure = failures.hang(jvm)
                yield failure

    def close(self) -> None:
        self.javac.close()
        shutil.rmtree(self.folder)


def _catch_up(recorder: Recorder, only_warm_up: bool, moment: str, pid: int) -> None:
    if not recorder.has_enough:
        recorder.catch_up()
    recorder.has_enough = only_warm_up


def _ending_of_test(jvm: Jvm, folder: Path, failure_of: Callable[[str], Failure]) -> Failure | None:
    """A test whose hold is stuck exits 0, as the JDK is not to blame. But it has not passed either."""
    told = [line for line in jvm.lines() if line.startswith((_UNCAUGHT, _STUCK))]
    if death := failures.death(folder, jvm.status()):
        return death
    if told and told[0].startswith(_STUCK):
        return failures.stuck(told[0].removeprefix(_STUCK))
    return failure_of(told[0].removeprefix(_UNCAUGHT) if told else jvm.last_words()) if jvm.status() else None


def _schedule_properties(setup: Setup, recompiled: Sequence[str], patience: float) -> list[str]:
    properties = {
        "schedule": "/".join(map(str, setup.schedule)),
        "recompilations": "/".join(map(" ".join, setup.recompilations)),
        "recompiled": "/".join(recompiled),
        "hold.limit": int(1000 * patience * _HOLD_SHARE),
    }
    return [f"-D{name}={value}" for name, value in properties.items()] if setup.is_scheduled else []


def _watch(
    jvm: Jvm, folder: Path, transcript: Transcript, stops_at_timeout: bool, visitor: Visitor | None
) -> Failure | None:
    """Reads a batch to its end. Says how the JVM died, if it did."""
    try:
        for line in jvm.lines():
            transcript.read(line)
            if visitor and line.startswith(_WAITING):
                visitor(line.removeprefix(_WAITING), jvm.pid)
                jvm.send("")
            if transcript.stuck and not transcript.is_dying:
                return failures.stuck(transcript.stuck)
            if (transcript.has_ended or (stops_at_timeout and transcript.has_timed_out)) and not transcript.is_dying:
                return None
        status = jvm.status()
    except Stalled:
        if transcript.is_holding and not transcript.is_dying:
            transcript.stuck = "the JVM stood still within a round of the schedule"
            return failures.stuck(transcript.stuck)
        return failures.death(folder, 0) or (None if transcript.late else failures.hang(jvm))
    if death := failures.death(folder, status):
        return death
    if not (transcript.has_started or transcript.is_dying):
        raise FlagsRefused(jvm.last_words())
    if transcript.error:
        return failures.thrown(transcript.error)
    return failures.environmental(
        "the JVM crashed as it ended" if transcript.is_dying else f"the JVM left early, with status {status}"
    )
