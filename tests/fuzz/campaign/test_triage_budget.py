"""Examining failures must leave time for the search."""

import json
import math

from oopsieve.fuzz.campaign.budget import Limits, OutOfTime, Promise, TriageBudget
from oopsieve.fuzz.subjects.model.subject import ModelSubject
from support import oopsieve


def test_a_new_kind_of_failure_is_examined_when_repeats_no_longer_are():
    budget = TriageBudget(Limits(seconds=600))
    budget.spend("poll", 50)
    assert [budget.allows(kind, 100) for kind in ("poll", "crash")] == [False, True]
    assert budget.allows("poll", 550)
    budget.spend("crash", 10)
    assert budget.allows("crash", 100)
    budget.spend("crash", 25)
    assert [budget.allows(kind, 550) for kind in ("crash", "wrong")] == [False, True]
    assert TriageBudget(Limits(triage_percent=100), spent=1e6, spent_on={"wrong": 1e6}).allows("wrong", 1)


def test_first_failures_of_their_kinds_have_a_bound_too():
    budget = TriageBudget(Limits(seconds=600))
    budget.spend("crash", 120)
    assert (budget.allows("wrong", 300), budget.allows("poll", 300, Promise.LOW)) == (True, False)
    budget.spend("wrong", 40)
    assert (budget.allows("stale", 400), budget.allows("stale", 900)) == (False, True)


def test_lost_polls_leave_room_for_a_second_wrong_result():
    budget = TriageBudget(Limits(seconds=600))
    budget.spend("poll", 70)
    budget.spend("wrong", 35)
    assert [budget.allows("wrong", 400, promise) for promise in (Promise.HIGH, Promise.USUAL)] == [True, False]


def test_one_failure_gets_at_most_half_of_what_is_left():
    assert TriageBudget(Limits(seconds=3600), spent=120).limit(200) == 300
    assert TriageBudget(Limits(triage_percent=100)).limit(200) == math.inf


def test_failures_are_left_only_once_the_run_fails_anyway_and_none_is_lost(tmp_path, monkeypatch):
    def campaign(out):
        options = ("--fault", "stable-test-wrong-bit", "--proofs", "none", "--programs", 6, "--seed", 3, "--jobs", 1)
        result = oopsieve("fuzz", *options, "--json", "--out", tmp_path / out)
        (finding,) = json.loads(result.stdout)["findings"]
        return result.exit_code, finding["occurrences"], len(list((tmp_path / out).glob("unexamined/*.case")))

    monkeypatch.setattr(TriageBudget, "allows", lambda *_: False)
    status, failures, left = campaign("unbounded")
    assert (status, failures > 1, left) == (1, True, 0)
    monkeypatch.setattr(ModelSubject, "has_slow_triage", True)
    assert campaign("bounded") == (1, 1, failures - 1)

    def examine_until_deadline(subject, *given):
        if subject.deadline < math.inf:
            raise OutOfTime
        return examine(subject, *given)

    examine = ModelSubject.examine
    monkeypatch.setattr(TriageBudget, "allows", lambda *_: True)
    monkeypatch.setattr(ModelSubject, "examine", examine_until_deadline)
    assert campaign("cut-short") == (1, 1, failures - 1)
