"""A campaign over many runs: resuming, triage, and whatever may kill it."""

import json
import os
import re
import resource
import signal
import sqlite3
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, run

import psutil
import pytest
from oopsieve.fuzz.campaign import store
from oopsieve.fuzz.campaign.store import claimed
from oopsieve.fuzz.cases.jvm_case import Setup
from oopsieve.fuzz.judging.replay import replay
from oopsieve.fuzz.subjects.jdk import trial
from oopsieve.fuzz.subjects.jdk.expected import Expected
from oopsieve.fuzz.subjects.model import subject as model
from oopsieve.fuzz.subjects.model.triage import blamed, with_only
from oopsieve.fuzz.system.workers import Delay, LocalPool
from oopsieve.model.compiler.options import Optimization
from support import COMMAND, CORPUS, DATA, corpus_case, oopsieve

FAULTY = ("fuzz", "--fault", "stable-test-wrong-bit", "--proofs", "none", "--json")


def campaign(*arguments, out="out"):
    result = oopsieve(*FAULTY, "--out", out, *arguments)
    return result.exit_code, json.loads(result.stdout.replace(f"{out}/", ""))


def contents(totals, out="out"):
    cases = {path.name: path.read_text() for path in Path(out).glob("*.case")}
    return {key: value for key, value in totals.items() if key != "programs_this_run"}, cases


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """What 20 programs give in one run."""
    out = tmp_path_factory.mktemp("whole")
    status, totals = campaign("--programs", 20, "--seed", 3, "--jobs", 1, out=out)
    assert (status, len(totals["findings"]), totals["findings"][0]["occurrences"] > 3) == (1, 1, True)
    return contents(totals, out)


@contextmanager
def started(*arguments, **options):
    command = [*COMMAND, *FAULTY, "--out", "out", *map(str, arguments)]
    with Popen(command, stdout=PIPE, stderr=PIPE, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def await_finding(process):
    return Path(next(line for line in process.stderr if line.startswith("Found")).split()[-1])


def finished():
    """Goes on to 20 programs."""
    done = campaign("--programs", 1, "--jobs", 1)[1]["programs"]
    return contents(campaign("--programs", 20 - done, "--jobs", 1)[1])


def test_neither_resuming_nor_more_workers_change_anything(unbroken):
    assert campaign("--programs", 7, "--seed", 3, "--jobs", 3)[1]["programs"] == 7
    Path("out").rename("moved")
    status, totals = campaign("--programs", 13, "--jobs", 2, out="moved")
    assert (status, totals["programs_this_run"], contents(totals, "moved")) == (1, 13, unbroken)


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)]
)
def test_a_signal_loses_nothing_and_leaves_no_process(unbroken, number):
    with started("--seed", 3, "--programs", 18, "--jobs", 2) as process:
        case, children = await_finding(process), psutil.Process(process.pid).children()
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        out, errors = process.communicate()  # the workers hold these pipes too
    assert (len(children) >= 2, case.is_file(), "Traceback" in errors) == (True, True, False)
    assert number == signal.SIGKILL or (process.returncode, json.loads(out)["findings"][0]["case"]) == (1, str(case))
    assert finished() == unbroken


def test_a_failure_outlasts_a_run_that_ends_while_it_is_examined(unbroken, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("oopsieve.fuzz.subjects.model.causes.triage", lambda *_: sys.exit(9))
        assert oopsieve(*FAULTY, "--out", "out", "--seed", 3, "--jobs", 1).exit_code == 9
    assert finished() == unbroken


@pytest.mark.parametrize("bug", ["os.abort()", "1 / 0"])
def test_a_failure_that_breaks_oopsieve_is_set_aside(bug):
    broken = f"import os, oopsieve.fuzz.subjects.model.causes as m; m.triage = lambda *_: {bug}; {COMMAND[-1]}"
    command = [*COMMAND[:-1], broken, *FAULTY, "--out", "out", "--seed", "3", "--programs", "4", "--jobs", "1"]
    for _ in range(2):
        run(command, capture_output=True, preexec_fn=partial(resource.setrlimit, resource.RLIMIT_CORE, (0, 0)))
    assert oopsieve("run", *Path("out/unconfirmed").iterdir()).exit_code == 1


def test_a_worker_that_segfaults_is_replaced(unbroken):
    with started("--seed", 3, "--programs", 20, "--jobs", 1) as process:
        while not (workers := [p for p in psutil.Process(process.pid).children() if "spawn_main" in str(p.cmdline())]):
            time.sleep(0.02)
        workers[0].send_signal(signal.SIGSEGV)
        out, errors = process.communicate()
    assert "A worker died" in errors
    assert contents(json.loads(out.replace("out/", ""))) == unbroken


def test_a_task_that_kills_every_worker_is_given_up():
    results = LocalPool(2).results(signal.raise_signal, [signal.SIGWINCH, signal.SIGKILL, signal.SIGWINCH])
    assert [result for result in results if result not in (Delay.WAITING, Delay.RETRY)] == [None, Delay.LOST, None]


def test_a_full_disk_ends_the_run_and_loses_nothing(unbroken):
    campaign("--programs", 5, "--seed", 3, "--jobs", 1)
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (8192, 8192))
    with started("--programs", 12, "--jobs", 1, preexec_fn=limit) as process:
        errors = process.communicate()[1]
    assert (process.returncode, "campaign.sqlite: " in errors, "Traceback" in errors) == (3, True, False)
    assert finished() == unbroken


