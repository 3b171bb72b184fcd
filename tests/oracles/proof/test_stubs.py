"""What slow paths, stubs and new objects owe. Each test breaks C2's code in one way, and the intact code is proved."""

import re
import subprocess
from dataclasses import replace

import pytest
from oopsieve.hotspot.nmethods.conversion import to_nmethod
from oopsieve.hotspot.protocols.routines import routine_named
from oopsieve.hotspot.recording.recorder import Recorder
from support import DATA, all_proved, find, instructions, oopsieve, patched, rules_with

HOT = ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Stubs::*"]


@pytest.fixture(scope="module")
def compiled(classes, tmp_path_factory):
    recordings = {}

    def nmethod_of(home, flags, method):
        if (home, flags) not in recordings:
            with Recorder(tmp_path_factory.mktemp("stubs"), ["Stubs::*"]) as recorder:
                command = [home / "bin" / "java", *recorder.flags, *HOT, *flags.split(), "-cp", classes, "Stubs"]
                subprocess.run(command, capture_output=True, check=True)
            (recordings[home, flags],) = recorder.recordings
        recording = recordings[home, flags]
        *_, record = (each for each in recording if each.name == f"Stubs::{method}")
        nmethod = to_nmethod(record, recording.jvm)
        assert all_proved(nmethod)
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
        ("checkedCopy", "checkcast_arraycopy", "checkcast_arraycopy_uninit"),
    ],
)
def test_a_copy_stub_must_fit_what_it_copies(compiled, jdk25, method, right, wrong):
    nmethod = calling(compiled(jdk25, "-XX:+UseG1GC", method), right, lambda _: routine_named(wrong))
    assert "missed-store-barrier" in rules_with("refuted", nmethod)


def test_a_new_object_s_slots_are_written_before_it_is_returned(compiled, jdk25):
    nmethod = compiled(jdk25, "-XX:+UseG1GC", "made")
    clearing = next(
        each for each in instructions(nmethod) if re.fullmatch(r"v?mov\w* \w+ ptr .*, (xmm0|r12)", each.text)
    )
    assert rules_with("refuted", patched(nmethod, clearing)) == {"bad-oop-at-safepoint"}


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
