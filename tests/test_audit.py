"""`oopsieve audit`, and the side tables that it reads from a running JVM."""

import json
import re
import shlex
import subprocess
import time
from dataclasses import replace

import pytest
import z3
from oopsieve.fuzz.mutation.c2 import Sites
from oopsieve.hotspot.dumps.calibration import calibrate
from oopsieve.hotspot.dumps.conversion import to_nmethod
from oopsieve.hotspot.dumps.reader import read_printed
from oopsieve.hotspot.dumps.saved import encode_dump
from oopsieve.hotspot.live import memory
from oopsieve.hotspot.live.exit_hold import ExitHold
from oopsieve.hotspot.live.recorder import Recorder
from support import CORPUS, all_proved, oopsieve, rules_with

HOT = ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Work*::*"]
HOT += ["-XX:CompileCommand=dontinline,Idioms::*", "-XX:CompileCommand=dontinline,*.Reference::<init>"]
ONLY = ["--only", "Work::twice", "--only", "Work::caught", "--only", "Work::link"]


def audit(home, classes, *arguments, options=()):
    return oopsieve("audit", "--jdk", home, *ONLY, *options, "--", *HOT, "-cp", classes, *arguments)


def proved(result):
    totals = json.loads(result.stdout)
    return totals["nmethods"] >= 3 and all(row["proved"] == sum(row.values()) for row in totals["proofs"].values())


def recorded(home, classes, folder, gc, main="Work"):
    with Recorder(folder, [f"{main}::*"]) as recorder:
        command = [home / "bin" / "java", *recorder.flags, *HOT, f"-XX:+Use{gc}GC", "-cp", classes, main]
        subprocess.run(command, stdout=subprocess.DEVNULL)
    (recording,) = recorder.recordings
    return calibrate(recording, recording.vm), {printed.name: printed for printed in recording}


@pytest.mark.parametrize("gc", ["Z", "Shenandoah", "G1"])
@pytest.mark.parametrize("jdk", ["jdk17", "jdk25"])
def test_real_code_is_proved_and_its_mutants_are_refuted(request, classes, tmp_path, jdk, gc):
    calibration, dump = recorded(request.getfixturevalue(jdk), classes, tmp_path, gc)
    nmethods = [to_nmethod(dump[f"Work::{name}"], calibration) for name in ("twice", "caught", "link")]
    assert all(map(all_proved, nmethods))
    assert nmethods[0].null_checks and nmethods[1].handlers
    mutants = [(kind, mutant) for nmethod in nmethods for kind, _, mutant in Sites(nmethod).mutants()]
    assert any("barrier" in kind for kind, _ in mutants)
    assert all(rules_with("refuted", mutant) for _, mutant in mutants)


@pytest.mark.parametrize(
    ("jdk", "gc"),
    [
        ("jdk25", "ZGC"),
        ("jdk25", "G1GC"),
        ("jdk25", "ShenandoahGC -XX:ShenandoahGCMode=generational"),
        ("jdk17", "G1GC"),
    ],
)
def test_no_idiom_is_refuted_among_others_alone_or_in_a_bare_dump(request, classes, tmp_path, jdk, gc):
    home = request.getfixturevalue(jdk)
    with (
        Recorder(tmp_path, ["Idioms::test*", "*Reference::<init>"]) as recorder,
        (tmp_path / "dump.txt").open("w") as output,
    ):
        command = [home / "bin" / "java", *recorder.flags, *HOT, *f"-XX:+Use{gc}".split(), "-cp", classes, "Idioms"]
        subprocess.run(command, stdout=output)
    (recording,) = recorder.recordings
    together = calibrate(recording, recording.vm)
    nmethods = [to_nmethod(each, known) for each in recording for known in (together, calibrate([each], recording.vm))]
    bare = list(read_printed((tmp_path / "dump.txt").read_text().splitlines()))
    nmethods += (to_nmethod(each, calibrate([each], collector=together.collector)) for each in bare)
    assert len(nmethods) >= 18
    assert [nmethod.name for nmethod in nmethods if rules_with("refuted", nmethod)] == []


