"""A case for a real JDK: a program, how the JVM is set up, and what is expected of which versions."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from ...hotspot.harness.schedule import Action, Schedule
from ...hotspot.jvm.jdk import Version
from ...model.ir import program as ir
from ...oracles.rules import Rule

COLLECTIONS = 6
JVM_RULES = (Rule.WRONG_RESULT, Rule.CRASH, Rule.POLL_DISTANCE)
PROVABLE_RULES = tuple(rule for rule in Rule if rule.is_provable)


class Setup(NamedTuple):
    collector: str
    flags: tuple[str, ...] = ()
    collections: int = COLLECTIONS  # that run alongside the compiled code; with 0, none is asked for at all
    proved: tuple[Rule, ...] = ()  # the rules to prove of what C2 compiles
    schedule: Schedule = ()  # it comes before those collections
    recompilations: tuple[tuple[str, ...], ...] = ()  # for each further compilation, the flags that change

    @property
    def is_scheduled(self) -> bool:
        return bool(self.schedule or self.recompilations)

    def free_running(self) -> Setup:
        """This stands in where the collector cannot be held."""
        collections = max(self.collections, COLLECTIONS) if self.schedule else self.collections
        return self._replace(collections=collections, schedule=(), recompilations=())

    def harder(self, times: int, for_crash: bool) -> Setup:
        """Gives a failure that came by luck, or in the company of other programs, a better chance to come alone.

        In a batch, the stores of later programs flush what a program left in ZGC's store barrier buffer.
        """
        schedule = self.schedule
        if for_crash and self.collector == "zgc-gen":
            schedule = tuple(
                each._replace(after=(Action.FLUSH, *each.after)) if each.before and len(each.after) < 2 else each
                for each in schedule
            )
        return self._replace(collections=times * self.collections, schedule=schedule)

    def of_compilation(self, number: int) -> Setup:
        """Keeps only that recompilation. The first compilation is number 0."""
        return self._replace(recompilations=self.recompilations[:number][-1:])


class Expectation(NamedTuple):
    """Each end may be cut short: 17 stands for all its updates. So the empty version leaves an end open."""

    outcome: Rule | Literal["clean"]
    first: Version = ()
    last: Version = ()

    def covers(self, version: Version) -> bool:
        return self.first <= version and version[: len(self.last)] <= self.last


@dataclass(frozen=True, slots=True)
class JvmCase:
    program: ir.Program
    setup: Setup
    attempts: int = 1  # JVMs to try, if the failure is flaky
    expectations: tuple[Expectation, ...] = ()

    @property
    def collector(self) -> str:
        return self.setup.collector

    @property
    def has_probe(self) -> bool:
        return any(input_.kind is ir.InputKind.PROBE for input_ in self.program.inputs)

    def for_model(self) -> None:
        """The model cannot run a case that was written for real JDKs."""
        return None

    def for_jdk(self) -> JvmCase:
        return self

    def without_expectations(self) -> JvmCase:
        return replace(self, expectations=())