def test_a_folder_in_use_is_refused():
    with claimed(Path("out")):
        result = oopsieve(*FAULTY, "--out", "out")
    assert (result.exit_code, f"another campaign is running here (process {os.getpid()})" in result.stderr) == (2, True)


def test_a_folder_that_cannot_be_read_is_refused_and_left_alone():
    Path("out").mkdir()
    sqlite3.connect(database := Path("out/campaign.sqlite")).execute("PRAGMA user_version = 2").connection.close()
    for content, message in ((database.read_bytes(), "it is in format 2"), (b"Hello\n" * 100, "it is damaged")):
        database.write_bytes(content)
        for result in (oopsieve(*FAULTY, "--out", "out"), oopsieve("report", "out")):
            assert (result.exit_code, message in result.stderr, database.read_bytes()) == (2, True, content)


@pytest.mark.parametrize("kept_bytes", [0, 1, 100, 4096])
def test_an_emptied_or_cut_database_is_named_and_never_passes(kept_bytes):
    with claimed(Path("out")):
        os.truncate("out/campaign.sqlite", kept_bytes)
    for result in (oopsieve("fuzz", "--programs", 1, "--out", "out"), oopsieve("report", "out")):
        assert (result.exit_code, "out/campaign.sqlite: it " in result.stderr) == (2, True)
    assert Path("out/campaign.sqlite").stat().st_size == kept_bytes


