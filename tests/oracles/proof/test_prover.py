"""Correct code is proved, and each small change to its bytes or tables is refuted for the right rule."""

import re
from dataclasses import replace

import pytest
from oopsieve.fuzz.judging.proving import Extras, proof_of
from oopsieve.model.compiler.assembler import at, encode, encode_immediate
from oopsieve.model.isa.x86.registers import R15, RBX, RDX, RSI, RSP
from oopsieve.model.nmethod import OopMap
from oopsieve.model.nmethod.capabilities import C2
from oopsieve.oracles.proof.protocols.zgc_single import ZgcSingleAxioms
from oopsieve.oracles.proof.prover import prove_nmethod
from oopsieve.oracles.proof.search import invariants
from oopsieve.oracles.proof.smt import solver, terms
from support import (
    CORPUS,
    SHENANDOAH,
    ZGC,
    ZGC_GEN,
    all_proved,
    build,
    bytes_of,
    find,
    instructions,
    inverted,
    oopsieve,
    patched,
    rules_with,
    with_nodes,
)

CHASE = "while (n > 0) { p = p.next; n = n / 2; } return p.value;"


def compiled(body, gc=ZGC, options="late-barriers save-live-registers prune-deopt-state", result="int"):
    (nmethod,), _ = build(with_nodes(body, gc, options, result))
    assert all_proved(nmethod)
    return nmethod


def test_rules_that_do_not_apply_are_left_out():
    zgc, shenandoah = (set(prove_nmethod(compiled(CHASE, gc))) for gc in (ZGC, SHENANDOAH))
    assert (zgc - shenandoah, shenandoah - zgc) == ({"bad-oop-on-stack"}, {"missed-store-barrier"})


@pytest.mark.parametrize("change", [patched, inverted])
@pytest.mark.parametrize(
    ("body", "result", "rule"),
    [
        ("return p.next.value;", "int", "bad-oop-used"),
        ("return p.next;", "Node", "bad-oop-used"),
        ("q.other = p.next;", "int", "bad-oop-used"),
        ("if (p.next == q) return 1;", "int", "bad-oop-used"),
        ("cas(p.next, q, p);", "int", "bad-oop-used"),
        ("q = xchg(p.next, q); return q;", "Node", "bad-oop-used"),
        (CHASE, "int", "bad-oop-at-safepoint"),
    ],
)
def test_a_load_barrier_that_does_not_branch_right(body, result, rule, change):
    nmethod = compiled(body, result=result)
    branch = find(nmethod, "jne", after=find(nmethod, "test qword ptr [r15 + 0x20]").pc)
    assert rule in rules_with("refuted", change(nmethod, branch))


def test_a_barrier_on_a_value_that_is_only_tested_for_null_is_not_needed():
    nmethod = compiled("if (p.next == null) return 1;")
    assert all_proved(patched(nmethod, find(nmethod, "jne")))


@pytest.mark.parametrize(("register", "offset"), [(RBX, 0x28), (RDX, 0x20)])
def test_a_barrier_that_tests_the_wrong_thing(register, offset):
    nmethod = compiled("return p.next.value;")
    test = find(nmethod, "test qword ptr [r15 + 0x20], rbx")
    wrong = patched(nmethod, test, encode("test", register, at(R15, offset)))
    assert "bad-oop-used" in rules_with("refuted", wrong)


def test_an_elision_needs_the_slow_path_to_heal_the_same_slot():
    nmethod = compiled("n = p.next.value; return n + p.next.value;", options="late-barriers elide-barriers")
    lea = find(nmethod, "lea rsi, [rsi + 0x10]")
    assert "bad-oop-used" in rules_with("refuted", patched(nmethod, lea, bytes_of(nmethod, lea)[:-1] + b"\x18"))


@pytest.mark.parametrize(("mask", "sound"), [(1, True), (3, True), (0x0F, True), (4, False), (0x0C, False), (2, False)])
def test_the_stable_test_is_judged_by_meaning(mask, sound):
    nmethod = compiled("p.value = n;", SHENANDOAH, "has-forwarded-test")
    test = find(nmethod, "test byte ptr [r15 + 0x20], 1")
    changed = patched(nmethod, test, encode_immediate("testb", at(R15, 0x20), mask, False))
    assert all_proved(changed) if sound else rules_with("refuted", changed) == {"bad-oop-used"}


@pytest.mark.parametrize("step", range(6))
def test_each_step_of_an_inline_enqueue_is_needed(step):
    nmethod = compiled("p.next = q;", SHENANDOAH, "has-forwarded-test")
    code = instructions(nmethod)
    first = next(at for at, instruction in enumerate(code) if "[r15 + 0x28]" in instruction.text) + 1
    assert rules_with("refuted", patched(nmethod, code[first + step])) & {"missed-store-barrier", "clobbered-register"}


