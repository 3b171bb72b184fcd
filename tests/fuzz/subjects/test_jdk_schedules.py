"""Schedules on real JDKs: that they hold, that their checks see damage, and that a stuck one blames no JDK."""

import os
import signal
import time
from dataclasses import replace

import psutil
import pytest
from oopsieve.fuzz.campaign.budget import OutOfTime
from oopsieve.fuzz.cases.jvm_case import Setup
from oopsieve.fuzz.generator.jdk.barrier_kernels import generate_barrier_kernel
from oopsieve.fuzz.generator.jdk.schedules import checking_flags, full_schedule
from oopsieve.fuzz.subjects.jdk import failures, workbench
from oopsieve.fuzz.subjects.jdk.attempts import attempts
from oopsieve.fuzz.subjects.jdk.batch import Batch
from oopsieve.fuzz.subjects.jdk.expected import Expected
from oopsieve.fuzz.subjects.jdk.triage import interpreted, standalone
from oopsieve.fuzz.subjects.jdk.trial import valid_program
from oopsieve.fuzz.subjects.jdk.workbench import Task
from oopsieve.oracles.rules import Rule
from patched_jvms import MISTAKES, patched_jdk
from support import QUICK, jvm_case_of

FLAGS = tuple(QUICK.split())
# Statics lead to both nodes all along, so no outcome could show that a barrier was left out.
STORES = """class Node { Node next; int value; }
object Node a = {next: b}; object Node b = {value: 7}; static Node first = a; static Node second = b;
int main() { Node p = first; p.next = new Node(); return 1; } run main();"""
LOADS = """class Node { Node next; int value; }
object Node a = {next: b}; object Node b = {value: 7}; static Node first = a;
int main() { return first.next.value; } run main();"""
LOOKS = """class Node { } object Node doomed = {}; object WeakReference<Node> w = {doomed};
static WeakReference<Node> weak = w; static int total;
void main() { int gone; %s total = gone; } run main();"""
LOOKS_IN_A_LOOP = LOOKS % "for (int i = 1; i < 194; i += 4) { gone = weak.refersTo(null); if (i >= 0) { } }"


def scheduled(program, gc, *rounds, flags=""):
    return jvm_case_of(program, gc, " ".join((QUICK, *checking_flags(gc), flags)), "\n".join(("schedule:", *rounds)))


@pytest.mark.parametrize(
    ("bench", "collector", "checks"),
    [
        pytest.param("bench17", "zgc-single", ["old_copies_poisoned"], marks=pytest.mark.slow),
        ("bench17", "shenandoah-lrb", ["satb_audits", "old_copies_poisoned"]),
        pytest.param("bench25", "zgc-gen", [], marks=pytest.mark.slow),
        ("bench25", "g1", ["satb_audits", "card_audits"]),
    ],
)
def test_right_code_passes_every_kind_of_round(request, bench, collector, checks):
    bench = request.getfixturevalue(bench)
    programs = [valid_program(generate_barrier_kernel, f"kernel {index}") for index in range(12)]
    changes = (("-XX:+StressGCM", "-XX:StressSeed=1"),)
    # Under ZGC, C2's code for clear is not right (JDK-8394685), and can crash the marking.
    cure = ["-XX:DisableIntrinsic=_Reference_clear0"] if collector == "zgc-gen" else []
    setup = Setup(collector, (*FLAGS, *checking_flags(collector), *cure), 0, (), full_schedule(collector), changes)
    with bench.compiled(programs, setup) as compiled:
        batch = Batch(bench, compiled, setup, Task.TEST)
        assert (list(batch.failures()), batch.unheld) == ([], None)
    assert batch.counts["compilations"] >= 20
    assert min(batch.counts[key] for key in ("holds", "runs_stopped", *checks)) >= 10


