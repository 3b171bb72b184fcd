from collections import Counter
from dataclasses import replace

import pytest
from oopsieve.fuzz.generator.builds import generate_options
from oopsieve.fuzz.generator.choices import Choices
from oopsieve.fuzz.generator.programs import generate_program
from oopsieve.fuzz.judging.harness import Harness
from oopsieve.fuzz.judging.replay import replay
from oopsieve.model.compiler.options import Optimization
from oopsieve.model.ir.arithmetic import MAX_INT, MAX_LONG
from oopsieve.model.machine.schedule import ANY_SITE, DEOPTIMIZE, EVERY_VISIT, NEXT_PHASE, Event
from oopsieve.oracles.proof.prover import prove_nmethod
from oopsieve.oracles.rules import Rule
from support import NODES, SHENANDOAH, ZGC, all_proved, build, case_of, find, instructions, patched

UP = "for (int i = 0; i < n; i++)"
# switch -> what it counts, a loop that it changes, and a near twin that it must leave alone
LOOP_SWITCHES = {
    Optimization.UNSWITCHING: (
        "unswitched_loops",
        f"{UP} {{ if (p == a) sum += i; else p.value = i; }}",
        f"{UP} {{ if (p == a) sum += i; else p = p.next; }}",
    ),
    Optimization.PEELING: ("peeled_loops", f"{UP} {{ sum += p.value; }}", f"{UP} {{ p = p.next; }}"),
    Optimization.PRE_POST_LOOPS: (
        "eliminated_range_checks",
        f"{UP} {{ if (i > 0) sum += numbers[i - 1]; }}",
        f"{UP} {{ sum += numbers[i / 2]; }}",
    ),
    Optimization.SINK_STORES: ("sunk_stores", f"{UP} {{ p.value = i; }}", f"{UP} {{ p.value = a.value + i; }}"),
    Optimization.UNROLLING: (
        "unrolled_loops",
        f"{UP} {{ sum += i; }}",
        "for (int i = 0; i != n; i++) { sum += i; }",
    ),
    Optimization.REMOVE_EMPTY_LOOPS: (
        "empty_loops",
        "do { sum += 2; } while (sum < n);",
        "do { sum += 2; a.value = sum; } while (sum < n);",
    ),
    Optimization.REMOVE_REDUNDANT_POLLS: (
        "redundant_polls",
        f"{UP} {{ do {{ sum += 1; }} while (sum < n); }}",
        f"{UP} {{ while (sum < n) {{ sum += 1; }} }}",
    ),
}
STRIPS = "strip-mining LoopStripMiningIter=2 LoopMaxUnroll=2"
EVERY_PASS = f"{STRIPS} {' '.join(LOOP_SWITCHES)}"


def looping(body, options, gc=ZGC):
    method = f"int main(Node p, int[] numbers, int n) {{ int sum; {body} return sum + a.value; }}"
    return case_of(
        f"{NODES} object int[] ints = {{1, 2, 3, 4, 5, 6, 7, 8}}; {method} run main(a, ints, 9);", gc, options
    )


def poll_distance(nmethod):
    return prove_nmethod(nmethod, {Rule.POLL_DISTANCE})[Rule.POLL_DISTANCE].verdict


def deoptimizing_in_turn(case):
    """The first failure, if the method deoptimizes at any one of its first safepoints while the collector runs."""
    harness, stepping = Harness(case.program, case.collector, case.fault), Event(ANY_SITE, EVERY_VISIT, NEXT_PHASE)
    schedules = [(stepping,), *((stepping, Event(ANY_SITE, visit, DEOPTIMIZE)) for visit in range(1, 7))]
    return harness.run(harness.compile(case.options).nmethods, schedules, sample=[0])


@pytest.mark.parametrize("switch", LOOP_SWITCHES)
@pytest.mark.parametrize(("others", "gc"), [("", ZGC), (STRIPS, SHENANDOAH)])
def test_each_pass_takes_its_loop_and_leaves_the_twin(switch, others, gc):
    count, *bodies = LOOP_SWITCHES[switch]
    for body, times in zip(bodies, (1, 0), strict=True):
        case = looping(body, f"{switch} {others}", gc)
        (nmethod,), counts = build(case)
        assert counts[count] == times
        assert not times or nmethod.code != build(looping(body, others, gc)).nmethods[0].code
        assert all_proved(nmethod)
        assert deoptimizing_in_turn(case) is None


@pytest.mark.parametrize("gc", [ZGC, SHENANDOAH])
def test_the_passes_work_together_and_only_main_loops_poll(gc):
    body = f"{UP} {{ p.value = i; if (n > 3) {{ if (i > 0) sum += numbers[i - 1]; }} }}"
    case = looping(body, EVERY_PASS, gc)
    (nmethod,), counts = build(case)
    passes = ("unswitched_loops", "peeled_loops", "pre_loops", "post_loops", "unrolled_loops", "sunk_stores")
    assert [name for name in passes if not counts[name]] == []
    assert counts["strips"] == len(nmethod.polls) == 2
    assert all_proved(nmethod)
    assert deoptimizing_in_turn(case) is None


