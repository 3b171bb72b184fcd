"""Runs one case on a JDK, in fresh JVMs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ...hotspot.jdk import Jdk
from ...model.ir import program as ir
from .batch import Batch
from .case import JvmCase, Setup
from .expected import Expected
from .workbench import PATIENCE, Symptom, Task, Workbench


def obstacle(jdk: Jdk, setup: Setup) -> str | None:
    """Why the JDK cannot run it."""
    if setup.collector not in jdk.collectors:
        return f"it has no {setup.collector}"
    return next((f"it has no flag {flag}" for flag in setup.flags if not jdk.has(flag)), None)


def attempts(
    bench: Workbench, case: JvmCase, quick: bool = False, counts: Counter[str] | None = None, patience: float = PATIENCE
) -> Iterator[Symptom | None]:
    """As many as are asked for. `quick` judges a probe by a time limit, and does not wait for the end of its loop."""
    has_late_inputs = any(input_.kind is ir.InputKind.LATE for input_ in case.program.inputs)
    tasks = [Task.TEST] if not case.has_probe or case.setup.collections or has_late_inputs else []
    tasks += [Task.SCREEN if quick else Task.PROBE] if case.has_probe else []
    counts = Counter() if counts is None else counts
    with bench.compiled([Expected(case.program)], case.setup) as compiled:
        while True:
            symptom = None
            for task in tasks:
                batch = Batch(bench, compiled, case.setup, task, patience=patience)
                symptom = symptom or next((found for _, found in batch.failures()), None)
                counts.update(batch.counts, attempts_as_c2=len(batch.as_c2), polls_off=not batch.loops_poll)
            yield symptom


def recurs(bench: Workbench, case: JvmCase, symptom: Symptom, patience: float = PATIENCE) -> bool:
    tries = attempts(bench, case, quick=True, patience=patience)
    return any(symptom.is_like(next(tries)) for _ in range(case.attempts))
