"""The code of JDK 28, as data/mainline/save.py saved it: its protocols, monitor table and value classes."""

import re
from dataclasses import replace
from functools import cache
from random import Random

import pytest
import z3
from oopsieve.fuzz.audit.mutation.blind import BlindMutator
from oopsieve.fuzz.audit.mutation.c2 import Sites
from oopsieve.fuzz.judging.proving import Extras, proof_of
from oopsieve.hotspot.nmethods.conversion import to_nmethod
from oopsieve.hotspot.nmethods.saved import SavedNMethods
from oopsieve.oracles.proof.prover import is_proved
from support import DATA, all_proved, find, instructions, oopsieve, patched, prove_nmethod, rules_with

COLLECTORS = ["g1", "zgc", "shenandoah"]


@cache
def saved(name):
    file = SavedNMethods(DATA / "mainline" / f"{name}.nmethods")
    return file.jvm, {record.name.rpartition("::")[2]: record for record in file}


def nmethod_of(name, method):
    jvm, records = saved(name)
    return to_nmethod(records[method], jvm)


def with_bytes(nmethod, instruction, old, new):
    code = nmethod.code[instruction.pc - nmethod.base : instruction.end - nmethod.base]
    assert code.count(bytes.fromhex(old)) == 1
    return patched(nmethod, instruction, code.replace(bytes.fromhex(old), bytes.fromhex(new)))


@pytest.mark.parametrize("collector", COLLECTORS)
@pytest.mark.parametrize("program", ["barriers", "locks", "values"])
def test_stock_code_is_proved(program, collector):
    result = oopsieve("prove", DATA / "mainline" / f"{program}-{collector}.nmethods", "--require", "proved")
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("collector", "kinds"),
    [
        ("g1", {"store barrier", "card-marking barrier"}),
        ("zgc", {"load barrier", "store barrier"}),
        ("shenandoah", {"load barrier", "store barrier", "card-marking barrier"}),
    ],
)
def test_each_needed_barrier_is_refuted_once_it_is_removed_or_inverted(collector, kinds):
    jvm, records = saved(f"barriers-{collector}")
    mutants = [mutant for record in records.values() for mutant in Sites(to_nmethod(record, jvm)).mutants()]
    assert {kind for kind, _, _ in mutants} >= kinds
    assert [mutant.describe(pc) for _, pc, mutant in mutants if not rules_with("refuted", mutant)] == []


def test_a_card_that_is_not_clean_needs_no_mark_but_one_that_is_not_dirty_may():
    nmethod = nmethod_of("barriers-g1", "store")
    test = next(
        each for each in instructions(nmethod) if each.text.startswith("cmp byte") and each.text.endswith("0xff")
    )
    assert all_proved(nmethod)
    assert rules_with("refuted", with_bytes(nmethod, test, "ff", "00")) == {"missed-store-barrier"}


def test_a_patched_test_counts_by_its_relocation_and_not_by_its_bytes():
    nmethod = nmethod_of("barriers-shenandoah", "loadThrough")
    pc, branch = min(nmethod.patched_branches.items())
    site = next(each for each in instructions(nmethod) if each.pc == pc)
    jump = b"\xe9" + (branch.target - site.end).to_bytes(4, "little")
    assert all_proved(patched(nmethod, site, jump))
    on_another_bit = {**nmethod.patched_branches, pc: branch._replace(mask=4)}
    assert rules_with("refuted", replace(nmethod, patched_branches=on_another_bit)) == {"bad-oop-used"}


def test_a_patched_test_means_nothing_before_the_entry_barrier():
    nmethod = nmethod_of("barriers-shenandoah", "loadThrough")
    result = prove_nmethod(patched(nmethod, find(nmethod, "jne", nmethod.entry_guard)))["entry-barrier"]
    assert (result.verdict, result.pc) == ("refuted", min(nmethod.patched_branches))


def test_a_length_may_be_read_with_no_barrier_but_an_element_may_not():
    length, element = (nmethod_of("locks-shenandoah", name) for name in ("length", "element"))
    assert (length.patched_branches, all_proved(length)) == ({}, True)
    assert rules_with("refuted", replace(element, patched_branches={})) == {"bad-oop-used"}


@pytest.mark.parametrize("collector", ["zgc", "shenandoah"])
def test_the_load_barrier_must_heal_the_slot_that_was_loaded(collector):
    nmethod = nmethod_of(f"barriers-{collector}", "load")
    address = find(nmethod, "lea rsi")
    offset = address.operands[1].displacement
    wrong = with_bytes(nmethod, address, f"{offset:02x}", f"{offset + 8:02x}")
    assert rules_with("refuted", wrong) == {"bad-oop-used"}


def test_an_oop_in_a_flat_field_needs_both_of_its_barriers():
    nmethod = nmethod_of("values-g1", "storeFlat")
    marking = find(nmethod, "jne", find(nmethod, "cmp byte ptr [r15").pc)
    for needed in (marking, find(nmethod, "mov byte ptr")):
        assert rules_with("refuted", patched(nmethod, needed)) == {"missed-store-barrier"}


def test_an_oop_from_a_flat_field_is_followed_once_it_is_unpacked():
    nmethod = nmethod_of("values-g1", "loadElement")
    assert "bad-oop-at-safepoint" in rules_with("refuted", patched(nmethod, find(nmethod, "shl rax, 3")))