@pytest.mark.parametrize(
    ("gc", "method", "right", "wrong"),
    [
        ("Shenandoah", "Work::link", "strong_narrow", "strong"),
        ("Shenandoah", "Idioms::testReferents", "weak_narrow", "phantom_narrow"),
        ("Z", "Idioms::testReferents", "_phantom_", "_weak_"),
    ],
)
def test_the_barrier_of_another_size_or_strength_is_refuted(jdk25, classes, tmp_path, gc, method, right, wrong):
    calibration, dump = recorded(jdk25, classes, tmp_path, gc, method.partition(":")[0])
    nmethod = to_nmethod(dump[method], calibration)
    swapped = {
        at: called._replace(name=called.name.replace(right, wrong)) for at, called in nmethod.call_targets.items()
    }
    assert rules_with("refuted", nmethod) == set()
    assert rules_with("refuted", replace(nmethod, call_targets=swapped)) == {"bad-oop-used"}


def test_what_calibration_has_missed_is_unknown_and_not_refuted(jdk25, classes, tmp_path):
    calibration, dump = recorded(jdk25, classes, tmp_path, "G1")
    nmethod = to_nmethod(dump["Work::link"], calibration)
    nameless = {at: called for at, called in nmethod.call_targets.items() if "pre_entry" not in called.name}
    for partial in (replace(nmethod, call_targets=nameless), replace(nmethod, thread=replace(nmethod.thread, gc={}))):
        assert (rules_with("refuted", partial), "missed-store-barrier" in rules_with("unknown", partial)) == (
            set(),
            True,
        )


@pytest.mark.parametrize(("ending", "status"), [("return", 0), ("exit", 7), ("halt", 8), ("crash", 1)])
def test_no_table_is_lost_however_the_program_ends(jdk25, classes, ending, status):
    result = audit(jdk25, classes, "-XX:+UseZGC", "-XX:-CreateCoredumpOnCrash", "Work", ending, options=["--json"])
    assert (result.exit_code, json.loads(result.stdout)["java_status"], proved(result)) == (0, status, True)


def test_a_jvm_that_cannot_be_read_only_downgrades_its_methods(jdk17, classes, monkeypatch):
    def refuse(*_):
        raise memory.Unreadable("its memory may not be read")

    monkeypatch.setattr(memory.ProcessMemory, "__init__", refuse)
    result = audit(jdk17, classes, "-XX:+UseZGC", "Work", options=["--json"])
    row = json.loads(result.stdout)["proofs"]["bad-oop-used"]
    assert (row["proved"], row["refuted"], row["checked"] >= 2) == (0, 0, True)
    assert "its memory may not be read" in result.stderr


