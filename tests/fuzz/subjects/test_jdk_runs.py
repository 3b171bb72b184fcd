"""Lowering, batches and probes, on real JDKs."""

import os
import re
import signal
from dataclasses import replace
from functools import partial

import pytest
from oopsieve.fuzz.campaign.budget import Proofs
from oopsieve.fuzz.cases.jvm_case import Setup
from oopsieve.fuzz.findings.failure import HANG, Failure, Oracle
from oopsieve.fuzz.generator.core.world import Dialect
from oopsieve.fuzz.generator.jdk.programs import generate_jdk_program, generate_kernel
from oopsieve.fuzz.generator.programs import generate_program
from oopsieve.fuzz.subjects.jdk.attempts import attempts
from oopsieve.fuzz.subjects.jdk.batch import Batch
from oopsieve.fuzz.subjects.jdk.benches import close_benches
from oopsieve.fuzz.subjects.jdk.expected import Expected
from oopsieve.fuzz.subjects.jdk.plan import JdkPlan, Target
from oopsieve.fuzz.subjects.jdk.trial import BATCH, dialect_of, run_batch, valid_program
from oopsieve.fuzz.subjects.jdk.workbench import Launch, Task, Workbench
from oopsieve.hotspot.harness.transcript import Transcript
from oopsieve.hotspot.jvm.process import Jvm, Stalled
from support import QUICK, corpus_case, jvm_case_of

FLAGS = tuple(QUICK.split())
INTERPRETED = Setup("serial", ("-Xint",), collections=1)
COUNTS = "static int n = 9; int main() { int h; for (int i = 0; i < n; i++) h = h * 31 + i; return h; }"


def run(bench, programs, setup, task=Task.TEST, **settings):
    with bench.compiled(programs, setup) as compiled:
        batch = Batch(bench, compiled, setup, task, **settings)
        return batch, dict(batch.failures())


def expected_of(*texts):
    return [Expected(jvm_case_of(text).program) for text in texts]


def test_a_jdk_is_asked_what_it_has(bench17, bench25):
    assert set(bench17.jdk.collectors) == {"zgc-single", "shenandoah-lrb", "g1", "parallel", "serial"}
    assert set(bench25.jdk.collectors) == {"zgc-gen", "shenandoah-lrb", "g1", "parallel", "serial"}
    assert [bench.jdk.has("-XX:+UseCompactObjectHeaders") for bench in (bench17, bench25)] == [False, True]
    assert [bench.jdk.version[0] for bench in (bench17, bench25)] == [17, 25]


@pytest.mark.parametrize("release", [11, 21, 25])
def test_java_means_what_the_interpreter_says(bench25, monkeypatch, release):
    monkeypatch.setattr(bench25, "release", release)
    generators = (generate_program, partial(generate_jdk_program, dialect=Dialect(release, has_vector_api=True)))
    programs = [valid_program(generate, f"{release} {index}") for generate in generators for index in range(40)]
    batch, failures = run(bench25, [*programs, Expected(corpus_case("every-intrinsic").program)], INTERPRETED)
    assert (failures, batch.as_c2, batch.counts["cleared_referents_judged"] > 0) == ({}, set(), True)


def test_names_and_dead_code_that_javac_would_refuse(bench25):
    programs = expected_of(
        """class String { String this; int outcome; } class Program0 { } object String System = {this: System};
        static String final; static int input = 3; static double Double = NaN;
        int wait(int CheckedProgram, String _) {
            poll; int true = cas(_.this, System, null); xchg(final, _); return CheckedProgram + true;
        }
        run wait(4, System); late { input = 4; }""",
        "int main() { int n; while (1 < 0) n++; for (n = 5; 2 > 3 * 1; n++) {} return n; n++; } run main();",
        "int main() { int n; while (0 == 0) { if (n > 3) return n; n++; } n = 9; } run main();",
        "int main() { int n; do { n++; break; n++; } while (0 == 0); return n; } run main();",
        "int main(int n) { if (n > 0) return 1; else return 2; n++; } run main(0);",
        "int main() { int n; do { return 1; } while (n < 1); n++; } run main();",
        "int main() { int n; while (1 / 0 < 1) n++; return n; } run main();",
        "long main() { while (NaN != NaN) break; return -9223372036854775808L - -1 + (int) -Infinity; } run main();",
    )
    assert run(bench25, programs, INTERPRETED)[1] == {}


