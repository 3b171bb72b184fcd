import json
import random
import re

import pytest
from oopsieve.fuzz.subjects.model.lemmas import PLANTABLE, judge_lemmas
from oopsieve.model.ir.arithmetic import wrap
from oopsieve.oracles.proof.lemmas import claims
from oopsieve.oracles.proof.smt import solver
from oopsieve.oracles.proof.smt import terms as t
from support import SHENANDOAH, build, case_of, find, inverted, oopsieve, patched, with_nodes

LOOP = "int main(int i, int limit) { do { i += 7; } while (i < limit); return i; } run main(0, 0);"


def counterexample(result):
    assert result.verdict == "refuted"
    return {name: int(value) for name, value in re.findall(r"([\w-]+) = (-?\d+)", result.reason)}


def test_the_lemmas_hold_and_the_control_does_not():
    *claims, control = judge_lemmas()
    assert [lemma.result.verdict for lemma in claims] == ["proved"] * 5
    state = counterexample(control.result)["gc-state"]
    assert state & 0x14 and not state & 1


@pytest.mark.parametrize(
    ("fault", "formula", "is_entered_in_order"),
    [
        ("strip-limit-signed", lambda i, limit, span, bits: i + min(wrap(limit - i, bits), span), True),
        ("strip-limit-wraps", lambda i, limit, span, bits: min(limit, wrap(i + span, bits)), True),
        ("strip-limit-unclamped", lambda i, limit, span, bits: i + min((limit - i) % (1 << bits), span), False),
        ("strip-limit-unused", lambda i, limit, span, bits: limit, True),
    ],
)
def test_a_wrong_strip_limit_is_refuted_with_inputs_that_show_it(fault, formula, is_entered_in_order):
    results = {name: result for name, result, _ in judge_lemmas(PLANTABLE[fault])}
    for type_, bits in (("int", 32), ("long", 64)):
        i, limit, span, end = counterexample(results[f"strip limit, {type_}, ascending"]).values()
        assert end == wrap(formula(i, limit, span, bits), bits) != i + max(0, min(limit - i, span))
        assert (i < limit) == is_entered_in_order
        i, limit, span, end = counterexample(results[f"strip limit, {type_}, descending"]).values()
        assert end != i - max(0, min(i - limit, span))
    assert results["HAS_FORWARDED test, legal gc-states"].verdict == "proved"


def test_the_wrong_bit_is_refuted_in_a_legal_state():
    (failed,) = [
        lemma for lemma in judge_lemmas(PLANTABLE["stable-test-wrong-bit"]) if lemma.result.verdict != lemma.expected
    ]
    assert counterexample(failed.result)["gc-state"] in (1, 3, 9)


def test_the_strip_limit_is_read_from_the_code():
    (nmethod,), _ = build(case_of(LOOP, options="strip-mining"))
    clamp = find(nmethod, "cmovl")
    assert claims.strip_limit(nmethod, 7, 7000).verdict == "proved"
    assert claims.strip_limit(patched(nmethod, clamp), 7, 7000).verdict == "refuted"
    assert claims.strip_limit(patched(nmethod, clamp, b"\x0f\xa2"), 7, 7000).verdict == "unknown"  # cpuid
    assert claims.strip_limit(nmethod, -7, 7000).verdict == "unknown"


def test_the_gc_state_test_is_read_from_the_code():
    def judged(nmethod):
        return claims.has_forwarded_test(nmethod, claims.LEGAL_GC_STATES)

    (nmethod,), _ = build(with_nodes("p.value = n;", SHENANDOAH, "has-forwarded-test"))
    first = find(nmethod, "test byte")
    assert judged(nmethod).verdict == "proved"
    for test in (first, find(nmethod, "test byte", first.pc)):
        assert judged(inverted(nmethod, find(nmethod, "jne", test.pc))).verdict == "refuted"
    # Testing for zero is safe, but takes the mid-path while marking.
    (older,), _ = build(with_nodes("p.value = n;", SHENANDOAH))
    assert counterexample(judged(older)) == {"gc-state": 2}


def test_a_solver_that_gives_up_proves_nothing(monkeypatch):
    monkeypatch.setattr(solver, "RESOURCE_LIMIT", 1)
    monkeypatch.setattr(solver, "_ask", solver._ask.__wrapped__)
    result = oopsieve("lemmas")
    assert result.exit_code == 3
    assert "proved" not in result.stdout


def test_the_command():
    assert oopsieve("lemmas").exit_code == 0
    assert oopsieve("lemmas", "--fault", "nonesuch").exit_code == 2
    planted = oopsieve("lemmas", "--fault", "strip-limit-wraps", "--json")
    assert planted.exit_code == 1
    assert [row["verdict"] for row in json.loads(planted.stdout)["lemmas"]][:5] == ["refuted"] * 4 + ["proved"]


@pytest.mark.parametrize("linear", [True, False])
def test_integers_rule_out_nothing_that_bit_vectors_allow(linear):
    rng, operations = random.Random(1), ["bvadd", "bvsub"] + ([] if linear else ["bvand", "bvand", "bvmul"])
    inputs = [t.variable(4), t.variable(4)]

    def number(depth):
        if not depth:
            return rng.choice(inputs) if rng.random() < 0.6 else t.constant(rng.randrange(16), 4)
        if rng.random() < 0.25:
            return t.choice(test(depth - 1), number(depth - 1), number(depth - 1))
        if not linear and rng.random() < 0.25:
            return t.low(t.binary("bvadd", *(t.extend(number(depth - 1), 6, sign=True) for _ in range(2))), 4)
        return t.binary(rng.choice(operations), number(depth - 1), number(rng.randrange(depth)))

    def test(depth):
        a, b = (t.extend(number(depth), 6, sign=rng.random() < 0.5) for _ in range(2))
        holds = rng.choice([t.equal(a, b), t.less(a, b, sign=True), t.less(a, b, sign=False)])
        return rng.choice([holds, t.negation(holds)])

    answers = set()
    for _ in range(60):
        conditions = [test(rng.randrange(3)) for _ in range(4)]
        answers.add((solver.contradict_as_integers(conditions), solver.find_model(conditions) is None))
    assert {(True, True), (False, False)} <= answers <= {(True, True), (False, False), (False, not linear)}
