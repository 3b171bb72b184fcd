"""Protocols are recognized from the JVM, so a mistake that all of its barriers share is refuted."""

import json
import subprocess

import pytest
from patched_jvms import LIBJVM, MISTAKES, jdk_with_libjvm, patched_jdk
from support import DATA, oopsieve

WORKLOAD = ["-Xmx512m", "-Xms512m", "-Xbatch", "-XX:-TieredCompilation", "-XX:-CreateCoredumpOnCrash"]
WORKLOAD += ["-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Barriers::*"]
WORKLOAD += ["-XX:CompileCommand=dontinline,Barriers::*", "-XX:CompileCommand=exclude,Barriers::main"]


def audit(home, classes, *flags, options=("--json",)):
    return oopsieve("audit", "--jdk", home, *options, "--", *flags, *WORKLOAD, "-cp", classes, "Barriers")


def renamed(home, tmp_path, old, new):
    """Returns a JDK in whose symbols one name is changed, as if it were of a later release."""
    library = (home / LIBJVM).read_bytes()
    assert (old in library, len(old)) == (True, len(new))
    return jdk_with_libjvm(home, library.replace(old, new), tmp_path)


@pytest.mark.parametrize(
    ("jdk", "flags", "protocols"),
    [
        ("jdk17", "-XX:+UseG1GC", {"g1"}),
        ("jdk17", "-XX:+UseShenandoahGC", {"shenandoah-lrb"}),
        ("jdk25", "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational", {"shenandoah-lrb"}),
        ("jdk25", "-XX:+UseSerialGC", {"serial"}),
        ("newest_jdk", "-XX:+UseG1GC -XX:-UseCompactObjectHeaders", {"g1-two-tables"}),
        ("newest_jdk", "-XX:+UseZGC", {"zgc-gen"}),
        ("newest_jdk", "-XX:+UseShenandoahGC -Xmx8g", {"shenandoah-late", "shenandoah-patched"}),
        ("newest_jdk", "-XX:+UseParallelGC", {"parallel"}),
    ],
)
def test_a_stock_jvm_is_proved_with_facts_of_its_own(request, classes, jdk, flags, protocols):
    result = audit(request.getfixturevalue(jdk), classes, *flags.split(), options=["--json", "--require", "proved"])
    report = json.loads(result.stdout)
    (protocol,) = report["protocols"]
    assert (result.exit_code, report["nmethods"] >= 10, protocol["protocol"] in protocols) == (0, True, True)
    assert set(protocol["rules"]) == set(report["proofs"])
    assert not any("vote" in fact["source"] for fact in protocol["facts"])
    has_cards = any(fact["name"] == "card_shift" for fact in protocol["facts"])
    assert has_cards == ("generational" in flags or not ("ZGC" in flags or "Shenandoah" in flags))


def test_the_facts_are_shown_with_the_barriers(jdk25, classes):
    report = audit(jdk25, classes, "-XX:+UseG1GC", options=["--barriers"]).stderr
    assert "The protocol is g1, with the rules" in report
    assert "from JVMCI's tables (G1ThreadLocalData::satb_mark_queue_active_offset)" in report


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("g1-satb-active-offset", "missed-store-barrier"),
        pytest.param("g1-queues-swapped", "missed-store-barrier", marks=pytest.mark.slow),
        pytest.param("g1-region-shift", "missed-store-barrier", marks=pytest.mark.slow),
        ("g1-card-table-base", "missed-store-barrier"),
        pytest.param("g1-young-card-value", "missed-store-barrier", marks=pytest.mark.slow),
        ("g1-return-poll-missing", "poll-distance"),
        ("zgc-load-healing-address", "bad-oop-used"),
        ("zgc-store-test-format", "missed-store-barrier"),
        ("zgc-entry-barrier-missing", "entry-barrier"),
        ("shenandoah-cset-base", "bad-oop-used"),
        pytest.param("shenandoah-healing-address", "bad-oop-used", marks=pytest.mark.slow),
        ("shenandoah-return-poll-missing", "stale-oop"),
    ],
)
def test_a_mistake_that_all_barriers_share_is_refuted(jdk25, classes, tmp_path, name, rule):
    (mistake,) = (each for each in MISTAKES if (each.name, each.release) == (name, 25))
    result = audit(patched_jdk(jdk25, mistake, tmp_path), classes, *mistake.flags)
    findings = [finding for finding in json.loads(result.stdout)["findings"] if finding["rule"] == rule]
    assert (result.exit_code, {finding["method"].partition(":")[0] for finding in findings}) == (
        1,
        {"Barriers", "Sample"},
    )
    assert "this JVM's code for a small class breaks" in result.stderr
    assert oopsieve("prove", findings[0]["dump"]).exit_code == 1


@pytest.mark.slow
def test_a_campaign_says_what_is_broken(jdk25, tmp_path):
    (mistake,) = (each for each in MISTAKES if (each.name, each.release) == ("g1-satb-step", 25))
    options = ["--gc", "g1", "--programs", "1", "--no-probes", "--max-findings", "1", "--seed", "1", "--jobs", "1"]
    result = oopsieve("fuzz", "--jdk", patched_jdk(jdk25, mistake, tmp_path), *options)
    assert (result.exit_code in (1, 3), "small class breaks missed-store-barrier" in result.stderr) == (True, True)


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        (
            b"25write_ref_field_pre_entry",
            b"25write_ref_field_new_entry",
            "G1BarrierSetRuntime::write_ref_field_new_entry",
        ),
        (b"G1CardTable::g1_young_gen", b"G1CardTable::g1_other_gen", "no protocol that the prover knows fits"),
        (b"24post_call_nop_Relocation", b"24post_call_new_Relocation", "relocation"),
    ],
)
def test_a_later_protocol_is_named_and_nothing_is_proved_or_refuted(jdk25, classes, tmp_path, old, new, named):
    result = audit(renamed(jdk25, tmp_path, old, new), classes, "-XX:+UseG1GC")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["findings"], named in result.stderr) == (3, [], True)


def test_a_libjvm_without_symbols_gives_no_verdict(jdk25, classes, tmp_path):
    home = jdk_with_libjvm(jdk25, (jdk25 / LIBJVM).read_bytes(), tmp_path)
    subprocess.run(["strip", home / LIBJVM], check=True)
    result = audit(home, classes)
    assert (result.exit_code, "stripped of its symbols" in result.stderr) == (3, True)


def test_stubs_that_come_from_an_aot_cache_are_known(newest_jdk, classes, tmp_path):
    subprocess.run([newest_jdk / "bin" / "jar", "cf", "app.jar", "-C", classes, "."], check=True)
    training = [newest_jdk / "bin" / "java", "-XX:AOTCacheOutput=app.aot", "-Xmx512m", "-cp", "app.jar", "Barriers"]
    subprocess.run(training, check=True, capture_output=True)
    flags, options = ["-XX:AOTMode=on", "-XX:AOTCache=app.aot"], ["--json", "--require", "proved"]
    result = audit(newest_jdk, "app.jar", *flags, options=options)
    assert (result.exit_code, json.loads(result.stdout)["java_status"]) == (0, 0)


def test_facts_that_were_voted_on_prove_nothing():
    """This file is in format 1."""
    result = oopsieve("prove", DATA / "clears-under-a-mask.nmethods", "--json")
    report = json.loads(result.stdout)
    assert all(row["checked"] == sum(row.values()) for row in report["proofs"].values())
    assert {fact["source"] for fact in report["protocols"][0]["facts"]} == {"a vote of the judged code"}