@pytest.mark.parametrize(
    ("mistake", "gc", "program", "round_", "damage"),
    [
        ("g1-satb-active-offset", "g1", STORES, "before: marking", "a lost SATB entry: Node.next"),
        ("g1-young-card-value", "g1", STORES, "before: tenure; after: young", "a lost card"),
    ],
    ids=["satb", "card"],
)
def test_damage_is_seen_where_the_outcome_hides_it(
    bench25, monkeypatch, tmp_path, mistake, gc, program, round_, damage
):
    case = scheduled(program, gc, round_)
    assert next(attempts(bench25, case))[:2] == (None, None)
    mistake = next(each for each in MISTAKES if (each.name, each.release) == (mistake, 25))
    monkeypatch.setattr(bench25, "jdk", replace(bench25.jdk, root=patched_jdk(bench25.jdk.home, mistake, tmp_path)))
    failure = next(attempts(bench25, case)).failure
    assert failure.detail.startswith(damage)
    (alone,) = bench25.run_standalone("T", standalone(bench25, "T", case, failure), [case.setup])
    assert alone.detail.startswith(damage)


def test_a_lost_card_for_an_object_of_the_initial_heap_shows_only_if_that_is_young(bench25, monkeypatch, tmp_path):
    program = """class Node { Node next; } object Node a = {}; object Node b = {};
    static Node first = a; static Node second = b; void main() { first.next = second; } run main();"""
    rounds = "renew: 2; after: young", "renew: 1; after: young", "before: tenure; after: young"
    assert next(attempts(bench25, scheduled(program, "g1", *rounds)))[:2] == (None, None)
    mistake = next(each for each in MISTAKES if (each.name, each.release) == ("g1-young-card-value", 25))
    monkeypatch.setattr(bench25, "jdk", replace(bench25.jdk, root=patched_jdk(bench25.jdk.home, mistake, tmp_path)))
    assert next(attempts(bench25, scheduled(program, "g1", *rounds[1:])))[:2] == (None, None)
    assert next(attempts(bench25, scheduled(program, "g1", rounds[0]))).failure.detail.startswith("a lost card")


def test_a_young_collection_within_the_run_is_not_taken_for_a_lost_entry(bench25):
    """It moves the object that was logged."""
    allocates = STORES.replace("return 1;", "for (int i = 0; i < 60; i++) junk = new long[1000]; return 1;")
    case = scheduled(f"static long[] junk; {allocates}", "g1", *["before: marking"] * 3)
    case = replace(case, setup=case.setup._replace(flags=(*case.setup.flags, "-Xmn2m")))
    with bench25.compiled([Expected(case.program)] * 6, case.setup) as compiled:
        batch = Batch(bench25, compiled, case.setup, Task.TEST)
        assert (list(batch.failures()), batch.counts["satb_audits"] < 18) == ([], True)


def run_edited(bench, monkeypatch, case, old, new):
    """Runs Java that does what code with a faulty barrier would."""
    source = bench.java_source
    monkeypatch.setattr(bench, "java_source", lambda *given: [line.replace(old, new) for line in source(*given)])
    return next(attempts(bench, case)).failure


def test_a_read_of_an_old_copy_fails(bench25, monkeypatch):
    case = scheduled(LOADS, "shenandoah-lrb", "before: relocating", flags="-XX:-UseCompressedOops")
    assert next(attempts(bench25, case))[:2] == (None, None)
    stale = 'OffHeap.UNSAFE.getLong(first, Internals.offsetOf(Node.class, "next"))'
    read = f'OffHeap.UNSAFE.getInt({stale} + Internals.offsetOf(Node.class, "value"))'
    failure = run_edited(bench25, monkeypatch, case, "first.next.value", read)
    assert failure.detail.startswith(f"the result is {0x5A5A5A5A}, but should be 7")


def test_a_referent_that_is_kept_alive_is_seen(bench25, monkeypatch):
    case = scheduled(LOOKS % "gone = weak.refersTo(null);", "g1", "before: tenure marking")
    assert next(attempts(bench25, case))[:2] == (None, None)
    failure = run_edited(bench25, monkeypatch, case, "weak.refersTo(null)", "weak.get() == null")
    assert failure.detail.startswith("a referent outlived a marking")