@pytest.mark.parametrize("body", ["return p.value;", "p.next = q;", "if (p == q) return 1;"])
def test_each_brooks_load_is_needed(body):
    nmethod = compiled(body, SHENANDOAH, "has-forwarded-test")
    loads = [i for i in instructions(nmethod) if i.mnemonic == "mov" and i.text.endswith("- 8]")]
    assert loads
    for load in loads:
        copy = encode("mov", load.operands[0].number, load.operands[1].base)
        assert "bad-oop-used" in rules_with("refuted", patched(nmethod, load, copy))


def test_an_oop_map_entry_that_is_dropped_or_invented():
    nmethod = compiled("poll; return p.value + n;")
    (pc,) = nmethod.polls
    n = nmethod.scopes[pc].located()[-1][1]

    def with_map(*oops):
        return replace(nmethod, oop_maps={**nmethod.oop_maps, pc: OopMap(oops)}, scopes={})

    assert "stale-oop" in rules_with("refuted", with_map())
    assert rules_with("refuted", with_map(*nmethod.oop_maps[pc].oops, n)) == {"bad-oop-at-safepoint"}


@pytest.mark.parametrize("change", [inverted, patched])
def test_the_entry_guard_must_lead_to_its_stub(change):
    nmethod = compiled("return a.value;")
    target = find(nmethod, "je" if change is inverted else "call")
    assert rules_with("refuted", change(nmethod, target)) == {"entry-barrier"}


def test_a_loop_without_its_poll():
    nmethod = compiled("while (p != null) { p = p.next; if (p.value == 2) break; }")
    (pc,) = nmethod.polls
    unpolled = replace(patched(nmethod, find(nmethod, "test dword", pc - 1)), polls={})
    assert rules_with("refuted", unpolled) == {"poll-distance"}


@pytest.mark.parametrize(("budget", "verdict"), [(50, "proved"), (49, "refuted")])
def test_the_bound_on_a_strip_is_exact(budget, verdict):
    nmethod = compiled("for (int i = 0; i < n; i += 3) {}", options="strip-mining LoopStripMiningIter=50")
    assert prove_nmethod(replace(nmethod, poll_budget=budget))["poll-distance"].verdict == verdict


def test_a_loop_without_its_limit_check_is_not_proved():
    nmethod = compiled("for (int i = 0; i < n; i += 7) {}", options="strip-mining")
    assert "poll-distance" not in rules_with("proved", patched(nmethod, find(nmethod, "jg ")))


def test_only_the_cas_retry_loop_is_exempt():
    result = prove_nmethod(compiled("cas(p.next, q, p);", SHENANDOAH))["poll-distance"]
    assert len(result.exempt) == 1


def test_an_unknown_instruction_proves_nothing():
    nmethod = compiled(CHASE)
    results = prove_nmethod(patched(nmethod, find(nmethod, "cmp r"), b"\x0f\xa2"))
    assert {(r.verdict, r.reason) for r in results.values()} == {
        ("unknown", "no meaning for this form of 'cpuid' in the table")
    }


def test_without_field_types_the_verdict_is_checked():
    assert "bad-oop-used" in rules_with("checked", replace(compiled(CHASE), klasses={}))


def test_a_lying_proposer_gets_no_proof(monkeypatch):
    nmethod = compiled("return p.next.value;")
    broken = inverted(nmethod, find(nmethod, "jne"))
    monkeypatch.setattr(invariants._Merge, "_everywhere", lambda *_: True)
    assert rules_with("proved", broken) == set()


def test_the_solver_limit_gives_unknown(monkeypatch):
    nmethod = compiled("for (int i = 0; i < n; i += 3) {}", options="strip-mining")
    monkeypatch.setattr(solver, "RESOURCE_LIMIT", 1)
    monkeypatch.setattr(solver, "_ask", solver._ask.__wrapped__)
    assert prove_nmethod(nmethod)["poll-distance"].verdict == "unknown"


@pytest.mark.parametrize("name", ["sub", "xor"])
def test_arithmetic_does_not_hide_a_comparison_of_oops(name):
    nmethod = compiled("if (p.next == q) return 1;")
    compare = find(nmethod, "cmp rbx")
    unbarriered = patched(nmethod, find(nmethod, "jne"))
    hidden = patched(unbarriered, compare, encode(name, RBX, compare.operands[1].number))
    assert "bad-oop-used" not in rules_with("proved", hidden)


def test_a_bad_oop_compared_with_an_untyped_value():
    nmethod = replace(compiled("if (p.next == q) return 1;"), signature=None)
    assert rules_with("refuted", nmethod) == set()
    assert rules_with("refuted", inverted(nmethod, find(nmethod, "jne"))) == {"bad-oop-used"}