def test_a_database_that_could_not_be_made_leaves_nothing_in_the_next_run_s_way(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(store, "_SCHEMA", f"PRAGMA max_page_count = 2; {store._SCHEMA}")
        result = oopsieve("fuzz", "--programs", 1, "--out", "out")
    assert (result.exit_code, "campaign.sqlite: database or disk is full" in result.stderr) == (3, True)
    with claimed(Path("out")) as fresh:
        assert (fresh.runs(), sorted(os.listdir("out"))) == ([], ["campaign.lock", "campaign.sqlite"])


def test_only_a_new_finding_fails_the_run():
    (finding,) = campaign("--programs", 8, "--seed", 3, "--jobs", 1)[1]["findings"]
    case = Path("out", finding["case"])
    assert oopsieve("known", case, "--note", "JDK-1").exit_code == 0
    status, totals = campaign("--programs", 8, "--jobs", 1)
    (again,) = totals["findings"]
    assert (status, again["status"], again["note"]) == (0, "known", "JDK-1")
    assert again["occurrences"] > finding["occurrences"]
    assert oopsieve("known", case).exit_code == 0
    assert campaign("--programs", 1, "--jobs", 1)[1]["findings"][0]["note"] == "JDK-1"
    assert oopsieve("known", case, "--undo").exit_code == 0
    assert campaign("--programs", 1, "--jobs", 1)[0] == 1
    assert oopsieve("known", "out/other.case").exit_code == 2
    other = oopsieve("fuzz", "--programs", 2, "--out", "out")
    assert (other.exit_code, "also has new findings of the model with the fault" in other.stderr) == (0, True)
    case.rename("out/renamed.case")
    assert f"Forgot {case}" in oopsieve(*FAULTY, "--out", "out", "--programs", 1, "--jobs", 1).stderr


@pytest.mark.slow
def test_a_new_build_of_a_jdk_replays_the_open_findings(buggy, jdk25, monkeypatch):
    def night(home, programs, path="jdk"):
        Path("jdk").unlink(missing_ok=True)
        Path("jdk").symlink_to(home)
        options = ("--gc", "g1", "--programs", programs, "--no-probes", "--proofs", "none")
        result = oopsieve("fuzz", "--jdk", path, *options, "--seed", 1, "--json")
        (finding,) = json.loads(result.stdout)["findings"]
        return (
            result.exit_code,
            finding["status"],
            finding["replayed_on"][:2],
            re.findall(r"Fixed|Still|again|replaced", result.stderr),
        )

    monkeypatch.setattr(LocalPool, "results", lambda _, work, tasks: (work(task) for task in tasks))
    monkeypatch.setattr(trial, "valid_program", lambda *_: Expected(corpus_case("jdk/large-stride-runs-on").program))
    monkeypatch.setattr(trial, "full_setups", lambda *_: [Setup("g1", ("-Xcomp",), collections=1)])
    monkeypatch.setattr("oopsieve.fuzz.subjects.jdk.plan.harmless_switches", lambda _: ())
    monkeypatch.setattr("oopsieve.fuzz.subjects.jdk.saving.cures_of", lambda *_: ())
    monkeypatch.setattr("oopsieve.fuzz.subjects.jdk.saving.plain_test_for", lambda *_: None)
    monkeypatch.setattr("oopsieve.fuzz.subjects.jdk.saving.reduce_on_jdk", lambda _, case, symptom: [case])
    assert night(buggy.jdk.home, 1) == (1, "new", "17", [])
    with monkeypatch.context() as patch:
        patch.setattr("oopsieve.fuzz.subjects.jdk.subject.jdk_build", lambda _: "rebuilt")
        assert night(buggy.jdk.home, 1) == (1, "new", "re", ["Still"])
    assert night(jdk25, 1) == (0, "fixed", "25", ["Fixed"])
    with monkeypatch.context() as patch:
        builds = iter(["first", "second"])
        patch.setattr("oopsieve.fuzz.subjects.jdk.subject.jdk_build", lambda _: next(builds, "third"))
        assert night(buggy.jdk.home, 1) == (3, "fixed", "25", ["replaced"])
    assert night(buggy.jdk.home, 1, "findings/../jdk") == (1, "new", "17", ["again"])


def test_oracles_that_miss_the_planted_fault_give_no_verdict(monkeypatch):
    monkeypatch.setattr(model, "_ENOUGH_PROGRAMS", 20)
    assert model.catches_planted_fault(proves=True)
    monkeypatch.setattr(model, "_PLANTED", model._PLANTED._replace(fault=None))
    result = oopsieve("fuzz", "--programs", 5)
    assert (result.exit_code, "missed a planted fault" in result.stderr) == (3, True)


def test_blame_falls_on_the_fewest_optimizations():
    case = with_only(
        corpus_case("elide-across-safepoint"), map(Optimization, ("late-barriers", "elide-barriers", "osr"))
    )
    assert blamed(case, replay(case)[0])[0].options.optimizations == {Optimization.ELIDE_BARRIERS}


@pytest.mark.slow
def test_a_cluster_gives_the_same_though_a_worker_is_killed(unbroken):
    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--scheduler-file",
            "s.json",
        ]
        daemons.append(Popen(command, stdout=DEVNULL, stderr=DEVNULL))

    daemons = []
    try:
        start("distributed.cli.dask_scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0")
        for threads in "12":
            start("distributed.cli.dask_worker", "--no-nanny", "--nthreads", threads)
        while not (Path("s.json").exists() and Path("s.json").read_text().endswith("}")):
            assert daemons[0].poll() is None
            time.sleep(0.1)
        address = json.loads(Path("s.json").read_text())["address"]
        with started("--seed", 3, "--programs", 20, "--scheduler", address) as process:
            assert "workers" in process.stderr.readline()
            while "unicorn" not in Path(f"/proc/{daemons[1].pid}/maps").read_text() and process.poll() is None:
                time.sleep(0.02)
            daemons[1].kill()  # it has begun a task
            out, _ = process.communicate()
        assert contents(json.loads(out.replace("out/", ""))) == unbroken
    finally:
        for daemon in daemons:
            daemon.kill()
            daemon.wait()


def test_without_a_scheduler_nothing_opens_a_socket():
    with started("--seed", 3, "--jobs", 2) as process:
        await_finding(process)
        family = psutil.Process(process.pid), *psutil.Process(process.pid).children()
        assert [each.net_connections("inet") for each in family] == [[]] * len(family)


def test_a_folder_in_format_1_opens_whole():
    Path("out").mkdir()
    sqlite3.connect("out/campaign.sqlite").executescript(
        (DATA / "campaign-format-1.sql").read_text()
    ).connection.close()
    (name,) = sqlite3.connect("out/campaign.sqlite").execute("SELECT name FROM findings").fetchone()
    Path("out", name).write_text((CORPUS / "stable-test-wrong-bit.case").read_text())
    status, totals = campaign("--programs", 1, "--jobs", 1)
    (finding,) = totals["findings"]
    assert (status, totals["seed"], totals["programs"], finding["note"]) == (0, 3, 9, "JDK-1")
    assert oopsieve("report", "out").exit_code == 0
    status, totals = campaign("--programs", 8, "--jobs", 1)
    (again,) = totals["findings"]
    assert (status, again["occurrences"] > finding["occurrences"]) == (0, True)
