"""What slow paths, stubs and new objects owe. Each test breaks C2's code in one way, and the intact code is proved."""

import re
import subprocess
from dataclasses import replace
from functools import reduce

import pytest
from oopsieve.fuzz.audit.dumps import load_dump
from oopsieve.fuzz.audit.mutation.edits import without_entry
from oopsieve.hotspot.nmethods.conversion import to_nmethod
from oopsieve.hotspot.protocols.routines import routine_named
from oopsieve.hotspot.recording.recorder import Recorder
from oopsieve.model.nmethod import NARROW_OOP, OBJECT
from oopsieve.oracles.proof.prover import is_proved
from support import DATA, all_proved, find, instructions, inverted, oopsieve, patched, prove_nmethod, rules_with

HOT = ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Stubs::*"]


@pytest.fixture(scope="module")
def compiled(classes, tmp_path_factory):
    recordings = {}

    def nmethod_of(home, flags, method, is_right=True):
        if (home, flags) not in recordings:
            with Recorder(tmp_path_factory.mktemp("stubs"), ["Stubs::*"]) as recorder:
                command = [home / "bin" / "java", *recorder.flags, *HOT, *flags.split(), "-cp", classes, "Stubs"]
                subprocess.run(command, capture_output=True, check=True)
            (recordings[home, flags],) = recorder.recordings
        recording = recordings[home, flags]
        *_, record = (each for each in recording if each.name == f"Stubs::{method}")
        nmethod = to_nmethod(record, recording.jvm)
        assert all_proved(nmethod) == is_right
        return nmethod

    return nmethod_of


def code_of(nmethod, instruction):
    return nmethod.code[instruction.pc - nmethod.base : instruction.end - nmethod.base]


def calling(nmethod, old, new):
    """Returns the nmethod, with each routine whose name has `old` in it replaced by what `new` makes of it."""
    targets = {at: new(target) if old in target.name else target for at, target in nmethod.call_targets.items()}
    assert targets != nmethod.call_targets
    return replace(nmethod, call_targets=targets)


def restores(nmethod):
    call = next(
        each for each in instructions(nmethod) if each.text == "mov rdi, r10" or each.text.startswith("lea rsi")
    )
    later = (each for each in instructions(nmethod) if each.pc > call.pc and each.mnemonic == "mov")
    return [each for each in later if each.text.startswith(("mov rcx, qword ptr [rsp", "mov rdx, qword ptr [rsp"))]