def test_a_program_may_clear_a_referent_that_it_keeps_and_the_collector_may_not(bench17, monkeypatch):
    """A later G1 overwrites a dead object, and then the outcome fails first."""
    body = "Node[] cell = new Node[1]; Node found = weak.get(); kept = found; weak.clear();"
    case = scheduled(f"static Node kept; {LOOKS % body}", "g1", "before: tenure marked")
    assert next(attempts(bench17, case))[:2] == (None, None)
    bits = "OffHeap.UNSAFE.getInt(weak, Referents.REFERENT)"
    without_barrier = f"OffHeap.UNSAFE.compareAndSwapInt(cell, Slots.ELEMENTS, 0, {bits}) ? cell[0] : null"
    failure = run_edited(
        bench17, monkeypatch, replace(case, setup=interpreted(case.setup)), "weak.get()", without_barrier
    )
    assert failure.detail.startswith("a reference was cleared")


@pytest.mark.slow
def test_a_crash_that_needs_the_stores_of_other_programs_is_traced_to_one(bench25):
    clears = scheduled(LOOKS % "weak.clear();", "zgc-gen", *["before: tenure marked; after: young"] * 12)
    slots = ", ".join(["a"] * 80)
    stores = jvm_case_of(f"""class Node {{ }} object Node a = {{}}; object Node[] b = {{{slots}}};
    static Node[] all = b; void main() {{ for (int i = 0; i < 80; i++) all[i] = a; }} run main();""")
    with bench25.compiled([Expected(clears.program), Expected(stores.program)], clears.setup) as compiled:
        ((name, crash),) = Batch(bench25, compiled, clears.setup, Task.TEST).failures()
    assert (name, crash.rule) == ("Program0", Rule.CRASH)
    alone = replace(clears, setup=clears.setup.harder(1, for_crash=True))
    assert [next(attempts(bench25, case)).failure is None for case in (clears, alone)] == [True, False]


def test_a_failing_run_does_not_hide_the_refutation_of_its_code(bench25):
    witness = "object WeakReference<Node> v = {doomed}; static WeakReference<Node> witness = v;"
    program = (LOOKS % "weak.clear();").replace("static int total;", f"{witness} static int total;")
    case = scheduled(program, "zgc-gen", "before: tenure marked; after: young", "prove: referent-kept-alive")
    seen = next(attempts(bench25, case)).failure
    what = "the store barrier of clear marks the referent that it drops under zgc-gen"
    refuted = next(attempts(bench25, case, sought=replace(seen, rule=Rule.REFERENT_KEPT_ALIVE, signature=what))).failure
    assert (seen.rule, refuted.rule) == (Rule.WRONG_RESULT, Rule.REFERENT_KEPT_ALIVE)


def test_marking_ends_at_a_loop_s_own_poll(bench25):
    """There, and only there, this JDK has the dead referent in an oop map."""
    flags = "-XX:LoopStripMiningIter=10"
    elsewhere = scheduled(LOOKS_IN_A_LOOP, "zgc-gen", "before: tenure marked; after: idle", flags=flags)
    assert next(attempts(bench25, elsewhere))[:2] == (None, None)
    case = scheduled(LOOKS_IN_A_LOOP, "zgc-gen", "before: tenure marked; at poll: idle", flags=flags)
    failure = next(attempts(bench25, case)).failure
    assert b"zverify_broken_object" in failure.logs["hs_err"]


def test_a_stuck_hold_is_no_failure_and_collections_run_freely_instead(bench25, monkeypatch):
    def stop_the_gate_keeper(moment, pid):
        for keeper in psutil.Process(pid).children():
            os.kill(keeper.pid, signal.SIGSTOP)

    launch = bench25.launch
    monkeypatch.setattr(workbench, "_HOLD_SHARE", 0.02)
    monkeypatch.setattr(bench25, "launch", lambda *given: launch(*given[:7], visitor=stop_the_gate_keeper))
    failure, shortfall, tally = next(attempts(bench25, scheduled(LOADS, "shenandoah-lrb", "before: relocating")))
    assert (failure, tally.counts["holds_stuck"], tally.counts["collections"] >= 6) == (None, 1, True)
    assert "its schedule could not be followed: a step of the schedule took more than 600 ms" in shortfall


