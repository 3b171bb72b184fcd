"""The commands on real JDKs, and the way from a failure to a finding."""

import json
import re
import shlex
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from oopsieve.fuzz.campaign.records import Suspicion
from oopsieve.fuzz.cases.jvm_text import format_jvm_case
from oopsieve.fuzz.cases.reader import parse_case
from oopsieve.fuzz.findings.failure import Failure, Oracle
from oopsieve.fuzz.subjects.jdk import expected
from oopsieve.fuzz.subjects.jdk.attempts import attempts
from oopsieve.fuzz.subjects.jdk.baseline import slot_name
from oopsieve.fuzz.subjects.jdk.batch_setups import setups_for
from oopsieve.fuzz.subjects.jdk.causes import JdkCauses, Suspect
from oopsieve.fuzz.subjects.jdk.plan import JdkPlan, Target
from oopsieve.fuzz.system.workers import LocalPool
from oopsieve.model.nmethod import Klass
from support import CORPUS, QUICK, corpus_case, jvm_case_of, oopsieve

NULL_CHECK = "jdk/8342496-load-above-null-check"
# Stock JDKs lose some polls of counted loops, which is not what a campaign's test is about.
NO_POLLS = ("--jvm-flag=-XX:-UseCountedLoopSafepoints", "--jvm-flag=-XX:LoopStripMiningIter=0")


def fake_jdk(folder, script):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "java").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bin" / "java").chmod(0o755)
    return folder


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "expected a JDK's home"),
        ("echo 'libjvm.so: cannot open shared object file'; exit 1", "does not start: libjvm.so"),
        ("echo '    java.version = 21.0.1'", "no HotSpot with the C2 compiler"),
        ("echo '    java.version = 1.8.0_402'; echo ' intx LoopUnrollLimit = 60'", "needs JDK 11 or later"),
        ("echo '    java.version = 21'; echo ' intx LoopUnrollLimit = 60'", "compiler is missing or broken"),
    ],
)
@pytest.mark.parametrize("command", ["fuzz", "run"])
def test_a_missing_or_broken_jdk_gets_a_clear_message(tmp_path, command, script, message):
    result = oopsieve(command, "--jdk", fake_jdk(tmp_path, script) if script else tmp_path)
    assert result.exit_code == 2
    assert result.stderr.startswith(f"oopsieve: --jdk {tmp_path}: ")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--gc zgc-single", "has no zgc-single; it has zgc-gen"),
        ("--gc g1 --vary-flag NoSuchFlag", "Unrecognized VM option 'NoSuchFlag'"),
        ("--jvm-flag -XX:+UseZGC", "done with --gc"),
    ],
)
def test_what_a_jdk_lacks_gets_a_clear_message(jdk25, arguments, message):
    result = oopsieve("fuzz", "--jdk", jdk25, *arguments.split())
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.slow
def test_a_campaign_on_two_jdks(jdk17, jdk25, tmp_path):
    options = ("--gc", "zgc", "--programs", 8, "--seed", 1, "--no-probes", "--json", "--out", tmp_path / "out")
    options += NO_POLLS
    result = oopsieve("fuzz", "--jdk", jdk17, "--jdk", jdk25, *options)
    totals = json.loads(result.stdout)
    assert (result.exit_code, totals["findings"], totals["programs"]) == (0, [], 8)
    assert [jdk["gc"] for jdk in totals["jdks"]] == [["zgc-single"], ["zgc-gen"]]
    assert totals["wasted_programs"] <= 2
    assert totals["proofs"]["bad-oop-used"]["proved"] >= 8
    assert min(totals[key] for key in ("runs", "collections", "nmethods", "objects_moved")) >= 10


def test_a_campaign_that_exercises_nothing_gives_no_verdict(jdk25, tmp_path):
    result = oopsieve("fuzz", "--jdk", jdk25, "--gc", "g1", "--programs", 3, "--jvm-flag", "-Xint", "--out", tmp_path)
    assert (result.exit_code, "most programs did not run as C2 code" in result.stderr) == (3, True)


def test_the_user_s_flags_win_and_a_varied_one_takes_both_states(bench25):
    target = Target(bench25.jdk, ("g1",))
    varied = ((("-XX:-UseSuperWord",), ("-XX:+UseSuperWord",)),)
    plan = JdkPlan(1, (target,), Path(), ("-XX:LoopMaxUnroll=3",), varied)
    drawn = [setup.flags for number in range(15) for setup in setups_for(plan, target, number, for_probes=False)]
    mine = {tuple(flag for flag in flags if re.search("LoopMaxUnroll|UseSuperWord", flag)) for flags in drawn}
    assert mine == {("-XX:LoopMaxUnroll=3", "-XX:-UseSuperWord"), ("-XX:LoopMaxUnroll=3", "-XX:+UseSuperWord")}


def test_a_fault_of_ours_is_not_blamed_on_the_jdk(jdk25, tmp_path, monkeypatch):
    monkeypatch.setattr(expected, "_word", lambda value: 12345)
    monkeypatch.setattr(LocalPool, "results", lambda _, work, tasks: (work(task) for task in tasks))
    options = ("--gc", "g1", "--programs", 1, "--seed", 1, "--no-probes", "--json", "--out", tmp_path)
    result = oopsieve("fuzz", "--jdk", jdk25, *options)
    assert (result.exit_code, json.loads(result.stdout)["findings"]) == (3, [])
    assert "fails with -Xint too, so it is oopsieve's own fault" in result.stderr
    assert [path.name for path in tmp_path.iterdir() if "campaign" not in path.name] == ["unconfirmed"]


