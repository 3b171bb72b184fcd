"""Real C2 code: a recorded dump of data/Chase.java, and a fresh one where there is a JDK 17."""

import html
import json
import re
import subprocess
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oopsieve.fuzz.audit.dumps import load_dump
from oopsieve.fuzz.audit.mutation.edits import flipped
from oopsieve.hotspot.dumps.calibration import calibrate
from oopsieve.hotspot.dumps.conversion import to_record
from oopsieve.hotspot.dumps.reader import read_printed
from oopsieve.hotspot.nmethods.conversion import to_nmethod
from oopsieve.model.nmethod import Signature
from oopsieve.model.text_error import TextError
from oopsieve.oracles.proof.prover import prove_nmethod
from support import DATA, all_proved, find, instructions, inverted, oopsieve, patched, rules_with

RECORDED = DATA / "chase-jdk17-zgc.txt"
FLAGS = "-XX:+UseZGC -XX:-TieredCompilation -Xbatch -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Chase::*"


@pytest.fixture(params=["recorded", "fresh"])
def dump(request, tmp_path):
    if request.param == "recorded":
        return RECORDED
    tools = request.getfixturevalue("jdk17") / "bin"
    subprocess.run([tools / "javac", "-d", tmp_path, DATA / "Chase.java"], check=True)
    prints = [f"-XX:CompileCommand=print,Chase::{name}" for name in ("sum", "hop", "label")]
    with (tmp_path / "dump.txt").open("w") as out:
        subprocess.run([tools / "java", *FLAGS.split(), *prints, "-cp", tmp_path, "Chase"], stdout=out, check=True)
    return tmp_path / "dump.txt"


def barrier_branches(nmethod):
    code = instructions(nmethod)
    return [code[at + 1] for at, i in enumerate(code) if i.text.startswith("test qword ptr [r15")]


def verdicts(path):
    result = oopsieve("prove", path, "--json", "--require", "checked")
    return result.exit_code, json.loads(result.stdout)["proofs"]


def test_nothing_is_refuted(dump):
    status, proofs = verdicts(dump)
    assert status == 0
    assert all(row["refuted"] == row["unknown"] == 0 and sum(row.values()) >= 3 for row in proofs.values())
    assert all(row["proved"] == 0 for row in proofs.values())  # its facts are only voted on


@pytest.mark.parametrize("change", [patched, inverted])
def test_each_broken_barrier_is_refuted(dump, change):
    mutants = [change(nmethod, branch) for nmethod in load_dump(dump) for branch in barrier_branches(nmethod)]
    assert len(mutants) >= 10
    for mutant in mutants:
        assert rules_with("refuted", mutant) & {"bad-oop-used", "bad-oop-at-safepoint", "bad-oop-on-stack"}


def test_a_barrier_broken_in_the_text_is_refuted(tmp_path):
    text, count = re.subn(r"(855f[ |]+200f[ |]+)85", r"\g<1>84", RECORDED.read_text(), count=1)
    (path := tmp_path / "dump.txt").write_text(text)
    assert count == 1
    assert verdicts(path)[0] == 1


def test_checked_is_not_proved():
    assert oopsieve("prove", RECORDED, "--require", "proved").exit_code == 3


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeffSee the log below.\n" + text.replace("\n", "\r\n"),
        lambda text: text.replace("  ", "\t").replace("\n", "\n\n"),
        html.escape,
        lambda text: re.sub(r" ZBarrierSetRuntime::[^}]*", "", text),
    ],
    ids=["pasted", "tabs", "LogFile", "stripped libjvm"],
)
def test_other_forms_of_a_dump(tmp_path, resave):
    (path := tmp_path / "dump.log").write_bytes(resave(RECORDED.read_text()).encode())
    assert verdicts(path) == verdicts(RECORDED)


@pytest.mark.parametrize(
    ("damage", "status", "message"),
    [
        (lambda text: text[: text.index("[/MachCode]") - 400], 2, "cut short"),
        (lambda text: re.sub(r"(?m)^ +0x\w+: \w{4} .*\n", "", text, count=1), 2, "has a gap"),
        (lambda text: "Hello\n", 2, "no C2 machine code"),
        (lambda text: text.replace("85", "3b"), 3, "name one with --gc"),
    ],
    ids=["truncated", "line lost", "no code", "no barriers"],
)
def test_a_dump_that_cannot_be_read(tmp_path, damage, status, message):
    text = RECORDED.read_text()
    if status == 3:
        text = re.sub(r"(?<=: )[0-9a-f| ]+$", lambda line: damage(line[0]), text, flags=re.MULTILINE)
    (path := tmp_path / "dump.txt").write_text(text if status == 3 else damage(text))
    result = oopsieve("prove", path)
    assert (result.exit_code, message in result.stderr) == (status, True)


def test_string_constants_stay_out_of_our_output(tmp_path):
    text, count = re.subn(r"\{oop\(.*", '{oop("hunter2")}', RECORDED.read_text())
    (path := tmp_path / "dump.txt").write_text(text)
    assert count
    for arguments in (["prove", "--require=checked"], ["prove", "--require=checked", "--json"], ["show"]):
        result = oopsieve(*arguments, path)
        assert result.exit_code == 0
        assert "hunter2" not in result.output


