from dataclasses import replace

import pytest
from oopsieve.fuzz.case_reader import parse_case
from oopsieve.fuzz.replay import replay
from oopsieve.model.faults import FAULTS
from oopsieve.oracles.rules import Rule
from support import CORPUS

CASES = {path.stem: parse_case(path.read_text()).case for path in sorted(CORPUS.glob("*.case"))}
FAILING = [name for name, case in CASES.items() if case.expect != "clean"]


@pytest.mark.parametrize("name", CASES)
def test_each_oracle_alone_meets_the_expectation(name):
    case = CASES[name]
    found = [(failure.oracle, failure.rule) for failure in replay(case)]
    if case.expect == "clean":
        assert found == []
    else:
        assert found[0] == ("emulator", case.expect)
        assert (("prover", case.expect) in found) == (case.expect not in ("wrong-result", "crash"))


@pytest.mark.parametrize("name", FAILING)
def test_the_twin_without_the_fault_is_clean(name):
    twin = replace(CASES[name], fault=None)
    assert replay(twin) == []
    assert replay(replace(twin, schedule=None)) == []


def test_every_fault_and_every_rule_has_a_case():
    assert {CASES[name].fault for name in FAILING} == set(FAULTS)
    assert {CASES[name].expect for name in FAILING} == set(Rule)