@pytest.mark.slow
def test_a_gate_keeper_that_does_not_end_is_no_hang_of_the_jvm(bench25, monkeypatch):
    def stop_the_gate_keeper(moment, pid):
        for keeper in psutil.Process(pid).children() if moment == "ended" else ():
            os.kill(keeper.pid, signal.SIGSTOP)

    launch, case = bench25.launch, scheduled(LOADS, "shenandoah-lrb", "before: relocating")
    monkeypatch.setattr(bench25, "launch", lambda *given: launch(*given[:7], visitor=stop_the_gate_keeper))
    failure, _, tally = next(attempts(bench25, case, patience=10))
    assert (failure, tally.counts["holds_stuck"]) == (None, 1)


def test_a_standalone_test_whose_hold_is_stuck_has_not_passed(bench25):
    case = scheduled(STORES, "g1", "before: marking")
    source = standalone(bench25, "Test", case, None).replace("phases.reach(action, damage)", 'giveUp("on purpose")')
    (failure,) = bench25.run_standalone("Test", source, [case.setup])
    assert (failure.is_environmental, failure.detail) == (True, "oopsieve could not hold the collector: on purpose")


def test_a_standalone_test_with_preview_features_can_hold_the_collector(bench25):
    """JDK 25 has no value classes, so another preview feature stands in for them."""
    case = scheduled(LOADS, "shenandoah-lrb", "before: relocating")
    strict = "if (schedule == null && arguments.length instanceof byte) throw new Error(); // as a value class does\n"
    source = standalone(bench25, "Test", case, None).replace("if (schedule == null) {", strict + "if (false) {")
    assert strict in source
    flags = ["--enable-preview", *bench25.flags(case.setup)]
    assert list(bench25.run_test("Test", source, [flags], failures.thrown)) == [None]


@pytest.mark.slow
def test_a_hold_ends_before_the_programs_have_filled_the_heap(bench17):
    fills = "static long[] junk; void main() { for (int i = 0; i < 60; i++) junk = new long[1000]; } run main();"
    case = scheduled(fills, "zgc-single", "before: marking")
    case = replace(case, setup=case.setup._replace(flags=(*case.setup.flags, "-Xmx32m")))
    with bench17.compiled([Expected(case.program)] * 60, case.setup) as compiled:
        batch = Batch(bench17, compiled, case.setup, Task.TEST)
        assert (list(batch.failures()), batch.unheld, batch.counts["holds_missed"] > 0) == ([], None, True)


def test_a_jdk_that_is_too_old_to_hold_says_so(bench17, monkeypatch):
    monkeypatch.setattr(bench17, "jdk", replace(bench17.jdk, version=(11, 0, 1)))
    failure, shortfall, tally = next(attempts(bench17, scheduled(STORES, "g1", "before: marking")))
    assert (failure, "JDK 17 or later" in shortfall, tally.counts["collections"] >= 6) == (None, True, True)


def test_a_recompilation_takes_its_flags_and_is_named_in_a_failure(bench25):
    loop = "static int n = 900; int main() { int h; for (int i = 0; i < n; i++) h = h * 31 + i; return h; }"
    case = jvm_case_of(
        f"{loop} late {{ n = 3; }} run main();", more="recompile: -XX:LoopMaxUnroll=1; -XX:LoopMaxUnroll=2\nschedule:"
    )
    expected = Expected(case.program)
    expected.outcomes["1:"] = "returns 0 3"
    with bench25.compiled([expected], case.setup) as compiled:
        batch = Batch(bench25, compiled, case.setup, Task.TEST)
        ((_, failure),) = batch.failures()
    assert (batch.counts["compilations"], batch.counts["jvms"]) == (3, 1)
    assert case.setup.of_compilation(failure.compilation).recompilations == (("-XX:LoopMaxUnroll=2",),)


def test_a_run_that_a_deadline_cuts_short_is_not_taken_for_a_hang(bench25):
    tries = attempts(bench25, scheduled(STORES, "g1", "before: marking"))
    assert next(tries).failure is None
    with pytest.raises(OutOfTime), bench25.until(time.monotonic() + 0.01):
        next(tries)