@pytest.mark.parametrize("name", ["hop-jdk17-zgc-hsdis.txt", "hop-jdk25-zgc-hsdis-intel.txt"])
def test_a_listing_of_hsdis_is_assembled_again(tmp_path, name):
    text, path = (DATA / name).read_text(), tmp_path / name
    status, proofs = verdicts(DATA / name)
    assert (status, proofs["entry-barrier"]["unknown"], proofs["bad-oop-used"]["checked"]) == (0, 0, 1)
    path.write_text(re.sub(r"(0x20\(%r15\)\s+0x\w+:\s+j)ne|(shr .*\s+0x\w+:\s+j)a", r"\1\2e ", text, count=1))
    assert verdicts(path)[0] == 1
    path.write_text(text.replace("push", "\nHello\npush", 1))
    assert "other output has cut into the code" in oopsieve("prove", path).stderr


def test_a_debug_build_prints_its_edge_tables():
    """The format is that of ExceptionHandlerTable::print and ImplicitExceptionTable::print."""
    text = RECORDED.read_text()
    text = text[: text.index("[/MachCode]")] + "[/MachCode]\n"
    (plain,) = read_printed(text.splitlines())
    tables = f"""
        ExceptionHandlerTable (size = 24 bytes)
        catch_pco = 40 (1 entries)
          bci -1 at scope depth 0 -> pco 96
        ImplicitExceptionTable (size = 1 entries, 12 bytes):
        {{
        < {plain.start + 50:#018x}, {plain.start + 80:#018x} > }}
    """
    (printed,) = read_printed((text + tables).splitlines())
    assert plain.edges is None
    assert printed.edges.handlers == {plain.start + 40: [plain.start + 96]}
    assert printed.edges.null_checks == {plain.start + 50: plain.start + 80}


@settings(max_examples=60)
@given(st.sampled_from(sorted(DATA.glob("*.txt"))), st.data())
def test_a_damaged_dump_is_read_or_refused(path, data):
    lines = path.read_text().split("\n")[:200]
    for _ in range(data.draw(st.integers(1, 3))):
        at = data.draw(st.integers(0, len(lines) - 1))
        words = re.split(r"(\W)", lines[at])
        junk = st.sampled_from(["", "0", "f" * 40, "-1", "]", "Oop", "\n", "0x0", data.draw(st.sampled_from(lines))])
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(junk)
        lines[at] = "".join(words)
    with suppress(TextError):
        for printed in read_printed("\n".join(lines).split("\n")):
            jvm = calibrate([printed], "zgc-single")
            nmethod = to_nmethod(to_record(printed, jvm), jvm)
            assert prove_nmethod(nmethod, {"stale-oop"}).keys() == {"stale-oop"}


def test_a_barrier_may_log_an_earlier_load_of_a_slot_that_was_loaded_again():
    """Shenandoah code of JDK 17.0.3, whose loop keeps two loads of one slot in turn."""
    (nmethod,) = load_dump(DATA / "logs-an-earlier-load.nmethods")
    barrier = find(nmethod, "jne", after=nmethod.base + 0x5C2)
    verdicts = [prove_nmethod(code, ["missed-store-barrier"]) for code in (nmethod, patched(nmethod, barrier))]
    assert [verdict["missed-store-barrier"].verdict == "refuted" for verdict in verdicts] == [False, True]


def test_a_masked_store_may_clear_a_new_array_of_references():
    """`new Object[n]`, as JDK 25.0.2 compiles it for a CPU with AVX-512."""
    (saved,) = load_dump(DATA / "clears-under-a-mask.nmethods")
    nmethod = replace(saved, has_voted_facts=False)
    store = find(nmethod, "vmovdqu64 ymmword ptr [rdi] {k7}, ymm0")
    assert all_proved(nmethod)
    assert not all_proved(flipped(nmethod, store, 5, 0b001_000))  # it stores ymm1


def test_a_base_may_turn_out_to_be_an_oop_between_its_barrier_and_its_store(jdk25, classes, tmp_path):
    """With no hsdis, JDK 25 prints no signature. `next = this` colours the receiver only after its barrier."""
    flags = ["-XX:+UseZGC", "-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet"]
    flags += [f"-XX:CompileCommand={command},Ring::close" for command in ("print", "dontinline")]
    with (path := tmp_path / "dump.txt").open("w") as dump:
        subprocess.run([jdk25 / "bin" / "java", *flags, "-cp", classes, "Ring"], stdout=dump, check=True)
    (nmethod,) = load_dump(path)
    assert prove_nmethod(nmethod)["missed-store-barrier"].verdict == "checked"
    typed = replace(nmethod, signature=Signature(("Ring",), "void"))
    assert rules_with("refuted", typed) == set()
    assert rules_with("refuted", patched(typed, find(typed, "jne", find(typed, "test").pc))) == {"missed-store-barrier"}