def test_a_sunk_store_is_done_before_the_poll():
    case = looping(f"{UP} {{ p.value = i; }}", f"sink-stores {STRIPS}")
    assert deoptimizing_in_turn(case) is None
    assert deoptimizing_in_turn(replace(case, fault="store-sunk-past-poll"))[1].rule == "wrong-result"


@pytest.mark.parametrize(("target", "repeated"), [("total", 1), ("a.value", 0)])
def test_a_load_is_repeated_in_each_strip_only_if_no_strip_writes_its_slot(target, repeated):
    method = f"void main(int n) {{ int v = a.value; {UP} {{ v += 1; {target} = v; }} }}"
    case = case_of(f"{NODES} static int total; {method} run main(9);", options=f"sink-stores {STRIPS}")
    assert build(case).counts["strip_loads"] == repeated
    assert deoptimizing_in_turn(case) is None


@pytest.mark.parametrize(("type_", "top", "suffix"), [("int", MAX_INT, ""), ("long", MAX_LONG, "L")])
@pytest.mark.parametrize(("test", "stride"), [("<", 1), ("<=", 3), (">", -2), (">=", -1)])
def test_bounds_at_the_ends_of_the_range(type_, top, suffix, test, stride):
    loop = f"do {{ trips += 1; i += {stride}; if (trips == 12) break; }} while (i {test} limit);"
    ends = (-top - 1, -top + 6, 0, top - 9, top)
    for start, limit in ((start, limit) for start in ends for limit in ends):
        method = f"int main({type_} i, {type_} limit) {{ int trips; {loop} return trips; }}"
        case = case_of(f"{method} run main({start}{suffix}, {limit}{suffix});", options=EVERY_PASS)
        assert replay(replace(case, schedule=()), oracles={"emulator"}) == []
    assert build(case).counts["strips"] == build(case).counts["unrolled_loops"] == 1
    assert all_proved(build(case).nmethods[0])


@pytest.mark.parametrize("loop", ["for (long i = n; i < 99L; i += 3)", "for (long i = n; i > -99L; i -= 3)"])
def test_the_bound_on_a_strip_of_longs_is_exact(loop):
    (nmethod,), _ = build(looping(f"{loop} {{}}", "strip-mining LoopStripMiningIter=5"))
    assert [poll_distance(replace(nmethod, poll_budget=budget)) for budget in (5, 4)] == ["proved", "refuted"]


def test_the_bound_on_a_post_loop_is_exact():
    options = "strip-mining unrolling LoopStripMiningIter=1 LoopMaxUnroll=8"
    (nmethod,), _ = build(looping(f"{UP} {{ sum += i; }}", options))
    assert [poll_distance(replace(nmethod, poll_budget=budget)) for budget in (7, 6)] == ["proved", "refuted"]


@pytest.mark.parametrize("guard", [0, 1])
def test_the_pre_loop_and_post_loop_are_bounded_by_their_guards(guard):
    loop = "for (int i = p.value; i < n; i++) { if ((i & -4) == 0) sum += numbers[i]; }"
    (nmethod,), _ = build(looping(loop, f"pre-post-loops {STRIPS}"))
    guards = [instruction for instruction in instructions(nmethod) if instruction.mnemonic == "ja"]
    assert poll_distance(nmethod) == "proved"
    assert poll_distance(patched(nmethod, guards[guard])) == "refuted"


def test_a_strip_that_may_start_anywhere_is_not_proved():
    (nmethod,), _ = build(looping("do { n += 7; } while (n < 100);", STRIPS))
    assert poll_distance(nmethod) == "proved"
    assert poll_distance(patched(nmethod, find(nmethod, "jg "))) != "proved"  # n + 7 may now wrap


@pytest.mark.parametrize(("mask", "polls"), [(7, 0), (15, 1)])
def test_a_loop_counted_in_mid_body_goes_without_a_poll_only_if_it_is_short(mask, polls):
    loop = f"int end = n & {mask}; do {{ if (sum >= end) break; sum += 1; }} while (p.value != 0);"
    (nmethod,), _ = build(looping(loop, "strip-mining LoopStripMiningIter=100"))
    assert len(nmethod.polls) == polls
    assert poll_distance(nmethod) == "proved"
    if not polls:
        assert poll_distance(replace(nmethod, poll_budget=6)) == "refuted"


def generated(count):
    for index in range(count):
        choices = Choices.seeded(f"loops {index}")
        program = generate_program(choices)
        yield Harness(program, (ZGC, SHENANDOAH)[index % 2]).compile(generate_options(choices))


def test_random_programs_reach_every_pass_along_with_strip_mining():
    builds = Counter(name for _, counts in generated(300) if counts["strips"] for name in +counts)
    passes = [count for count, *_ in LOOP_SWITCHES.values()] + ["pre_loops", "post_loops", "short_loops"]
    assert [name for name in passes if builds[name] < 5] == []
    assert builds["strip_loads"]


def test_the_loops_of_random_programs_are_bounded():
    verdicts = [
        poll_distance(nmethod) for built in generated(40) if built.counts["strips"] for nmethod in built.nmethods
    ]
    assert len(verdicts) > 10
    assert set(verdicts) == {"proved"}