@pytest.mark.parametrize(
    ("body", "other"),
    [
        ("return 1;", "return 2;"),
        ("d = 0.0;", "d = -0.0;"),
        ("p.next = p;", "p.next = new Node();"),
        ("p.next.value = 1;", "p.next.value = 2;"),
        ("big = new long[99]; big[50] = 1L;", "big = new long[99]; big[51] = 1L;"),
        ("offheap[3] = 1L;", "offheap[3] = 2L;"),
        ("p.value = 1 / p.value;", "p = null; p.value = 1;"),
        ("if (late_ == 1) d = 1.0;", "if (late_ == 1) d = 2.0;"),
    ],
)
def test_each_part_of_an_outcome_is_compared(bench25, body, other):
    frame = """class Node { Node next; int value; } object Node a = {next: b}; object Node b = {}; static Node root = a;
    static double d; static long[] big; static int late_; int main(Node p) { %s } late { late_ = 1; } run main(a);"""
    right, wrong, twin = expected_of(frame % body, frame % body, frame % other)
    wrong.outcomes = twin.outcomes
    failures = run(bench25, [right, wrong], INTERPRETED)[1]
    assert {name: failure.rule for name, failure in failures.items()} == {"Program1": "wrong-result"}


@pytest.mark.parametrize(
    ("bench", "collector", "flags"),
    [
        ("bench17", "zgc-single", "-XX:ZFragmentationLimit=0"),
        ("bench17", "g1", "-XX:+ExplicitGCInvokesConcurrent -XX:MaxTenuringThreshold=0"),
        ("bench25", "zgc-gen", "-XX:ZFragmentationLimit=0"),
        ("bench25", "shenandoah-lrb", "-XX:ShenandoahGarbageThreshold=0 -XX:ShenandoahImmediateThreshold=100"),
    ],
)
def test_programs_run_as_c2_code_while_their_objects_move(request, bench, collector, flags):
    programs = [valid_program(generate_jdk_program, f"{collector} {index}") for index in range(20)]
    batch, failures = run(request.getfixturevalue(bench), programs, Setup(collector, (*FLAGS, *flags.split())))
    assert (failures, batch.counts["jvms"]) == ({}, 1)
    assert len(batch.exercised) >= 18
    assert batch.counts["deoptimizations"] >= 3


@pytest.mark.parametrize(("flag", "as_c2"), [("-XX:+DisableExplicitGC", 1), ("-XX:TieredStopAtLevel=1", 0)])
def test_a_run_without_c2_or_collections_is_wasted(bench25, flag, as_c2):
    batch, _ = run(bench25, expected_of(COUNTS + "run main();"), Setup("g1", (FLAGS[0], flag)))
    assert (len(batch.as_c2), batch.exercised) == (as_c2, set())


def test_a_crash_costs_only_its_own_program(bench25):
    divides = "static int n = 1; int main() { return 1 / n; } late { n = 0; } run main();"
    programs = expected_of(*[COUNTS + "run main();"] * 2, divides, *[COUNTS + "run main();"] * 3)
    setup = Setup("g1", (*FLAGS, "-XX:AbortVMOnException=java.lang.ArithmeticException"))
    batch, failures = run(bench25, programs, setup, group=4)
    assert (list(failures), len(batch.exercised), batch.counts["jvms"]) == (["Program2"], 5, 2)
    assert b"ArithmeticException" in failures["Program2"].logs["hs_err"]


def test_a_crash_that_names_no_program_is_bisected(bench25, monkeypatch):
    divides = "static int n = 1; int main() { return 1 / n; } late { n = 0; } run main();"
    launch = bench25.launch
    monkeypatch.setattr(bench25, "launch", lambda *arguments: launch(*arguments)._replace(suspect=None))
    setup = Setup("g1", (*FLAGS, "-XX:AbortVMOnException=java.lang.ArithmeticException"), collections=1)
    assert list(run(bench25, expected_of(divides.replace("0", "2"), divides, COUNTS + "run main();"), setup)[1]) == [
        "Program1"
    ]


@pytest.mark.parametrize("dies_when_free_too", [False, True])
def test_a_crash_that_needs_several_programs_is_searched_for_once(bench25, monkeypatch, dies_when_free_too):
    launch, sizes = Batch._launch, []

    def dying_in_company(batch, names, setup):
        sizes.append(len(names))
        if len(names) > 4 and (setup.is_scheduled or dies_when_free_too):
            transcript = Transcript({})
            transcript.begun = dict.fromkeys(names)
            return Launch(transcript, {}, Failure("crash", "", "it died", Oracle.JVM, signature="marking"), None, ())
        return launch(batch, names, setup) if len(names) > 4 else Launch(Transcript({}), {}, None, None, ())

    monkeypatch.setattr(Batch, "_launch", dying_in_company)
    setup = Setup("g1", FLAGS, collections=1, recompilations=(("-XX:LoopUnrollLimit=0",),))
    batch, failures = run(bench25, expected_of(*[COUNTS + "run main();"] * 8), setup)
    assert (sizes, batch.counts["crashes_untraced"]) == ([8, 4, 4, 7], 1)
    assert (len(failures), len(batch.exercised)) == ((2, 0) if dies_when_free_too else (1, 7))


