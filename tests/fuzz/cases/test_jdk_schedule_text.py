"""The text of schedules and recompilations for real JDKs."""

import pytest
from oopsieve.fuzz.cases.jvm_text import format_jvm_case
from oopsieve.fuzz.cases.reader import parse_case
from oopsieve.fuzz.generator.jdk.schedules import full_schedule
from oopsieve.hotspot.jvm.flags import COLLECTOR_SWITCHES
from oopsieve.model.text_error import TextError
from support import jvm_case_of

PROGRAM = "void main() { poll; } run main();"


@pytest.mark.parametrize("collector", COLLECTOR_SWITCHES)
def test_a_schedule_is_read_as_it_was_written(collector):
    rounds = "\n".join(map(str, full_schedule(collector)))
    case = jvm_case_of(
        PROGRAM, collector, more=f"recompile: -XX:+StressGCM -XX:StressSeed=1; -XX:-UseSuperWord\nschedule:\n{rounds}"
    )
    assert (case.setup.schedule, len(case.setup.recompilations)) == (full_schedule(collector), 2)
    assert parse_case(format_jvm_case(case)).case.setup == case.setup


def test_only_a_case_with_no_schedule_has_free_running_collections_unasked():
    setups = [jvm_case_of(PROGRAM, more=more).setup for more in ("", "schedule: before: marking")]
    assert [(setup.collections, len(setup.schedule)) for setup in setups] == [(6, 0), (0, 1)]


def test_case_spaces_and_line_ends_do_not_matter():
    plain = jvm_case_of(PROGRAM, more="schedule:\nbefore: tenure marking; at call 2: young")
    odd = jvm_case_of(PROGRAM, more="SCHEDULE:\r\n\r\n\tBEFORE :Tenure\tMARKING ;At Call 2:young; # why\r")
    assert odd.setup == plain.setup


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("schedule: before: markin", "did you mean marking"),
        ("schedule: at start: mark", "expected 'input: N'"),
        ("schedule: before: young; before: young", "only once"),
        ("schedule: at call 0: young", "count from 1"),
        ("schedule: at poll: young; at call 2: idle", "only once"),
        ("schedule: at poll 101: young", "up to 100"),
        ("schedule: input: -1", "takes 'late'"),
        ("schedule: renew: 8", "from 1 to 7"),
        ("schedule: after:" + " young" * 9, "more than 8"),
        ("recompile: -XX:+UseCompressedOops", "can change"),
        ("recompile: -XX:StressSeed=1/2", "can change"),
        ("recompile: -XX:LoopStripMiningIter=2\nprove: all", "whose code is proved"),
    ],
)
def test_a_bad_line_is_refused_with_its_cause(text, cause):
    with pytest.raises(TextError) as refusal:
        jvm_case_of(PROGRAM, more=text)
    assert (refusal.value.line, cause in refusal.value.cause) == (4, True)
