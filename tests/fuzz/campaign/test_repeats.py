"""Which failures a campaign takes for repeats, on the model and on a JDK."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from oopsieve.fuzz.campaign.records import Suspicion
from oopsieve.fuzz.campaign.repeats import saved_repeats
from oopsieve.fuzz.cases.jvm_text import format_jvm_case
from oopsieve.fuzz.cases.reader import parse_case
from oopsieve.fuzz.cases.writer import format_case
from oopsieve.fuzz.findings.cause import Cause
from oopsieve.fuzz.findings.failure import Failure, Oracle
from oopsieve.fuzz.findings.finding import History
from oopsieve.fuzz.judging.replay import replay
from oopsieve.fuzz.subjects.jdk import causes as jdk
from oopsieve.fuzz.subjects.jdk.attempts import attempts
from oopsieve.fuzz.subjects.jdk.ingredients import narrowed_to, operations_of, shape_of
from oopsieve.fuzz.subjects.model import causes as model
from oopsieve.model.faults import FAULTS
from oopsieve.oracles.rules import Rule
from support import DATA, corpus_case

OUT = Path("out")


def feed(causes, suspect, entries, note=None):
    """Does what a campaign does with one failure. With a note, a new finding is marked as known."""
    entry = causes.examine(suspect, entries)
    if entry.finding.history:
        entry.finding.occurrences += 1
    else:
        entry.finding.history = History("a build", "a build", note=note)
        entries.append(entry)
    return entry


def feed_model(name, entries, note=None):
    case = corpus_case(name)
    suspicion = Suspicion("the model", 1, f"program {len(entries)}", format_case(case), replay(case)[0])
    return feed(model.ModelCauses(OUT), model.Suspect(suspicion, case), entries, note)


@pytest.mark.slow
def test_most_faults_are_findings_of_their_own():
    entries = []
    for name in FAULTS:
        feed_model(name, entries)
    assert len(entries) >= 35


def test_a_known_finding_takes_less_than_a_new_one_and_learns_nothing():
    for note, findings in ((None, 1), ("JDK-1", 2)):
        entries = []
        before = replace(feed_model("strip-limit-unused", entries, note).cause)
        feed_model("removed-loop-takes-poll", entries)
        assert (len(entries), entries[0].cause == before) == (findings, note is not None)


@pytest.mark.parametrize(("name", "is_repeat"), [("patch-ignores-prefix", True), ("region-test-too-coarse", False)])
def test_only_a_rare_symptom_outweighs_a_difference_in_blame(name, is_repeat):
    entry = feed_model(name, [])
    assert bool(model.ModelCauses(OUT).is_same(entry, replace(entry.cause, cures=frozenset(["osr"])))) == is_repeat


def test_a_repeat_is_saved_with_its_evidence_and_replays():
    entries = []
    first = feed_model("spill-before-heal", entries, "JDK-1")
    assert feed_model("spill-before-heal", entries) is first
    (repeat,) = saved_repeats(OUT)
    assert (repeat.finding, "an oop lacks its barrier" in repeat.evidence) == (Path(first.finding.case).name, True)
    assert replay(parse_case(repeat.text).case)


def test_a_stored_cause_is_worked_out_again_and_an_unreadable_one_explains_nothing():
    entries = []
    first = feed_model("spill-before-heal", entries, "JDK-1")
    whole, first.cause = first.cause, (stored := Cause("", frozenset(), frozenset(), frozenset(["bad-oop-used"])))
    assert (feed_model("spill-before-heal", entries), first.cause) == (first, whole)
    first.cause = stored
    Path(first.finding.case).write_text("junk")
    assert feed_model("spill-before-heal", entries) is not first


def jdk_suspect(bench, case, failure):
    return jdk.Suspect(bench, Suspicion("jdk", 1, "program 7", format_jvm_case(case), failure), case)


def test_the_lost_polls_of_one_jdk_have_different_ingredients():
    names = "8220374-strip-mined-loop-never-polls", "8241492-range-wider-than-an-int", "8282045-exit-within-loop"
    names += "call-on-one-path-costs-the-poll", "long-loop-with-exit-within", "nest-loses-its-outer-poll"
    programs = [corpus_case(f"jdk/{name}").program for name in names]
    assert len({(operations_of(program), shape_of(program, frozenset())) for program in programs}) == len(names)


@pytest.mark.parametrize("order", [1, -1])
def test_two_lost_polls_that_nothing_cures_are_two_findings(buggy, monkeypatch, order):
    """The prover is the judge, so that no time limit is. It says the same of both."""
    monkeypatch.setattr("oopsieve.fuzz.subjects.jdk.saving.reduce_on_jdk", lambda _, case, *__: [case])
    monkeypatch.setattr(jdk.cures, "COMMON_CURES", ("-XX:-RangeCheckElimination",))
    monkeypatch.setattr(jdk.cures, "rarer_cures", lambda _: [])
    causes, entries, suspects = jdk.JdkCauses(OUT, (), [], Counter()), [], []
    for path in sorted((DATA / "two-bugs").glob("*.case"))[::order]:
        case = parse_case(path.read_text().replace("program:", "prove: poll-distance\nprogram:")).case
        case = replace(case, program=replace(case.program, inputs=case.program.inputs[:-1]))  # without its probe
        suspects.append(jdk_suspect(buggy, case, next(attempts(buggy, case)).failure))
        feed(causes, suspects[-1], entries, "JDK-1")
    assert (len(entries), suspects[0].kind == suspects[1].kind) == (2, True)
    assert feed(causes, suspects[1], entries) is entries[1]
    assert [repeat.finding for repeat in saved_repeats(OUT)] == [Path(entries[1].finding.case).name]


def test_each_intrinsic_is_an_ingredient_of_its_own():
    text = "format: 1\ngc: g1\njvm:\nprogram: static int n = 3; int main() { return %s; } run main();"
    results = "Math.min(n, 1)", "Math.min(2, n + 1)", "Integer.bitCount(n)", "n + 1"
    first, twin, *others = (operations_of(parse_case(text % each).case.program) for each in results)
    assert (first == twin, len({first, *others})) == (True, 3)


def test_a_program_is_cut_down_to_a_finding_s_ingredients():
    text = """format: 1\ngc: g1\njvm:\nprogram: class Node { Node f; } object Node o = {}; static Node s = o;
        static long n = 3L;
        void main(Node r) { int i; int j; long k;
            for (i = 0; i < 3; i += 1) { for (j = 0; j < 3; j += 1) { r = new Node(); } cas(s.f, r, r); }
            for (k = 0L; k < n; k += 1L) { s = r; }
            synchronized (r) { xchg(s.f, s); }
        } run main(o);"""
    cause = Cause("", frozenset(), frozenset(), frozenset(), frozenset(["an atomic", "xchg"]))
    program = narrowed_to(cause, parse_case(text).case.program)
    assert [type(statement).__name__ for statement in program.statements()] == ["Loop", "Atomic"]
    assert (operations_of(program), shape_of(program, frozenset())) == (cause.operations, set())


def test_a_wait_under_the_usual_limit_is_confirmed_under_a_lower_one(monkeypatch):
    failure = Failure(Rule.POLL_DISTANCE, "", "late", Oracle.JVM)
    suspect = jdk_suspect(None, corpus_case("jdk/call-on-one-path-costs-the-poll"), failure)
    monkeypatch.setattr(jdk.triage, "confirmed", lambda _, case, __: case)
    monkeypatch.setattr(jdk, "decisive_attempt", lambda *_: suspect)  # it has the failure, as an attempt would
    assert "-XX:SafepointTimeoutDelay=150" in jdk._confirmed_as_short_wait(suspect).setup.flags
    other = jdk_suspect(None, suspect.case, replace(failure, rule=Rule.CRASH))
    monkeypatch.setattr(jdk, "decisive_attempt", lambda *_: other)
    assert jdk._confirmed_as_short_wait(suspect) is None