def test_the_corpus_meets_its_expectations(jdk17, jdk25):
    result = oopsieve("run", CORPUS / "jdk", "--jdk", jdk17, "--jdk", jdk25, "--json")
    assert result.exit_code == 0
    assert any(row["passed"] for row in json.loads(result.stdout)["cases"])


def test_run_tabulates_which_jdks_fail(buggy, jdk25, tmp_path):
    path, case = tmp_path / "a.case", corpus_case(NULL_CHECK)
    path.write_text(format_jvm_case(replace(case, expectations=())))
    result = oopsieve("run", path, "--jdk", buggy.jdk.home, "--jdk", jdk25)
    assert result.exit_code == 1
    assert re.match(r"17\.0\.3 +25[.\d]* +case\nFAIL crash +ok clean ", result.stdout)
    assert shlex.split(result.stdout.splitlines()[-1])[2:] == ["run", str(path), "--jdk", str(buggy.jdk.home)]


@pytest.mark.parametrize(("expect", "status"), [("crash on 11 to 24", 3), ("crash on 25", 1), ("clean on 25", 0)])
def test_a_case_applies_only_where_it_expects_something(jdk25, tmp_path, expect, status):
    path = tmp_path / "a.case"
    path.write_text(format_jvm_case(jvm_case_of("void main() {} run main();", more=f"expect: {expect}")))
    assert oopsieve("run", path, "--jdk", jdk25).exit_code == status


@pytest.fixture
def causes(tmp_path):
    return JdkCauses(tmp_path / "out", (), [], Counter())


def suspect_of(bench, case, failure):
    return Suspect(bench, Suspicion("jdk", 1, "program 7", format_jvm_case(case), failure), case)


def test_a_crash_becomes_one_small_finding_with_a_standalone_test(buggy, causes, tmp_path):
    small = corpus_case(NULL_CHECK)
    text = format_jvm_case(replace(small, expectations=())).replace("collections: 0\n", "")
    text = text.replace("jvm:", f"jvm: {QUICK} -XX:-UseSuperWord").replace(
        "run ", "late { spare = 1; }\nstatic int spare;\nrun "
    )
    case = parse_case(text).case
    suspect = suspect_of(buggy, case, next(attempts(buggy, case)).failure)
    finding = (entry := causes.examine(suspect, [])).finding
    assert (finding.failure.rule, finding.label, finding.collector) == ("crash", "deterministic", "shenandoah-lrb")
    assert finding.statements <= small.program.size()
    assert ("-XX:-UseSuperWord" in finding.jvm.flags, "-XX:+UseSerialGC" in finding.jvm.cures) == (False, True)
    assert "SIGSEGV" in Path(finding.files["hs_err"]).read_text(errors="replace")
    assert causes.examine(suspect, [entry]) is entry

    source = Path(finding.files["java"])
    *flags, name = re.search("@run main/othervm (.*)", source.read_text())[1].split()
    subprocess.run([buggy.jdk.home / "bin" / "javac", "-d", tmp_path, source], check=True)
    for extra, fails in (([], True), (["-Xint"], False)):
        command = [buggy.jdk.java, *flags, *extra, "-XX:-CreateCoredumpOnCrash", name]
        assert bool(subprocess.run(command, cwd=tmp_path, capture_output=True).returncode) == fails


def test_a_failure_that_does_not_recur_is_kept_but_is_no_finding(bench17, causes):
    case = jvm_case_of("void main() {} run main();", more="collections: 0")
    assert (
        causes.examine(
            suspect_of(bench17, case, Failure("wrong-result", "", "x", Oracle.JVM, logs={"hs_err": b"log"})), []
        )
        is None
    )
    assert "did not recur" in causes.doubts[0]
    assert sorted(path.suffix for path in (causes.folder / "unconfirmed").iterdir()) == [".case", ".log"]


@pytest.mark.slow
def test_a_refutation_of_c2_s_code_is_reduced_saved_and_labelled(buggy, tmp_path):
    case = replace(corpus_case("jdk/cas-overwrites-its-base-refuted"), expectations=())
    (path := tmp_path / "a.case").write_text(format_jvm_case(case).replace("cas(", "o0.f2 = o2; cas("))
    (finding,) = json.loads(oopsieve("reduce", path, "--jdk", buggy.jdk.home, "--json").stdout)["findings"]
    assert (finding["rule"], finding["statements"]) == ("bad-oop-used", 1)
    assert finding["reproducibility"] == "not seen at run time"
    assert "@run main/othervm" in Path(finding["java"]).read_text()
    assert "the base of the slot to heal" in oopsieve("prove", finding["dump"]).stdout


@pytest.mark.slow
def test_two_builds_are_compared_barrier_by_barrier(jdk17, jdk25, tmp_path):
    def compare(baseline, programs):
        options = ("--gc", "g1", "--programs", programs, "--seed", 1, "--json", "--out", tmp_path)
        options += NO_POLLS
        result = oopsieve("fuzz", "--jdk", jdk25, "--baseline-jdk", baseline, *options)
        return result.exit_code, json.loads(result.stdout)["differences"]

    status, differences = compare(jdk17, 24)
    assert (status, Path(differences[0]["case"]).is_file()) == (0, True)
    changes = [difference["change"] for difference in differences]
    assert changes == sorted(changes, key=["newly elided", "newly kept"].index)
    for difference in differences:
        lines = Path(difference["java"]).read_text().splitlines()
        assert all(lines[site["line"] - 1].strip() for site in difference["jdk"] if site["line"])
    assert compare(jdk25, 4) == (3, [])


def test_a_field_keeps_its_name_when_another_build_shifts_it():
    old, new = (Klass("A", 1, 64, {start: "A", start + 8: "int", start + 16: "A"}) for start in (16, 24))
    assert slot_name(old, 16) == slot_name(new, 24) != slot_name(new, 40) == slot_name(old, 32)