def test_a_loop_that_repeats_a_successful_cas_is_not_exempt():
    nmethod = compiled("cas(p.next, q, p);", SHENANDOAH)
    succeeded = find(nmethod, "je", after=find(nmethod, "lock cmpxchg").pc)
    assert "poll-distance" not in rules_with("proved", patched(nmethod, succeeded))


def test_callers_count_on_the_return_poll():
    nmethod = compiled("return n;")
    assert rules_with("unknown", patched(nmethod, find(nmethod, "ja "))) == {"poll-distance"}


def test_a_register_kept_just_below_rsp_survives():
    nmethod = compiled("return p.value;")
    bang = find(nmethod, "mov dword ptr [rsp - 0x14000]")
    round_trip = encode("store", RSI, at(RSP, -16)) + encode("mov", RSI, at(RSP, -16))
    padded = patched(nmethod, bang._replace(end=bang.pc + 16), round_trip + b"\x55\x48\x83\xec\x10")
    assert all_proved(padded)
    lost = round_trip.replace(b"\xf0", b"\xe8", 1) + b"\x55\x48\x83\xec\x10"
    assert "clobbered-register" in rules_with("refuted", patched(nmethod, bang._replace(end=bang.pc + 16), lost))


def test_in_a_dump_a_loop_that_may_be_an_intrinsic_is_not_refuted():
    def verdict(body):
        nmethod = compiled(body)
        (pc,) = nmethod.polls
        unpolled = replace(patched(nmethod, find(nmethod, "test dword", pc - 1)), polls={}, capabilities=C2)
        return prove_nmethod(replace(unpolled, poll_budget=1000))["poll-distance"].verdict

    assert verdict("for (int i = 0; i < n; i++) {}") == "refuted"
    assert verdict("long words = n; while (words > 0) { words -= 8; }") == "unknown"
    assert verdict("n = (int) (n * 0.5); for (int i = 0; i < n; i++) {}") == "unknown"


def test_assumptions_that_cannot_hold_prove_nothing(monkeypatch):
    nmethod = compiled("return p.next.value;")
    monkeypatch.setattr(ZgcSingleAxioms, "implied", lambda *_: terms.TRUE)
    assert {result.reason for result in prove_nmethod(nmethod).values()} == {"its assumptions cannot hold"}


def test_a_refutation_is_a_story_whose_schedule_fails_in_the_emulator():
    output = oopsieve("prove", CORPUS / "spill-before-heal.case").stdout
    story = output[output.index("FINDING bad-oop-at-safepoint") :]
    steps = r"an oop is loaded +\[\w+ = p.next\].*it is spilled to \[rsp.*is in an oop map.*The emulator sees bad-oop"
    assert re.search(steps, story, re.DOTALL)


def test_an_elided_barrier_names_the_access_that_justifies_it():
    nmethod = compiled("n = p.next.value; return n + p.next.value;", options="late-barriers elide-barriers")
    first, second = proof_of(nmethod, Extras(barriers=True)).barriers
    assert (first.status, second.status) == ("kept", f"elided, justified by the load at +{first.offset:#x}")
    broken = proof_of(patched(nmethod, find(nmethod, "jne")), Extras(barriers=True)).barriers
    assert {barrier.status for barrier in broken} == {"elided, in a method that is not proved"}


def test_generational_zgc_needs_its_barrier_even_for_a_null_test():
    nmethod = compiled("if (p.next == null) return 1;", ZGC_GEN)
    assert rules_with("refuted", patched(nmethod, find(nmethod, "ja"))) == {"bad-oop-used"}


def test_a_loop_beside_an_intrinsic_is_exempt_only_if_positions_tell_them_apart():
    nmethod = compiled("for (int i = 0; i < n; i++) {}")
    (pc,) = nmethod.polls
    unpolled = replace(
        patched(nmethod, find(nmethod, "test dword", pc - 1)), polls={}, capabilities=C2, poll_budget=1000
    )
    beside = patched(unpolled, find(unpolled, "mov dword ptr [rsp - 0x14000]"), b"\xb8\xc1\x03\0\0")  # of the hash code
    twins = unpolled, beside, replace(beside, has_all_positions=True)
    assert [prove_nmethod(each)["poll-distance"].verdict for each in twins] == ["refuted", "unknown", "proved"]


@pytest.mark.parametrize(
    ("body", "text", "change"), [("p = new Node();", "jae", inverted), ("", "mov qword ptr [r15 + 0x358]", patched)]
)
def test_code_that_misleads_the_runtime_is_not_proved(body, text, change):
    nmethod = compiled(f"{body} return p;", result="Node")
    assert rules_with("proved", change(nmethod, find(nmethod, text))) == set()
