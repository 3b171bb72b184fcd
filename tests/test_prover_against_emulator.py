"""The prover and the emulator share no table of meanings. Neither may contradict the other."""

from collections import Counter

import pytest
from oopsieve.fuzz.mutation.model import judge_mutants
from oopsieve.fuzz.registry import COLLECTORS


@pytest.mark.parametrize("gc", COLLECTORS)
def test_no_mutant_is_proved_for_a_rule_that_it_breaks(gc):
    judged = [each for seed in range(6) for each in judge_mutants(gc, seed, 20)]
    verdicts = Counter(each.result.verdict for each in judged if each.result)
    assert len({each.kind for each in judged}) == 6
    assert verdicts["proved"] == verdicts["checked"] == 0
    assert verdicts["refuted"] >= max(8, 0.7 * verdicts.total())
