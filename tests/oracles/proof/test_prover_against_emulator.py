"""The prover and the emulator share no table of meanings. Neither may contradict the other."""

from collections import Counter

import pytest
from oopsieve.fuzz.cases.registry import COLLECTORS
from oopsieve.fuzz.subjects.model.mutants import judge_mutants


@pytest.mark.parametrize("gc", COLLECTORS)
def test_no_mutant_is_proved_for_a_rule_that_it_breaks(gc):
    judged = [each for seed in range(6) for each in judge_mutants(gc, seed, 20)]
    verdicts = Counter(each.result.verdict for each in judged if each.result)
    kinds = {each.kind for each in judged}
    assert kinds >= {"condition", "dropped instruction", "mask", "oop map", "register"}
    assert "shift" in kinds or gc not in (
        "g1",
        "shenandoah-lrb",
    )  # their barriers shift; others need a program that does
    assert verdicts["proved"] == verdicts["checked"] == 0
    assert verdicts["refuted"] >= max(8, 0.7 * verdicts.total())
