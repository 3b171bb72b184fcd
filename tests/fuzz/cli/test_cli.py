import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from support import CORPUS, DOCS, oopsieve

FAILING = (CORPUS / "elide-across-safepoint.case").read_text()
UNEXPECTED = FAILING.replace("expect: bad-oop-used\n", "")
FIXED = FAILING.replace("fault: elide-across-safepoint\n", "")


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.case"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def test_help_loads_neither_engine():
    check = "import sys, oopsieve.fuzz.cli; assert not {'z3', 'unicorn'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_run_alone_replays_the_shipped_corpus():
    result = oopsieve("run")
    assert result.exit_code == 0
    cases, saved, for_jdks = (len(list(CORPUS.glob(each))) for each in ("*.case", "code/*.nmethods", "jdk/*.case"))
    assert f"{cases + saved} passed, 0 failed, {for_jdks} not judged" in result.stdout


@pytest.mark.parametrize(
    ("text", "status"),
    [(FAILING, 0), (UNEXPECTED, 1), (FIXED, 1), (FAILING.replace("bad-oop-used", "crash"), 1)],
    ids=["expected", "no expectation", "fixed", "another rule"],
)
def test_run_checks_expectations(saved, text, status):
    assert oopsieve("run", saved(text)).exit_code == status


def test_a_finding_ends_with_the_command_that_replays_it(tmp_path):
    out = tmp_path / "a folder's name"
    result = oopsieve("fuzz", "--fault", "stable-test-wrong-bit", "--seed", 1, "--max-findings", 1, "--out", out)
    assert result.exit_code == 1
    assert "Fuzzing shenandoah-brooks," in result.stderr
    assert "no HotSpot code" in result.stdout
    label, program, *arguments = shlex.split(result.stdout.splitlines()[-1])
    assert (label, program) == ("replay:", "oopsieve")
    assert oopsieve(*arguments).exit_code == 1


def test_prove_gives_the_json_contract(saved):
    path = saved(UNEXPECTED)
    result = oopsieve("prove", path, "--json")
    totals = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [totals[key] for key in ("programs", "runs", "collections", "slow_paths", "nmethods")] == [1, 0, 0, 0, 1]
    assert totals["proofs"]["bad-oop-used"] == {"proved": 0, "checked": 0, "refuted": 1, "unknown": 0}
    expected = {"rule": "bad-oop-used", "method": "main", "case": str(path), "statements": 3}
    assert expected.items() <= totals["findings"][0].items()
    assert oopsieve("prove", saved(FIXED), "--require", "proved").exit_code == 0


def test_reduce_writes_a_new_file_and_never_over_one(saved):
    text = UNEXPECTED.replace("    flip:", "    p.value = 3;\n    if (p.value > 1) { p.value += 1; }\n    flip:")
    path = saved(text)
    assert "from 6 statements to 3" in oopsieve("reduce", path).stdout
    assert path.read_text() == text
    assert oopsieve("run", path.with_name("a.reduced.case")).exit_code == 1
    assert oopsieve("reduce", path).exit_code == 2
    assert oopsieve("reduce", saved(FIXED, "b.case")).exit_code == 3


def test_show(saved):
    shown = oopsieve("show", saved(FAILING)).stdout
    for expected in ("int main(Node p) {", ";; return p.next.value", "poll, oop map {", "phase is now mark"):
        assert expected in shown
    assert "oop map" not in oopsieve("show", saved(FAILING), "--ir").stdout


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("    ", "\t").replace(": ", ":\t"),
        lambda text: "\n\n" + text.replace("\n", "  \n\n"),
        lambda text: text.upper().split("PROGRAM:")[0].replace("FLIP:", "flip:") + text[text.index("program:") :],
    ],
    ids=["crlf", "bom", "tabs", "blank lines", "upper-case header"],
)
def test_a_case_as_people_save_it(saved, resave):
    assert oopsieve("show", saved(resave(FAILING))).stdout == oopsieve("show", saved(FAILING)).stdout


@pytest.mark.parametrize("command", ["run", "prove", "reduce", "show"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FAILING.replace("p.next.value", "p.nxt.value"), ":17: Node has no field 'nxt'"),
        (FAILING.replace("flip: poll;", "flip: while (0 < 1) {}"), ":16: the program does not end"),
        (FAILING.encode("utf-16"), ":1: this is not UTF-8"),
        (FAILING + "#" * 300_000, "at most 256 KiB"),
    ],
    ids=["type", "endless", "utf-16", "huge"],
)
def test_a_malformed_case_gets_file_line_and_cause(saved, command, text, message):
    result = oopsieve(command, path := saved(text))
    assert result.exit_code == 2
    assert result.stderr.startswith(f"oopsieve: {path}:")
    assert message in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "fuzz --gc cms",
        "fuzz --fault nonesuch",
        "fuzz --fault spill-before-heal --gc shenandoah",
        "fuzz --time soon",
        "fuzz --programs 0",
        "fuzz --max-unknown 5",
        "fuzz --proofs none --require proved",
        "fuzz --jvm-flag -Xcomp",
        "fuzz --jdk . --fault spill-before-heal",
        "run missing.case",
        "prove missing.log",
    ],
)
def test_bad_usage(arguments):
    assert oopsieve(*arguments.split()).exit_code == 2


def test_the_cases_in_the_docs_run(saved):
    pages = DOCS.glob("*.md")
    examples = [text for page in pages for text in re.findall(r"```case\n(.*?)```", page.read_text(), re.DOTALL)]
    assert examples
    for text in examples:
        assert oopsieve("show" if "\njvm:" in text else "run", saved(text)).exit_code == 0


def test_show_puts_the_builds_side_by_side(saved):
    shown = oopsieve("show", saved(FAILING), "--diff").stdout
    assert re.match(r"with no optimization +with elide-barriers, late-barriers\n", shown)
    assert len(re.findall(r"barrier: bad_mask +<\n", shown)) == 1


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("stable-test-wrong-bit", ["collector moves the Node", "is loaded  [p.next", "lands in the from-space copy"]),
        ("elide-across-safepoint", ["enters the phase mark", "is loaded", "is dereferenced"]),
        ("stub-hides-rbp", ["the oop 0x", "an oop map leaves it out", "in the deoptimization state"]),
    ],
)
def test_show_follows_the_bad_oop(name, steps):
    trail = oopsieve("show", CORPUS / f"{name}.case", "--trace").stdout.partition("The bad oop\n")[2]
    assert re.search(".*".join(map(re.escape, steps)), trail, re.DOTALL)


def test_the_python_in_the_docs_runs():
    example, *_ = re.findall(r"```python\n(.*?)```", (DOCS / "api.md").read_text(), re.DOTALL)
    Path("test_example.py").write_text(example)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", "--hypothesis-seed=1"], capture_output=True, text=True)
    assert "1 passed" in done.stdout


def test_a_trace_uses_the_labels_of_the_case(tmp_path):
    (path := tmp_path / "a.case").write_text(
        "format: 1\ngc: g1\nschedule:\nat mine: next-phase\nprogram:\nvoid main() { mine: poll; } run main();"
    )
    assert "at mine: next-phase" in oopsieve("show", path, "--trace").stdout
