"""Faults in the live code of real JVMs: finding the sites that run, planting, and `score --jdk`."""

import json
import os
import signal
from contextlib import contextmanager

import pytest
from oopsieve.fuzz.cases.header import Line
from oopsieve.fuzz.cases.jvm_schedule import read_schedule
from oopsieve.fuzz.generator.jdk.schedules import checking_flags, full_schedule
from oopsieve.fuzz.subjects.jdk.expected import Expected
from oopsieve.fuzz.subjects.jdk.planting import tries
from oopsieve.fuzz.subjects.jdk.planting.faults import KINDS
from oopsieve.fuzz.subjects.jdk.planting.survey import Survey
from support import G1, LRB, QUICK, ZGC_GEN, jvm_case_of, oopsieve

LOST = {kind.name: kind.lost for kind in KINDS}
HEAP = """
class Node { Node next; Node other; int value; long weight; }
object Node a = {next: b, other: c, value: 1};
object Node b = {value: 2};
object Node c = {value: 3};
object Node d = {value: 4};
static Node root = a;
static int n = 0;
"""
LOADS = "long main(Node p) { return p.next.weight; } run main(a);"
STORES = "void main(Node p, Node q) { p.next = q; } run main(a, d);"
CALLS = "int main(Node p) { poll; p.value = 9; return n; } run main(a);"
STORES_IN_ONE_BRANCH = "void main(Node p, Node q) { if (n == %d) { p.next = q; } } run main(a, d);"
TWO_LOOPS = """static int trips = 40; static int total;
void main(Node p) {
    for (int i = 0; i < trips; i++) { total = total * 3 + i; }
    int k = trips;
    while (k > 0) { k = k / 2; }
    p.value = k + 9;
} run main(a);"""
ALLOCATES = """static int[] first; static int[] last;
void main(Node p) { first = new int[1]; last = new int[1]; p.value = 9; } run main(a);"""
CALLS_TWO = """int one() { return n * 3 + 1; } int two() { return n * 5 + 2; }
int main(Node p) { int x; int y; x = one(); y = two(); p.value = x + y + 7; } run main(a);"""
LOADS_BETWEEN = CALLS_TWO.replace("y = two();", "p = root; y = two();")  # so the two calls have different maps


@contextmanager
def surveyed(bench, program, gc, kind, flags=QUICK):
    case = jvm_case_of(HEAP + program, gc, flags)
    flags = (*case.setup.flags, *checking_flags(gc), *bench.provable_flags(()))
    setup = case.setup._replace(flags=flags, collections=0, schedule=full_schedule(gc))
    with bench.compiled([Expected(case.program)], setup) as compiled:
        yield compiled, setup, Survey({LOST[kind]}).run(bench, compiled, setup)


@pytest.mark.parametrize(("tested", "expected"), [(0, [True]), (1, [])])
def test_only_a_site_that_runs_is_chosen(bench25, tested, expected):
    with surveyed(bench25, STORES_IN_ONE_BRANCH % tested, G1, "g1-satb-barrier", f"{QUICK} -Xcomp") as (_, _, reached):
        assert [each.took_slow_path for each in reached] == expected


@pytest.mark.parametrize(
    ("kind", "gc", "program"),
    [
        ("zgc-load-barrier", ZGC_GEN, LOADS),
        ("shenandoah-load-barrier", LRB, LOADS),
        ("g1-satb-barrier", G1, STORES),
        ("oop-map-at-call", G1, CALLS),
    ],
)
def test_a_planted_fault_is_seen_and_refuted(bench25, kind, gc, program):
    with surveyed(bench25, program, gc, kind) as (compiled, setup, reached):
        outcome = tries.try_fault(bench25, compiled, setup, reached[0].site)
    assert outcome.seen
    assert outcome.verdict == "refuted"


@pytest.mark.parametrize(
    ("kind", "program", "blind", "seeing"),
    [
        ("oop-map-at-poll", TWO_LOOPS, "at poll 1", "at poll 2"),
        ("oop-map-in-runtime", ALLOCATES, "at allocation 99", "at allocation 1"),
        ("oop-map-at-call", CALLS_TWO, "at poll 1", "at method 2"),
        ("oop-map-at-call", LOADS_BETWEEN, "at link 1", "at link 2"),
    ],
    ids=["poll", "allocation", "method", "link"],
)
def test_a_lost_entry_is_seen_only_if_the_run_stops_at_its_map(bench25, kind, program, blind, seeing):
    flags = f"{QUICK} -XX:LoopStripMiningIter=4 -XX:LoopMaxUnroll=0 -XX:MaxInlineSize=0 -XX:FreqInlineSize=0"
    with surveyed(bench25, program, G1, kind, f"{flags} -XX:-UseOnStackReplacement") as (compiled, setup, reached):
        last = max((each.site for each in reached), key=lambda site: (site.offset, site.location))

        def is_seen(place):
            schedule = read_schedule([Line(1, f"{place}: tenure; after: young")])
            return bool(tries.try_fault(bench25, compiled, setup._replace(schedule=schedule), last).seen)

        assert (is_seen(blind), is_seen(seeing)) == (False, True)


def test_a_survey_whose_jvm_dies_says_so(bench25):
    case, survey = jvm_case_of(HEAP + STORES, G1), Survey(())
    survey._watch = lambda pid: os.kill(pid, signal.SIGKILL)
    with bench25.compiled([Expected(case.program)], case.setup) as compiled:
        assert survey.run(bench25, compiled, case.setup) == []
    assert survey.troubles[0].startswith("a batch was left out, as with no fault planted signal 9 killed the JVM")


def test_a_fault_is_planted_in_the_oldest_jdk_too(bench17):
    with surveyed(bench17, CALLS, G1, "oop-map-at-call") as (compiled, setup, reached):
        outcome = tries.try_fault(bench17, compiled, setup, reached[0].site)
    assert (bool(outcome.seen), outcome.verdict) == (True, "refuted")


def test_a_fault_that_does_not_reach_the_jvm_is_neither_seen_nor_refuted(bench25, monkeypatch):
    monkeypatch.setattr(tries, "plant", lambda jvm, fault: None)
    with surveyed(bench25, STORES, G1, "g1-satb-barrier") as (compiled, setup, (reached,)):
        assert tries.try_fault(bench25, compiled, setup, reached.site)[:2] == (None, "proved")
        assert tries.try_fault(bench25, compiled, setup, reached.site._replace(code_size=1)) is None


@pytest.mark.slow
def test_score_plants_faults_in_generated_programs(newest_jdk):
    result = oopsieve("score", "--jdk", newest_jdk, "--fault", "G1-card-mark", "--sites", 2, "--jobs", 1, "--json")
    (score,) = json.loads(result.stdout)["faults"]
    assert (result.exit_code, score["name"], score["planted"], score["refuted"]) == (0, "g1-card-mark", 2, 2)
    assert score["seen"] == sum(site["seen"] is not None for site in score["sites"])


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--fault", "spill-before-heal"], "unknown kind of fault 'spill-before-heal'; with --jdk, expected zgc-load"),
        (["--fault", "zgc-store-barrier", "--gc", "g1"], "zgc-store-barrier needs zgc-gen"),
        (["--gentle"], "--gentle is for the model's faults"),
    ],
)
def test_score_refuses_what_a_jdk_cannot_do(jdk25, options, complaint):
    result = oopsieve("score", "--jdk", jdk25, *options)
    assert result.exit_code == 2
    assert complaint in result.stderr
