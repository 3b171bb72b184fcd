"""Reading a Java reproducer, bounding its runs, and reducing it against a JVM whose bug the test lays down."""

import math
import random
import sys
from types import SimpleNamespace

import psutil
import pytest
from oopsieve.fuzz.subjects.jdk.reproducers.comparison import Comparison, Kind, Outcome
from oopsieve.fuzz.subjects.jdk.reproducers.fewest import ever_fewer
from oopsieve.fuzz.subjects.jdk.reproducers.program import Run
from oopsieve.fuzz.subjects.jdk.reproducers.reduction import Reducer
from oopsieve.fuzz.subjects.jdk.reproducers.source import Invocation, read_source
from oopsieve.fuzz.system.status import Refusal
from oopsieve.hotspot.jvm import bounded_run
from oopsieve.hotspot.jvm.bounded_run import Ending, run_bounded

CRASH = Outcome(Kind.CRASH, "SIGSEGV", "SIGSEGV")
COMPILED = b"""
  10  1    b  3  A::main (9 bytes)
  11  2 %  b  4  A::hot @ 2 (9 bytes)
  12  3          java.lang.Math::abs (9 bytes)
"""
SWITCHES = b"""
     bool Guilty     = true     {C2 product} {default}
     bool Lucky      = true     {C2 diagnostic} {default}
     bool Innocent   = true     {C2 product} {default}
     bool Off        = false    {C2 product} {default}
     bool UseSignals = true     {product} {default}
"""


def reduced(flags, fails, deadline=math.inf):
    def judge(flags):
        only = [flag for flag in flags if "compileonly" in flag]
        is_compiled = not {"-Xint", "-XX:TieredStopAtLevel=1"} & set(flags) and (not only or "A::hot" in str(only))
        return CRASH if is_compiled and "-XX:-Guilty" not in flags and fails(flags) else Outcome(Kind.PASSES)

    ending = Ending(0, SWITCHES, COMPILED, 0)
    program = SimpleNamespace(invocation=Invocation(flags, "A"), run=lambda _: Run(ending, None), ask=lambda _: ending)
    program.intrinsics = lambda _: ["_abs"]
    return Reducer(SimpleNamespace(program=program, judge=judge), CRASH, deadline).reduce(lambda: None)


def test_a_switch_that_only_disturbs_one_seed_is_no_cure():
    def fails(flags):
        return "-XX:+StressGCM" in flags and not {"-XX:-Lucky", "-XX:StressSeed=3"} <= set(flags)

    found = reduced(("-Xss2m", "-XX:+StressGCM", "-XX:StressSeed=3"), fails)
    assert (found.flags, found.methods) == (["-XX:+StressGCM", "-XX:StressSeed=3"], ["A::hot"])
    assert (found.cures, found.partial_cures, found.switches_tried) == (["-XX:-Guilty"], ["-XX:-Lucky"], 4)


@pytest.mark.parametrize("seed", range(10))
def test_a_failure_that_comes_now_and_then_gets_no_false_cure(seed):
    luck = random.Random(seed)
    found = reduced(("-Xss2m", "-Xcomp"), lambda flags: "-Xcomp" in flags and luck.random() < 0.4)
    assert ("-Xcomp" in found.flags, found.cures) == (True, ["-XX:-Guilty"])


def test_an_intrinsic_that_the_method_uses_may_be_the_cure():
    found = reduced((), lambda flags: "-XX:DisableIntrinsic=_abs" not in flags)
    assert found.cures == ["-XX:-Guilty", "-XX:DisableIntrinsic=_abs"]


def test_a_reduction_that_runs_out_of_time_says_where():
    found = reduced(("-Xcomp",), lambda _: True, deadline=-math.inf)
    assert (found.unfinished, found.flags, found.cures) == ("measuring how often it fails", ["-Xcomp"], [])


@pytest.mark.parametrize("needed", ["", "a", "g", "bf", "abcdefg"])
def test_just_the_needed_items_are_left(needed):
    assert "".join(["abcdefg", *ever_fewer("abcdefg", lambda items: set(needed) <= set(items))][-1]) == needed


@pytest.mark.parametrize(("seconds", "kind"), [(1, Kind.HANG), (50, Kind.UNKNOWN)])
def test_a_run_that_does_not_end_is_a_hang_only_if_the_interpreter_is_quick(seconds, kind):
    def run(flags, _=()):
        return Run(Ending(0, b"", b"", seconds) if "-Xint" in flags else Ending(None, b"", b"", 60), None)

    assert Comparison(SimpleNamespace(run=run, limit=60, invocation=Invocation((), "A"))).judge(()).kind is kind


def test_a_run_is_ended_with_its_children(tmp_path):
    ending = run_bounded(["sh", "-c", "sleep 1000 & echo $!"], tmp_path, 600)
    assert ending.status == 0
    try:
        child = psutil.Process(int(ending.output))
        for _ in range(6000):
            if child.status() == psutil.STATUS_ZOMBIE:
                break
            psutil.wait_procs([child], 0.01)
        assert child.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        pass
    assert run_bounded(["sleep", "1000"], tmp_path, 0.05).status is None


def test_output_past_the_bound_is_still_compared(tmp_path, monkeypatch):
    monkeypatch.setattr(bounded_run, "KEPT_BYTES", 100)
    outputs = [run_bounded([sys.executable, "-c", f"print('x' * 200_000, {n})"], tmp_path, 600).output for n in "112"]
    assert (outputs[0] == outputs[1] != outputs[2], len(outputs[0]) < 200) == (True, True)


@pytest.mark.parametrize(
    ("text", "invocations"),
    [
        ("package a.b; class Aid { public class Inner {} } public final class T {}", [(("-Xss2m",), "a.b.T", ())]),
        (
            'class Aid {} class T { static void main(String[] a) { f("class U"); } } class V {}',
            [(("-Xss2m",), "T", ())],
        ),
        ("record R() {} void main() {}", [(("-Xss2m",), "Repro", ())]),
        (
            "/**\n * @test\n * @modules java.base/a.b\n * @run main/othervm/timeout=9 -Xbatch\n *   -Dq='a b'\n"
            " *   ${test.main.class} 7\n * @summary x\n */ public class T {}",
            [(("--add-exports=java.base/a.b=ALL-UNNAMED", "-Xbatch", "-Dq=a b", "-Xss2m"), "T", ("7",))],
        ),
        ("/* @test @run main -Xcomp T */ /* @run main -Xint T */ class T {}", [(("-Xcomp", "-Xss2m"), "T", ())]),
    ],
)
def test_the_main_class_and_the_flags_are_read_from_the_file(tmp_path, text, invocations):
    (path := tmp_path / "Repro.java").write_text(text)
    assert read_source(path, ["-Xss2m"]).invocations == invocations


def test_a_run_that_needs_jtreg_is_refused_with_its_line(tmp_path):
    (path := tmp_path / "T.java").write_text("\n/*\n * @test\n * @run testng T\n */ class T {}")
    with pytest.raises(Refusal, match=r"T\.java:4: only '@run main'"):
        read_source(path, [])