def test_a_stub_may_not_swap_two_numbers(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseZGC", "liveLongs")
    one, other = restores(nmethod)
    first, second = code_of(nmethod, one), code_of(nmethod, other)
    crossed = patched(patched(nmethod, one, first[:-1] + second[-1:]), other, second[:-1] + first[-1:])
    assert rules_with("refuted", crossed) == {"clobbered-register"}


@pytest.mark.parametrize("which", [0, 1])
def test_a_stub_may_not_restore_half_of_a_long(compiled, jdk25, which):
    nmethod = compiled(jdk25, "-XX:+UseZGC", "liveLongs")
    restore = restores(nmethod)[which]
    without_rex = b"\x90" + code_of(nmethod, restore)[1:]
    assert rules_with("refuted", patched(nmethod, restore, without_rex)) == {"clobbered-register"}


def test_both_of_g1_s_slow_paths_need_the_thread(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "store")
    passing = [each for each in instructions(nmethod) if each.text == "mov rsi, r15"]
    assert [rules_with("refuted", patched(nmethod, each)) for each in passing] == [{"missed-store-barrier"}] * 2


def test_only_a_referent_may_get_the_store_barrier_that_keeps_nothing_alive(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseZGC", "store")
    weakened = calling(nmethod, "without_healing", lambda target: target._replace(name=f"no_keepalive_{target.name}"))
    assert rules_with("refuted", weakened) == {"missed-store-barrier"}


@pytest.mark.parametrize(
    ("method", "right", "wrong"),
    [
        ("copy", "arraycopy", "unsafe_arraycopy"),
        ("copy", "arraycopy", "jint_fill"),
        ("copyInts", "jint", "jlong_arraycopy"),
        ("checkedCopy", "checkcast_arraycopy", "checkcast_arraycopy_uninit"),
    ],
)
def test_a_copy_stub_must_fit_what_it_copies(compiled, jdk25, method, right, wrong):
    nmethod = calling(compiled(jdk25, "-XX:+UseG1GC", method), right, lambda _: routine_named(wrong))
    assert "missed-store-barrier" in rules_with("refuted", nmethod)


def test_a_new_object_s_slots_are_written_before_it_is_returned(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "made")
    clearings = (each for each in instructions(nmethod) if ZERO_STORE.fullmatch(each.text))
    assert not is_proved(reduce(patched, clearings, nmethod))


def test_a_new_object_needs_its_card_marked_unless_the_runtime_sees_to_that(compiled, jdk25):
    marking = compiled(jdk25, "-XX:+UseG1GC -XX:-ReduceInitialCardMarks", "made")
    eliding = compiled(jdk25, "-XX:+UseG1GC", "made")
    flag = {"reduces_initial_card_marks": marking.gc_constants["reduces_initial_card_marks"]}
    assert rules_with("refuted", replace(eliding, gc_constants=eliding.gc_constants | flag)) == {"missed-store-barrier"}


def test_a_cas_is_retried_with_the_value_that_it_first_expected(compiled, jdk17):
    nmethod = compiled(jdk17, "-XX:+UseZGC", "swap")
    reload = find(nmethod, "mov rax, ", find(nmethod, "lock cmpxchg").pc)
    assert rules_with("refuted", patched(nmethod, reload)) == {"bad-oop-used"}


def test_a_narrow_oop_may_be_extended_on_its_way_into_a_flat_field():
    assert oopsieve("prove", DATA / "extends-a-narrow-oop.nmethods", "--require", "proved").exit_code == 0


# AVX-512 clears under a mask, if the CPU has it. The second has a loop for the tail.
CLEARING = ["-XX:+UseG1GC", "-XX:+UseG1GC -XX:UseAVX=2 -XX:-UseFastStosb -XX:+UseCompactObjectHeaders"]
ZERO_STORE = re.compile(r"rep stos.*|v?mov\w* \w+ ptr \[r(?!sp|15).*\]( \{k\d\})?, ([xyz]mm\d+|rax|r12)")


@pytest.mark.parametrize("flags", CLEARING)
@pytest.mark.parametrize("method", ["array", "longArray", "shortArray"])
def test_a_new_array_of_oops_is_cleared_to_its_end(compiled, jdk25, flags, method):
    nmethod = compiled(jdk25, flags, method)
    first = next(each for each in instructions(nmethod) if ZERO_STORE.fullmatch(each.text))
    assert not is_proved(patched(nmethod, first))


def test_the_count_of_a_clearing_must_come_from_the_length(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "array")
    without_header = find(nmethod, "add rcx, -2")
    one_less = code_of(nmethod, without_header)[:-1] + b"\xfd"
    assert not is_proved(patched(nmethod, without_header, one_less))


@pytest.mark.parametrize("flags", CLEARING)
@pytest.mark.parametrize("method", ["grown", "find", "digits", "oneOrTwo", "partlySet"])
def test_copies_short_arrays_and_string_intrinsics_are_proved(compiled, jdk25, flags, method):
    assert compiled(jdk25, flags, method).oop_maps


@pytest.mark.parametrize("method", ["put", "order", "kind"])
def test_array_stores_string_order_and_secondary_supers_are_proved_under_shenandoah(compiled, jdk25, method):
    assert compiled(jdk25, "-XX:+UseShenandoahGC", method).code


def test_index_of_must_give_back_the_stack_that_it_took(compiled, jdk17):
    nmethod = compiled(jdk17, "-XX:+UseZGC", "find")
    assert not is_proved(patched(nmethod, find(nmethod, "pop rsp"), b"\x59"))


def with_local(nmethod, types, **changes):
    """Changes the first local of one of those types that a trap's state has."""
    for pc, scope in nmethod.scopes.items():
        for index, local in enumerate(scope.variables):
            if local.type in types:
                variables = [*scope.variables[:index], local._replace(**changes), *scope.variables[index + 1 :]]
                changed = scope._replace(variables=variables, values=[each.location for each in variables])
                return pc, local, replace(nmethod, scopes={**nmethod.scopes, pc: changed})
    raise AssertionError(f"no state has any of {types}")


@pytest.mark.parametrize(
    ("types", "wrong"), [((NARROW_OOP,), OBJECT), ((OBJECT, NARROW_OOP), "long"), (("long",), OBJECT)]
)
def test_deoptimization_must_take_each_value_for_what_it_is(compiled, jdk25, types, wrong):
    _, _, mutant = with_local(compiled(jdk25, "-XX:+UseG1GC", "trapping"), types, type=wrong)
    assert not is_proved(mutant)


def test_an_oop_that_only_a_trap_needs_must_be_in_its_map(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "trapping")
    pc, local, _ = with_local(nmethod, (OBJECT, NARROW_OOP))
    assert rules_with("refuted", without_entry(nmethod, pc, local.location)) == {"stale-oop"}


def test_a_number_that_only_a_trap_needs_may_not_be_destroyed(compiled, jdk25):
    _, _, in_rax = with_local(compiled(jdk25, "-XX:+UseG1GC", "trapping"), ("long",), location=0)
    assert rules_with("refuted", in_rax) == {"clobbered-register"}


@pytest.mark.parametrize("argument", ["mov rdx, r15", "lea rsi, [rsp", "lea rdx, [rsp"])
def test_the_slow_paths_of_a_lock_need_all_their_arguments(compiled, jdk25, argument):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "lock")
    assert "clobbered-register" in rules_with("refuted", patched(nmethod, find(nmethod, argument)))


def test_a_word_that_unsafe_loads_may_be_left_out_of_a_map_only_if_it_is_a_number(compiled, jdk17):
    assert compiled(jdk17, "-XX:+UseG1GC", "intAtOffset").oop_maps
    nmethod = compiled(jdk17, "-XX:+UseG1GC", "atOffset")
    pc, oop_map = min(item for item in nmethod.oop_maps.items() if item[1].oops or item[1].narrow)
    mutant = replace(without_entry(nmethod, pc, (oop_map.oops + oop_map.narrow)[0]), scopes={})
    assert "stale-oop" in rules_with("refuted", mutant)


def test_an_oop_that_unsafe_loads_needs_its_barrier(compiled, jdk17):
    nmethod = compiled(jdk17, "-XX:+UseZGC", "atOffset")
    test = find(nmethod, "test qword ptr [r15")
    assert "bad-oop-at-safepoint" in rules_with(
        "refuted", patched(patched(nmethod, test), find(nmethod, "jne", test.pc))
    )


@pytest.mark.parametrize("flags", ["-XX:+UseG1GC", "-XX:+UseZGC"])
def test_a_constant_oop_needs_its_relocation(compiled, jdk25, flags):
    assert "stale-oop" in rules_with("refuted", replace(compiled(jdk25, flags, "constant"), oop_immediates={}))


def test_clear_marks_its_referent_under_zgc_and_not_under_g1(compiled, jdk25):
    """This is JDK-8394685."""
    assert compiled(jdk25, "-XX:+UseG1GC", "drop").oop_maps
    assert rules_with("refuted", compiled(jdk25, "-XX:+UseZGC", "drop", is_right=False)) == {"referent-kept-alive"}


@pytest.mark.parametrize("flags", ["-XX:+UseG1GC", "-XX:+UseZGC"])
def test_refers_to_may_not_have_the_barrier_of_get(compiled, jdk25, flags):
    renamed = replace(compiled(jdk25, flags, "get"), name="java.lang.ref.Reference::refersTo")
    assert rules_with("refuted", renamed) == {"referent-kept-alive"}


def test_a_loop_over_digits_must_end_when_none_are_left(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "digits")
    back = find(nmethod, "j", next(each.pc for each in instructions(nmethod) if each.text.endswith("0x66666667")))
    assert prove_nmethod(inverted(nmethod, back))["poll-distance"].verdict != "proved"


def test_null_may_not_be_logged(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "store")
    stub = find(nmethod, "jne", find(nmethod, "cmp byte ptr [r15").pc).target
    assert rules_with("unknown", patched(nmethod, find(nmethod, "je", stub))) == {"missed-store-barrier"}


WRONG_CODE = {
    "all-no-entry-barrier-z25": "entry-barrier",
    "all-region-shift-g1": "missed-store-barrier",
    "g1-no-thread": "missed-store-barrier",
    "half-long": "clobbered-register",
    "heal-wrong-field": "bad-oop-used",
    "not-zeroed": "bad-oop-at-safepoint",
    "shen-no-return-poll": "stale-oop",
    "swap-longs": "clobbered-register",
    "unsafe-copy-g1": "missed-store-barrier",
    "z17-cas-retry": "bad-oop-used",
}


@pytest.mark.parametrize("name", WRONG_CODE)
def test_saved_code_with_one_edit_is_refuted_and_its_twin_is_not(name):
    (bad,), (good,) = (load_dump(DATA / "wrong-code" / f"{name}.{twin}.nmethods") for twin in ("bad", "good"))
    assert rules_with("refuted", bad) == {WRONG_CODE[name]}
    assert {result.verdict for result in prove_nmethod(good).values()} == {"checked"}


def test_a_stub_may_not_save_a_register_in_the_caller_s_frame(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseZGC", "liveLongs")
    stub = find(nmethod, "ja").target
    save = find(nmethod, "mov qword ptr [rsp + ", stub)
    too_high = patched(nmethod, save, code_of(nmethod, save)[:-1] + b"\x78")
    assert prove_nmethod(too_high)["clobbered-register"].violation.what == "the caller's frame is overwritten"


def test_a_new_object_needs_its_klass(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "array")
    klass = next(each for each in instructions(nmethod) if re.match(r"mov dword ptr \[r\w+ \+ 8\], 0x", each.text))
    assert not is_proved(patched(nmethod, klass))


def test_a_clearing_must_start_at_the_first_element(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "array")
    assert not is_proved(patched(nmethod, find(nmethod, "add rdi, 0x10"), bytes.fromhex("4801f7")))  # add rdi, rsi


def test_the_loop_for_long_arrays_is_run_however_late_it_takes_over(compiled, jdk25):
    nmethod = compiled(jdk25, f"{CLEARING[1]} -XX:+UnlockDiagnosticVMOptions -XX:InitArrayShortSize=512", "array")
    assert not is_proved(patched(nmethod, find(nmethod, "vmovdqu ymmword ptr [rdi + 0x20]")))
    assert not is_proved(patched(nmethod, find(nmethod, "vpxor ymm0"), bytes.fromhex("660fefc0")))  # pxor xmm0, xmm0


def test_an_oop_that_unsafe_loads_must_be_decoded(compiled, jdk17):
    nmethod = compiled(jdk17, "-XX:+UseG1GC -Xmx6g", "atOffset")
    decoding = next(each for each in instructions(nmethod) if re.fullmatch(r"shl r\w+, 3", each.text))
    assert not is_proved(patched(nmethod, decoding))


def test_a_word_that_is_left_out_of_a_map_may_not_be_compared_with_another(compiled, jdk17):
    nmethod = compiled(jdk17, "-XX:+UseG1GC", "isUnchanged")
    pc = min(nmethod.oop_maps)
    (location, *_) = nmethod.oop_maps[pc].narrow or nmethod.oop_maps[pc].oops
    assert not is_proved(replace(without_entry(nmethod, pc, location), scopes={}))


def test_only_a_short_string_may_be_copied_to_the_stack(compiled, jdk17):
    nmethod = compiled(jdk17, "-XX:+UseZGC", "find")
    guard = find(nmethod, "jae", find(nmethod, "mov rcx, rsp").pc)
    assert not is_proved(inverted(nmethod, guard))
