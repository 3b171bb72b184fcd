"""`oopsieve audit --compile`, which needs no workload."""

import json
import subprocess

import pytest
from oopsieve.hotspot.harness.compile_all import CompileAll
from support import CORPUS, oopsieve

SOURCES = {
    "Link": "class Link { Link next; Link second() { return next.next; } void set(Link other) { next = other; } }",
    "Broken": "class Broken { static int zero, number = 1 / zero; int get() { return number; } }",
    "Quitter": "class Quitter { static { System.exit(0); } }",
}


@pytest.fixture
def jar_of(jdk25, tmp_path):
    def make(*names):
        for name in names:
            (tmp_path / f"{name}.java").write_text(SOURCES[name])
        subprocess.run([jdk25 / "bin" / "javac", "-d", "classes", *(f"{name}.java" for name in names)], check=True)
        subprocess.run([jdk25 / "bin" / "jar", "cf", "my app.jar", "-C", "classes", "."], check=True)
        return "my app.jar"

    return make


def audit(home, what, *options, flags=()):
    return oopsieve("audit", "--jdk", home, "--compile", what, "--json", "--jobs", "1", *options, "--", *flags)


def test_every_method_of_a_jar_is_proved_and_what_is_left_out_is_named(jdk25, jar_of):
    result = audit(jdk25, jar_of("Link", "Broken"), "--require", "proved", "--seed", "7", flags=["-XX:+UseZGC"])
    report = json.loads(result.stdout)
    assert {row["method"] for row in report["methods"]} == {"Link::<init>", "Link::second", "Link::set"}
    assert report["compilation"]["unloaded_classes"] == ["Broken (ExceptionInInitializerError)"]
    assert (result.exit_code, report["protocols"][0]["protocol"]) == (0, "zgc-gen")
    assert "could not be loaded or initialized: 1, such as Broken" in result.stderr


def test_a_jvm_that_ends_early_gives_no_verdict(jdk25, jar_of):
    result = audit(jdk25, jar_of("Link", "Quitter"))
    assert (result.exit_code, "ended before it had compiled everything" in result.stderr) == (3, True)


@pytest.mark.parametrize("gc", ["G1", "Z", "Shenandoah"])
@pytest.mark.parametrize("jdk", [pytest.param("jdk25", marks=pytest.mark.slow), "newest_jdk"])
def test_handles_reserved_stacks_and_string_comparisons_are_proved(request, jdk, gc):
    methods = ["java.lang.ScopedValue::*", "java.lang.VirtualThread::*mount", "java.lang.StringLatin1::compareTo"]
    methods += ["java.util.concurrent.locks.StampedLock::tryUnlock*", "java.util.Arrays::fill"]
    only = [word for method in methods for word in ("--only", method)]
    result = audit(request.getfixturevalue(jdk), "java.base", *only, flags=[f"-XX:+Use{gc}GC"])
    report = json.loads(result.stdout)
    verdicts = {verdict["verdict"] for row in report["methods"] for verdict in row["verdicts"].values()}
    assert (result.exit_code, report["nmethods"] > 30, verdicts) == (0, True, {"proved"})


def test_a_verdict_of_checked_has_a_reason(jdk25):
    result = audit(jdk25, "java.base", "--only", "java.lang.System::initPhase1", flags=["-XX:+UseShenandoahGC"])
    (reason,) = json.loads(result.stdout)["checked_reasons"]
    assert "@Stable" in reason


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--compile", "no.such.module"], "neither a jar nor a module"),
        (["--compile", "missing.jar"], "no such file"),
        (["--compile", "java.base", "--", "-cp", "lib", "Main"], "only JVM flags go after --, and not 'Main'"),
        (["--compile", "java.base", "--harness"], "does not go with --harness"),
        (["--seed", "1", "--", "Main"], "--seed goes with --compile"),
        ([], "give java's arguments"),
    ],
)
def test_bad_usage_is_refused(jdk25, arguments, cause):
    result = oopsieve("audit", "--jdk", jdk25, *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_no_path_goes_on_after_an_allocation_that_must_throw(newest_jdk):
    result = oopsieve("run", CORPUS / "jdk" / "no-code-follows-a-negative-length.case", "--jdk", newest_jdk)
    assert result.exit_code == 0


def test_each_line_of_the_progress_is_read_once_and_only_when_it_is_whole(jdk25, tmp_path):
    tool = CompileAll(jdk25 / "bin" / "java", tmp_path)
    for more, refused in (("methods 2\nmethod A::", []), ("b\n", ["A::b"]), ("", ["A::b"])):
        with (tmp_path / "report").open("a") as report:
            report.write(more)
        assert (tool.progress().methods, tool.progress().refused_methods) == (2, refused)
