"""Sets the prover against the emulator, on mutants of our compiler's code. The two share no table of meanings."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from ....model.nmethod import NMethod
from ....oracles.proof.core.verdict import Result
from ....oracles.proof.prover import prove_nmethod
from ...audit.mutation.edits import Mutator
from ...cases.case import standard_schedules
from ...findings.failure import Failure
from ...generator.builds import generate_options
from ...generator.choices import Choices
from ...generator.programs import generate_program
from ...judging.harness import Harness

_STATEMENTS, _SCHEDULES = 10, 4


class Judged(NamedTuple):
    kind: str
    mutant: NMethod
    failure: Failure | None  # if the emulator saw the mutant break a rule
    result: Result | None  # the prover's, if that rule is one of its own


def judge_mutants(collector: str, seed: int, count: int) -> Iterator[Judged]:
    """Judges that many mutants of one random program."""
    random, choices = Random(f"{collector} {seed}"), Choices.seeded(f"{collector} {seed}")
    harness = Harness(generate_program(choices, _STATEMENTS), collector)
    *others, victim = harness.compile(generate_options(choices)).nmethods
    mutator = Mutator(victim, random)
    for _ in range(count):
        kind, mutant = mutator.mutant()
        schedules = random.sample(standard_schedules(collector), _SCHEDULES)
        failed = harness.run((*others, mutant), schedules, sample=range(2))
        failure = failed[1] if failed and failed[1].method == mutant.name else None
        result = (
            prove_nmethod(mutant, [failure.rule]).get(failure.rule) if failure and failure.rule.is_provable else None
        )
        yield Judged(kind, mutant, failure, result)
