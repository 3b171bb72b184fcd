"""The interpreter allows exactly what the timing of the collector and the second mutator allows."""

import pytest
from oopsieve.fuzz.cases.registry import COLLECTORS
from oopsieve.fuzz.judging.harness import Harness
from oopsieve.model.heap_access import Sighting
from oopsieve.model.ir import program as ir
from oopsieve.oracles.reference.evaluation import OverLimit
from oopsieve.oracles.reference.timeline import IllegalTiming
from support import ZGC, case_of, counts_of

REFERENCES = """
class Node { Node next; }
object Node inner = {};
object Node outer = {next: inner};
object WeakReference<Node> toInner = {inner};
object WeakReference<Node> toOuter = {outer};
static WeakReference<Node> w = toInner;
static WeakReference<Node> v = toOuter;
static Node root;
"""


def is_legal(body, *seen):
    program = case_of(f"{REFERENCES} int main() {{ Node r; Node s; int x; {body} }} run main();").program
    sites = [statement.site for statement in program.statements() if isinstance(statement, ir.ReferentLoad)]
    runs = Harness(program, ZGC).interpreter.follow([*map(Sighting, sites, seen)])
    return not all(isinstance(run, IllegalTiming) for run in runs)


@pytest.mark.parametrize(
    ("body", "seen", "legal"),
    [
        ("r = w.get();", [True], True),
        ("r = w.get();", [False], True),
        ("r = w.get(); r = w.get();", [True, False], True),
        ("r = w.get(); r = w.get();", [False, True], False),  # it came back
        ("r = w.get(); s = w.get(); root = r;", [True, False], False),  # a live local holds it
        ("r = w.get(); s = w.get(); root = s;", [True, False], True),
        ("r = v.get(); root = r; r = null; s = w.get();", [True, False], False),  # a static leads to it
        ("r = v.get(); root = r; root = null; s = w.get();", [True, False], True),
        ("r = w.get(); s = v.get();", [False, True], False),  # it leads to an object that is gone
        ("r = v.get(); s = w.get();", [False, True], True),
        ("x = w.refersTo(null); r = w.get();", [True, True], False),
        ("x = w.refersTo(null); r = w.get();", [False, False], True),
        ("r = new Node(); x = w.refersTo(r);", [True], False),
        ("r = w.get(); r = w.get();", [True], False),  # a load was left out
    ],
)
def test_a_referent_may_go_only_when_nothing_strong_leads_to_it(body, seen, legal):
    assert is_legal(body, *seen) == legal


RACE = """
static volatile int v;
int main() {{ {} }}
mutator {{ v = 1; v = 2; }}
run main();
"""


@pytest.mark.parametrize(
    ("order", "results"),
    [("AB", {0}), ("ABss", {0}), ("sAB", {1, 11}), ("AsB", {0, 1}), ("sAsB", {1, 2, 11, 12}), ("ssAB", {2, 12, 22})],
)
def test_a_store_may_fall_on_either_side_of_the_access_that_is_logged_after_it(order, results):
    program = case_of(RACE.format("int a = v; int b = v; return 10 * a + b;")).program
    first, second, *_ = program.method("main").body
    log = [{"A": Sighting(first.site), "B": Sighting(second.site), "s": None}[step] for step in order]
    assert {run.outcome.result for run in Harness(program, ZGC).interpreter.follow(log)} == results


def test_what_the_mutator_writes_is_read_by_a_statement_of_its_own():
    with pytest.raises(OverLimit, match="can be read only by"):
        Harness(case_of(RACE.format("return v + 1;")).program, ZGC)


@pytest.mark.parametrize("gc", COLLECTORS)
@pytest.mark.parametrize("instruction", range(0, 12, 2))
def test_a_store_of_the_mutator_between_any_two_instructions_of_a_cas(gc, instruction):
    program = """
        class Node { } object Node a = {}; object Node b = {}; static volatile Node v = a;
        int main() { L: int swapped = cas(v, a, null); poll; return swapped; }
        mutator { v = b; }
        run main();
    """
    for phase in COLLECTORS[gc].runtime.transitions:
        events = [f"at start: {phase}", f"at L instruction {instruction}: store", "at any safepoint: next-phase"]
        assert counts_of(case_of(program, gc, "", events))["racing_stores"] == 1


def test_timing_may_lead_a_program_a_far_longer_way():
    body = "L: poll; int n = v; int total; for (int i = 0; i < 3000 * n; i++) { total += i; } return total;"
    assert counts_of(case_of(RACE.format(body), ZGC, "", ["at L: store"]))["racing_stores"] == 1