def test_the_fields_of_a_value_object_are_arguments_and_results():
    takes, returns = nmethod_of("values-g1", "takes"), nmethod_of("values-g1", "returns")
    assert takes.signature.parameters == ("Values$Pair", "boolean", "Values$Node", "Values$Node", "int")
    assert returns.signature.result_fields == ("Values$Node", "Values$Node")
    assert rules_with("refuted", patched(returns, find(returns, "mov r9, "))) == {"clobbered-register"}


@pytest.mark.parametrize(("collector", "test"), [("zgc", "test qword ptr [r15"), ("shenandoah", "test byte ptr [r15")])
def test_the_entry_that_unpacks_a_value_object_is_proved_too(collector, test):
    nmethod = nmethod_of(f"values-{collector}", "callsOn")
    branch = find(nmethod, "je", find(nmethod, test).pc)
    assert branch.pc < nmethod.entry
    always = b"\x90\xe9" + nmethod.code[branch.pc - nmethod.base + 2 : branch.end - nmethod.base]
    assert "bad-oop-used" in rules_with("refuted", patched(nmethod, branch, always))


def test_an_instruction_of_apx_is_named_and_refutes_nothing():
    jvm, records = saved("barriers-g1")
    record, nmethod = records["store"], nmethod_of("barriers-g1", "store")
    broken = patched(nmethod, find(nmethod, "mov byte ptr"))
    with_apx = patched(broken, find(broken, "vzeroupper"), bytes.fromhex("d51150"))
    assert rules_with("refuted", broken)
    results = prove_nmethod(to_nmethod(replace(record, code=with_apx.code), jvm)).values()
    assert {(result.verdict, "APX" in result.reason) for result in results} == {("unknown", True)}


def test_a_failure_of_the_prover_on_one_nmethod_does_not_end_the_run(monkeypatch):
    from oopsieve.model.nmethod import flow

    successors = flow.Flow.successors

    def fails_on_one(self, pc):
        return 1 / 0 if self.nmethod.name.endswith("::load") and self.nmethod.code else successors(self, pc)

    monkeypatch.setattr(flow.Flow, "successors", fails_on_one)
    result = oopsieve("prove", DATA / "mainline" / "barriers-g1.nmethods", "--jobs", "1")
    assert (result.exit_code, result.stdout.count(": 7 proved") > 5) == (3, True)
    assert "unknown in 1: the prover failed on it with ZeroDivisionError" in result.stdout


def test_a_post_loop_is_bounded_by_the_strips_before_it():
    """Its counter comes down from the last strip. Only the outer loop's test shows that it has not wrapped."""
    file = SavedNMethods(DATA / "post-loop-after-strips.nmethods")
    nmethod = to_nmethod(next(iter(file)), file.jvm)
    starts_too_high = with_bytes(nmethod, find(nmethod, "add ecx, -4"), "83c1fc", "c1e110")
    verdicts = [prove_nmethod(each)["poll-distance"].verdict for each in (nmethod, starts_too_high)]
    assert (verdicts[0], verdicts[1] == "proved") == ("proved", False)


def test_a_card_mark_must_land_in_the_table_even_if_nothing_needs_it():
    nmethod = nmethod_of("barriers-g1", "store")
    store = next(each for each in instructions(nmethod) if re.match(r"mov dword ptr \[r(?!sp)", each.text))
    base = next(each for each in instructions(nmethod) if re.match(r"add r\w+, qword ptr \[r15", each.text))
    without_store = patched(nmethod, store)
    assert all_proved(without_store)
    assert rules_with("refuted", patched(without_store, base)) == {"missed-store-barrier"}


def test_no_blind_mutant_is_a_traceback_and_most_are_not_proved():
    jvm, records = saved("barriers-zgc")
    mutators = [BlindMutator(to_nmethod(record, jvm), Random(1)) for record in records.values()]
    mutants = [mutator.mutant() for mutator in mutators for _ in range(12)]
    assert len({mutant.kind for mutant in mutants}) >= 8
    assert sum(is_proved(mutant.nmethod) for mutant in mutants) < len(mutants) / 3


def test_every_obligation_and_simplification_is_written_out_for_another_solver():
    text = proof_of(nmethod_of("barriers-zgc", "store"), Extras(smt=True)).smt
    queries = text.split("(reset)")[:-1]
    purposes = [query.split("; ")[1].partition("\n")[0] for query in queries]
    assert "a step of simplifying a term" in purposes
    assert any("is dereferenced" in purpose for purpose in purposes)  # That goal is true by its form.
    for query in queries:
        solver = z3.SimpleSolver()
        solver.from_string(query.partition("(set-info")[2].partition(")")[2])
        assert f":status {solver.check()})" in query


def test_a_queue_s_index_may_go_to_no_other_field_even_if_nothing_needs_logging():
    nmethod = nmethod_of("barriers-g1", "store")
    store = next(each for each in instructions(nmethod) if re.match(r"mov dword ptr \[r(?!sp)", each.text))
    index = find(nmethod, f"mov qword ptr [r15 + {nmethod.thread.gc['satb_index']:#x}]")
    elsewhere = with_bytes(patched(nmethod, store), index, f"{nmethod.thread.gc['satb_index']:02x}", "08")
    assert rules_with("refuted", elsewhere) == {"missed-store-barrier"}
