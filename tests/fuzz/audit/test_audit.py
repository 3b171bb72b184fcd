"""`oopsieve audit`, and the nmethods that it reads from a running JVM."""

import json
import re
import shlex
import subprocess
import time
from dataclasses import replace

import pytest
import z3
from oopsieve.fuzz.audit.mutation.c2 import Sites
from oopsieve.hotspot.dumps.calibration import calibrate
from oopsieve.hotspot.dumps.conversion import to_record
from oopsieve.hotspot.dumps.reader import read_printed
from oopsieve.hotspot.live import memory
from oopsieve.hotspot.live.nmethod_parts import Freed
from oopsieve.hotspot.nmethods.conversion import to_nmethod
from oopsieve.hotspot.nmethods.saved import encode_nmethods
from oopsieve.hotspot.recording import snapshot
from oopsieve.hotspot.recording.exit_hold import ExitHold
from oopsieve.hotspot.recording.recorder import Recorder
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
        subprocess.run(command, capture_output=True)
    (recording,) = recorder.recordings
    return recording.jvm, {record.name: record for record in recording}


@pytest.mark.parametrize("gc", ["Z", "Shenandoah", "G1"])
@pytest.mark.parametrize("jdk", ["jdk17", "jdk25", "newest_jdk"])
def test_real_code_is_proved_and_its_mutants_are_refuted(request, classes, tmp_path, jdk, gc):
    jvm, records = recorded(request.getfixturevalue(jdk), classes, tmp_path, gc)
    nmethods = [to_nmethod(records[f"Work::{name}"], jvm) for name in ("twice", "caught", "link")]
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
        ("newest_jdk", "G1GC"),
        ("newest_jdk", "ShenandoahGC -XX:ShenandoahGCMode=generational"),
    ],
)
def test_no_idiom_is_refuted_in_the_code_cache_or_in_a_bare_dump(request, classes, tmp_path, jdk, gc):
    home, patterns = request.getfixturevalue(jdk), ["Idioms::test*", "*Reference::<init>"]
    prints = [f"-XX:CompileCommand=print,{pattern}" for pattern in patterns]
    with Recorder(tmp_path, patterns) as recorder:
        flags = [*recorder.flags, *HOT, *prints, *f"-XX:+Use{gc}".split()]
        dump = subprocess.run([home / "bin" / "java", *flags, "-cp", classes, "Idioms"], capture_output=True, text=True)
    (recording,) = recorder.recordings
    live = [to_nmethod(record, recording.jvm) for record in recording]
    bare = list(read_printed(dump.stdout.splitlines()))
    together = calibrate(bare, recording.jvm.collector)
    assert (together.protocol, len(live) >= 6) == (recording.jvm.protocol, True)
    printed = [to_nmethod(to_record(each, together), together) for each in bare]
    for read, shown in zip(live, printed, strict=True):
        assert (read.oop_maps, read.polls, read.frame_size) == (shown.oop_maps, shown.polls, shown.frame_size)
        assert read.patched_branches == shown.patched_branches
        assert read.barrier_relocations.items() <= shown.barrier_relocations.items()
    alone = [(each, calibrate([each], together.collector)) for each in bare]
    nmethods = [*live, *printed, *(to_nmethod(to_record(each, jvm), jvm) for each, jvm in alone)]
    refuted = {(nmethod.name, rule) for nmethod in nmethods for rule in rules_with("refuted", nmethod)}
    # That one is JDK-8394685, which a later release may fix.
    assert refuted <= ({("Idioms::testClear", "referent-kept-alive")} if gc == "ZGC" else set())


@pytest.mark.parametrize(
    ("gc", "method", "right", "wrong"),
    [
        ("Shenandoah", "Work::link", "strong_narrow", "strong"),
        ("Shenandoah", "Idioms::testReferents", "weak_narrow", "phantom_narrow"),
        ("Z", "Idioms::testReferents", "_phantom_", "_weak_"),
    ],
)
def test_the_barrier_of_another_size_or_strength_is_refuted(jdk25, classes, tmp_path, gc, method, right, wrong):
    jvm, records = recorded(jdk25, classes, tmp_path, gc, method.partition(":")[0])
    nmethod = to_nmethod(records[method], jvm)
    swapped = {
        at: called._replace(name=called.name.replace(right, wrong)) for at, called in nmethod.call_targets.items()
    }
    assert rules_with("refuted", nmethod) == set()
    assert rules_with("refuted", replace(nmethod, call_targets=swapped)) == {"bad-oop-used"}


def test_a_routine_or_field_that_is_not_known_is_unknown_and_not_refuted(jdk25, classes, tmp_path):
    jvm, records = recorded(jdk25, classes, tmp_path, "G1")
    nmethod = to_nmethod(records["Work::link"], jvm)
    nameless = {at: called for at, called in nmethod.call_targets.items() if "pre_entry" not in called.name}
    for partial in (replace(nmethod, call_targets=nameless), replace(nmethod, thread=replace(nmethod.thread, gc={}))):
        assert rules_with("refuted", partial) == set()
        assert "missed-store-barrier" in rules_with("unknown", partial)