def test_secrets_in_the_environment_do_not_reach_a_jvm(bench25, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Dpassword=hunter2")
    setup = Setup("g1", (*FLAGS, "-XX:AbortVMOnException=java.lang.ArithmeticException"))
    (crash,) = run(bench25, expected_of("int main(int n) { return 1 / n; } run main(0);"), setup)[1].values()
    assert b"hunter2" not in crash.logs["hs_err"]


def test_a_hung_jvm_is_ended_and_the_batch_goes_on(bench25):
    hangs, fine = expected_of(*["static int n = 2; void main() { while (n != 0) n = n - 2; } run main();"] * 2)
    ((static, two),) = hangs.program.statics
    hangs.program = replace(hangs.program, statics=((static, replace(two, value=1)),))
    batch, failures = run(bench25, [hangs, fine], Setup("g1", FLAGS), patience=6)
    assert ({name: failure.signature for name, failure in failures.items()}, batch.as_c2) == (
        {"Program0": HANG},
        {"Program1"},
    )


def test_a_program_that_crawls_is_dropped_and_the_batch_goes_on(bench25, monkeypatch):
    source = bench25.java_source
    crawling = "void reset() { java.util.concurrent.locks.LockSupport.parkNanos(500_000_000);"

    def with_a_slow_first(name, *given):
        return [
            line.replace("void reset() {", crawling) if name == "Program0" else line for line in source(name, *given)
        ]

    monkeypatch.setattr(bench25, "java_source", with_a_slow_first)
    setup = Setup("g1", (*FLAGS, "-Dwarm.up.limit=3000"), collections=1)
    batch, failures = run(bench25, expected_of(*[COUNTS + "run main();"] * 2), setup)
    assert (failures, batch.counts["programs_too_slow"], batch.exercised) == ({}, 1, {"Program1"})


def test_a_screen_that_stalls_is_repeated_one_probe_at_a_time(bench25, monkeypatch):
    launch, launched = Batch._launch, []

    def stalling(batch, names, setup):
        launched.append(list(names))
        done = launch(batch, names[:1], setup)
        stalled = done._replace(
            transcript=Transcript({}), death=Failure("crash", "", "it hung", Oracle.JVM, signature=HANG)
        )
        return stalled if len(names) > 1 else done

    monkeypatch.setattr(Batch, "_launch", stalling)
    case = corpus_case("jdk/8282045-exit-within-loop")
    with bench25.compiled([Expected(case.program)] * 2, case.setup) as compiled:
        assert list(Batch(bench25, compiled, case.setup, Task.SCREEN).failures()) == []
    assert launched == [["Program0", "Program1"], ["Program0"], ["Program1"]]


def test_a_process_is_ended_even_if_it_keeps_printing(tmp_path):
    with pytest.raises(Stalled), Jvm(["sh", "-c", "while :; do echo $$; sleep 0.05; done"], tmp_path, 0.5) as jvm:
        list(jvm.lines())
    with pytest.raises(ProcessLookupError):
        os.kill(int(jvm.tail[0]), 0)


def test_a_loop_that_polls_answers_and_one_that_does_not_is_found(buggy):
    unpolled = corpus_case("jdk/8282045-exit-within-loop")
    twin = replace(
        unpolled,
        setup=unpolled.setup._replace(
            flags=(*unpolled.setup.flags, "-XX:+UseCountedLoopSafepoints", "-XX:LoopStripMiningIter=1")
        ),
    )
    assert re.match(
        "a safepoint request was answered only when the loop had ended", next(attempts(buggy, unpolled)).failure.detail
    )
    assert next(attempts(buggy, twin))[:2] == (None, None)
    programs = [*expected_of(COUNTS + "probe { n = 2000000000; } run main();"), Expected(unpolled.program)]
    assert "Program1" in run(buggy, programs, unpolled.setup, Task.SCREEN)[1]
    batch, failures = run(buggy, programs[:1], unpolled.setup, Task.PROBE)
    assert (failures, batch.as_c2) == ({}, {"Program0"})


@pytest.mark.parametrize("flag", ["-XX:-UseCountedLoopSafepoints", "-XX:LoopStripMiningIterShortLoop=2147483647"])
def test_no_probe_is_judged_where_the_flags_ask_for_no_polls(bench25, flag):
    probe = expected_of(COUNTS + "probe { n = 2000000000; } run main();")
    batch, failures = run(bench25, probe, Setup("g1", (*FLAGS, flag), 0), Task.SCREEN)
    assert (failures, batch.loops_poll) == ({}, False)


def test_a_probe_that_ends_at_once_says_nothing_unless_c2_removed_its_loop(bench25):
    case = jvm_case_of(COUNTS + "probe { n = 3; } run main();", more="collections: 0")
    assert "too soon" in next(attempts(bench25, case)).shortfall
    assert next(attempts(bench25, corpus_case("jdk/8220374-strip-mined-loop-never-polls")))[:2] == (None, None)


@pytest.mark.parametrize(("flag", "shortfall"), [("-Xbatch", None), ("-Xint", "it never ran as C1 code")])
def test_a_case_for_c1_alone_passes_if_c1_compiled_it(bench25, flag, shortfall):
    case = jvm_case_of(COUNTS + "run main();")
    case = replace(case, setup=Setup("g1", ("-XX:TieredStopAtLevel=3", flag), 1))
    assert next(attempts(bench25, case))[:2] == (None, shortfall)


@pytest.mark.slow
def test_a_slow_program_has_not_hung(bench25):
    slow = "long main() { long h = 7L; for (int i = 0; i < 40000; i++) h = h / 3L + (h << 20); return h; } run main();"
    interpreted = Setup("serial", ("-XX:TieredStopAtLevel=0",), collections=0)
    (expected,) = expected_of(slow)
    expected.steps = 1  # so that its warm-up is not cut short
    assert run(bench25, [expected], interpreted, patience=3)[1] == {}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_a_jvm_that_is_killed_from_outside_is_no_finding(bench25, monkeypatch, number):
    lines, pending = Jvm.lines, [number]

    def killing(jvm):
        for line in lines(jvm):
            if line == "@@ compiled" and pending:
                os.kill(jvm._process.pid, pending.pop())
            yield line

    monkeypatch.setattr(Jvm, "lines", killing)
    batch, failures = run(bench25, expected_of(*[COUNTS + "run main();"] * 3), Setup("g1", FLAGS, collections=200))
    assert ([failure.is_environmental for failure in failures.values()], len(batch.exercised) >= 2) == ([True], True)


def test_a_crash_of_c2_itself_names_its_program_and_leaves_a_replay_log(bench25):
    setup = Setup("g1", (*FLAGS, "-XX:CompileCommand=MemLimit,Program1$UnderTest::*,1k~crash"))
    batch, failures = run(bench25, expected_of(*[COUNTS + "run main();"] * 3), setup)
    assert (list(failures), batch.exercised) == (["Program1"], {"Program0", "Program2"})
    assert ("while C2 compiled main" in failures["Program1"].detail, set(failures["Program1"].logs)) == (
        True,
        {"hs_err", "replay"},
    )


@pytest.fixture
def plan(bench25):
    yield JdkPlan(1, (Target(bench25.jdk, ("g1",)),), bench25.folder, proofs=Proofs.AUTO)
    close_benches()


def test_a_quick_batch_has_one_jvm_and_no_holds_probes_or_proofs(plan):
    (step,) = run_batch(plan, range(BATCH, BATCH + 10))
    counts = step.tally.counts
    assert [counts[key] for key in ("jvms", "holds", "probes", "nmethods_proved")] == [1, 0, 0, 0]
    assert (counts["compilations"] >= 30, counts["wasted_programs"] <= 1) == (True, True)


def test_a_program_that_javac_refuses_costs_only_itself(bench25, plan, monkeypatch):
    source = Workbench.java_source
    refused = valid_program(partial(generate_kernel, dialect=dialect_of([bench25.jdk], BATCH)), f"1 {BATCH + 1}")

    def spoilt(bench, name, expected, *more):
        return [*source(bench, name, expected, *more), "}" if expected.program == refused.program else ""]

    monkeypatch.setattr(Workbench, "java_source", spoilt)
    (step,) = run_batch(plan, range(BATCH, BATCH + 3))
    (suspicion,) = step.suspicions
    assert (suspicion.origin, suspicion.failure.is_environmental) == (f"program {BATCH + 1}", True)
    assert step.tally.counts["programs_run_as_c2"] == 2