def test_the_program_s_output_is_left_alone_and_no_secret_is_in_ours(jdk25, classes, tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    result = audit(jdk25, classes, "-Dpassword=hunter2", "-XX:+UseZGC", "Work", options=["--barriers", "--smt", "smt"])
    assert (result.exit_code, result.stdout, capfd.readouterr()) == (0, "", ("done\n", ""))
    assert re.search(r"load of Work\$Node, 0x\w+ \(Work::twice, line \d+\): load barrier kept", result.stderr)
    queries = [path.read_text() for path in (tmp_path / "smt").iterdir()]
    assert queries and not any("hunter2" in text for text in (result.stderr, *queries))
    for query in queries[0].split("(reset)")[:-1]:
        solver = z3.Solver()
        solver.from_string(query)
        assert f":status {solver.check()})" in query


def test_a_harness_may_start_several_jvms(jdk17, jdk25, classes):
    script = f'for home; do "$home/bin/java" "$0" {shlex.join(HOT)} -cp "{classes}" Work; done'
    result = oopsieve("audit", "--harness", "--json", *ONLY, "--", "sh", "-c", script, "{}", jdk17, jdk25)
    assert (result.exit_code, json.loads(result.stdout)["jvms"], proved(result)) == (0, 2, True)


def test_a_real_miscompile_is_refuted_where_it_lives_and_saved(buggy, jdk25, tmp_path):
    (case,) = (CORPUS / "jdk").glob("8282045-*.case")
    source = oopsieve("show", case, "--java", "--jdk", buggy.jdk.home).stdout
    *flags, name = re.search("@run main/othervm (.*)", source)[1].split()
    (tmp_path / f"{name}.java").write_text(source)
    subprocess.run([buggy.jdk.home / "bin" / "javac", f"{name}.java"], check=True)
    old, new = (oopsieve("audit", "--jdk", home, "--json", "--", *flags, name) for home in (buggy.jdk.home, jdk25))
    assert (old.exit_code, new.exit_code) == (1, 0)
    finding = json.loads(old.stdout)["findings"][0]
    again = oopsieve("prove", finding["dump"])
    assert (finding["rule"], again.exit_code) == ("poll-distance", 1)
    assert re.search(r"it goes round with no poll on the way +\[\S+::main, line \d+\]", again.stdout)


def test_a_load_through_from_space_is_refuted_with_no_collection(buggy, jdk25, classes):
    java = ["-XX:+UseShenandoahGC", "-Xbatch", "-XX:CompileCommand=dontinline,StaleRead::read", "-cp", classes]
    old, new = (
        oopsieve("audit", "--jdk", home, "--only", "StaleRead::read", "--json", "--", *java, "StaleRead", 30_000)
        for home in (buggy.jdk.home, jdk25)
    )
    assert {finding["rule"] for finding in json.loads(old.stdout)["findings"]} == {"bad-oop-used"}
    assert (new.exit_code, json.loads(new.stdout)["proofs"]["bad-oop-used"]["proved"] > 0) == (0, True)


def test_a_held_process_may_be_reaped_by_its_parent_first():
    process = subprocess.Popen(["sleep", "60"])
    hold = ExitHold(process.pid)
    assert not hold.has_ended()
    process.kill()
    while not hold.has_ended():
        time.sleep(0.01)
    hold.release()
    process.wait()
    hold._is_held = False  # as if its end had been missed
    assert hold.has_ended()


def test_a_saved_dump_keeps_its_tables_and_drops_its_secrets(jdk17, classes, tmp_path):
    calibration, dump = recorded(jdk17, classes, tmp_path, "Z")
    (path := tmp_path / "a.nmethods").write_bytes(saved := encode_dump(calibration, dump["Work::caught"]))
    assert b"hunter2" not in saved
    assert oopsieve("prove", path, "--require", "proved").exit_code == 0
    cut_short = encode_dump(calibration, replace(dump["Work::caught"], code=b"\x90"))
    newer = saved.replace(b'"format":1', b'"format":2')
    for damaged, message in ((saved[:-50], ":2: this is no dump"), (cut_short, ":2: the code"), (newer, "format 2")):
        path.write_bytes(damaged)
        result = oopsieve("prove", path)
        assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--", "java", "Work"], 2, "give only java's arguments"),
        (["--only", "a b", "--", "Work"], 2, "expected a pattern"),
        (["--", "-XX:LogFile=x", "Work"], 2, "leave out -XX:LogFile"),
        (["--harness", "--", "true"], 2, "{} where a JVM option may go"),
        (["--", "-XX:+NoSuchFlag", "Work"], 3, "the program failed"),
        (["--only", "Nothing", "--", "-version"], 3, "the methods that --only matches"),
    ],
)
def test_an_audit_that_cannot_work_says_why(jdk25, monkeypatch, arguments, status, message):
    monkeypatch.setenv("JAVA_HOME", str(jdk25))
    result = oopsieve("audit", *arguments)
    assert (result.exit_code, message in result.stderr) == (status, True)