def test_the_deoptimization_state_is_read_and_its_oops_are_in_the_maps(jdk25, classes, tmp_path):
    _, records = recorded(jdk25, classes, tmp_path, "G1")
    held = [
        (each, record.oop_maps[pc]) for record in records.values() for pc in record.states for each in record.states[pc]
    ]
    wide = [each.location in oop_map.oops for each, oop_map in held if each.type == "java.lang.Object"]
    narrow = [each.location in oop_map.narrow for each, oop_map in held if each.type == "narrowOop"]
    assert (len(wide) > 5, all(wide), all(narrow)) == (True, True, True)


@pytest.mark.parametrize(
    ("ending", "status", "ours"), [("return", 0, 0), ("exit", 7, 3), ("halt", 8, 3), ("crash", 1, 1)]
)
def test_no_table_is_lost_however_the_program_ends(jdk25, classes, ending, status, ours):
    result = audit(jdk25, classes, "-XX:+UseZGC", "-XX:-CreateCoredumpOnCrash", "Work", ending, options=["--json"])
    assert (result.exit_code, json.loads(result.stdout)["java_status"], proved(result)) == (ours, status, True)


def test_a_jvm_that_cannot_be_read_gives_no_verdict_and_counts_what_is_lost(jdk17, classes, monkeypatch):
    def refuse(*_):
        raise memory.Unreadable("its memory may not be read")

    monkeypatch.setattr(memory.ProcessMemory, "__init__", refuse)
    result = audit(jdk17, classes, "-XX:+UseZGC", "Work", options=["--json"])
    assert (result.exit_code, json.loads(result.stdout)["nmethods_lost"] >= 3) == (3, True)
    assert "its memory may not be read" in result.stderr


def test_an_nmethod_that_is_freed_before_it_is_read_is_counted(jdk25, classes, monkeypatch):
    take, first = snapshot.SnapshotTaker.take, {}

    def too_late_for_one(taker, found):
        if (taker, found) == first.setdefault("seen", (taker, found)):
            raise Freed
        return take(taker, found)

    monkeypatch.setattr(snapshot.SnapshotTaker, "take", too_late_for_one)
    result = audit(jdk25, classes, "Work")
    assert (result.exit_code, "lost, as their JVM freed them" in result.stderr) == (3, True)
    first.clear()
    assert audit(jdk25, classes, "Work", options=["--max-unknown", "90%"]).exit_code == 0


def test_the_jvm_s_own_output_and_log_are_left_alone(jdk25, classes, tmp_path, capfd):
    flags = ["-XX:+PrintCompilation", "-XX:+UnlockDiagnosticVMOptions", "-XX:+LogVMOutput", "-XX:LogFile=mine.log"]
    assert audit(jdk25, classes, *flags, "Work").exit_code == 0
    assert "Work::twice" in capfd.readouterr().out
    assert "Work::twice" in (tmp_path / "mine.log").read_text()


def test_a_method_that_is_no_longer_entered_is_read_as_it_was_compiled(jdk25, classes):
    """With -Xcomp most methods trap at once, and the JVM writes a jump over their entries."""
    arguments = ["--only", "java.util.*", "--json", "--", "-Xcomp", "-XX:-TieredCompilation", "-XX:+UseZGC"]
    result = oopsieve(
        "audit", "--jdk", jdk25, *arguments, "-XX:CompileCommand=compileonly,java.util.Hash*::*", "-cp", classes, "Work"
    )
    row = json.loads(result.stdout)["proofs"]["entry-barrier"]
    assert (row["proved"] > 10, row["proved"] == sum(row.values())) == (True, True)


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
    jvm, records = recorded(jdk17, classes, tmp_path, "Z")
    (path := tmp_path / "a.nmethods").write_bytes(saved := encode_nmethods(jvm, records["Work::caught"]))
    assert b"hunter2" not in saved
    assert oopsieve("prove", path, "--require", "proved").exit_code == 0
    cut_short = encode_nmethods(jvm, replace(records["Work::caught"], code=b""))
    newer = saved.replace(b'"format":2', b'"format":3')
    for damaged, message in ((saved[:-50], ":2: this is no dump"), (cut_short, ":2: the code"), (newer, "format 3")):
        path.write_bytes(damaged)
        result = oopsieve("prove", path)
        assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--", "java", "Work"], 2, "give only java's arguments"),
        (["--only", "a b", "--", "Work"], 2, "expected a pattern"),
        (["--", "-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC", "-Xcomp", "-version"], 3, "UseEpsilonGC"),
        (["--harness", "--", "true"], 2, "{} where a JVM option may go"),
        (["--", "-XX:+NoSuchFlag", "Work"], 3, "the program failed"),
        (["--only", "Nothing", "--", "-version"], 3, "the methods that --only matches"),
    ],
)
def test_an_audit_that_cannot_work_says_why(jdk25, monkeypatch, arguments, status, message):
    monkeypatch.setenv("JAVA_HOME", str(jdk25))
    result = oopsieve("audit", *arguments)
    assert (result.exit_code, message in result.stderr) == (status, True)
