"""A user's own corpus: `promote`, JUnit XML and the pytest plugin."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support import CORPUS, oopsieve

EXPECTED = (CORPUS / "elide-across-safepoint.case").read_text()
FINDING = EXPECTED.replace("expect: bad-oop-used\n", "")
FIXED = FINDING.replace("fault: elide-across-safepoint\n", "")
ON_JDKS = CORPUS / "jdk" / "large-stride-runs-on.case"


@pytest.mark.parametrize(
    ("text", "options", "expect", "status"),
    [(FINDING, [], "bad-oop-used", 0), (FIXED, [], "clean", 0), (EXPECTED, ["--expect", "clean"], "clean", 1)],
    ids=["still failing", "fixed", "to be fixed"],
)
def test_a_promoted_finding_has_an_expectation_and_is_otherwise_the_same(text, options, expect, status):
    Path("a.case").write_text(text)
    assert oopsieve("promote", "a.case", "corpus", *options).exit_code == 0
    assert Path("corpus/a.case").read_text().replace(f"expect: {expect}\n", "") in (FINDING, FIXED)
    assert oopsieve("run", "corpus").exit_code == status
    assert "exists already" in oopsieve("promote", "a.case", "corpus").stderr
    assert oopsieve("promote", "a.case", "corpus/b.case", "--expect", "fine").exit_code == 2


def test_a_finding_on_a_jdk_is_promoted_with_the_versions_that_fail(buggy, jdk25):
    assert "name those to try it on with --jdk" in oopsieve("promote", ON_JDKS, "corpus").stderr
    result = oopsieve("promote", ON_JDKS, "corpus/a.case", "--jdk", jdk25, "--jdk", buggy.jdk.home)
    assert result.exit_code == 0
    assert "\nexpect: wrong-result on 17.0.3; clean on 25." in Path("corpus/a.case").read_text()
    Path("twin").symlink_to(buggy.jdk.home)
    result = oopsieve("promote", ON_JDKS, "corpus/b.case", "--jdk", "twin", "--jdk", buggy.jdk.home)
    assert "expects: wrong-result on 17.0.3 or later" in result.stdout


def test_a_jdk_to_which_no_case_applies_gives_no_verdict(jdk25):
    Path("old.case").write_text(EXPECTED.replace("zgc-gen", "zgc-single"))
    result = oopsieve("run", "old.case", "--jdk", jdk25)
    assert (result.exit_code, "no case applies" in result.stderr) == (3, True)


@pytest.fixture
def corpus():
    Path("corpus").mkdir()
    for name, text in {"good": EXPECTED, "<b>&\x01bad": FINDING, "jdk": ON_JDKS.read_text()}.items():
        Path(f"corpus/{name}.case").write_text(text)
    return "corpus"


def test_junit_xml_has_each_result_and_keeps_markup_as_text(corpus):
    assert oopsieve("run", corpus, "--junit", "results/a.xml").exit_code == 1
    root = ElementTree.parse("results/a.xml").getroot()
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    (failed,) = root.findall("./testsuite/testcase[failure]")
    assert (failed.get("name"), failed[0].get("message")) == ("corpus/<b>&\ufffdbad.case", "breaks bad-oop-used")
    assert "replay: oopsieve run" in failed[0].text
    Path(corpus, "junk.case").write_text("junk")
    assert (oopsieve("run", corpus, "--junit", "results/a.xml").exit_code, Path("results/a.xml").exists()) == (2, False)


def test_pytest_collects_cases_under_xdist(corpus, jdk25):
    Path(corpus, "typo.case").write_text(FIXED.replace("p.next.value", "p.nxt.value"))
    command = [sys.executable, "-m", "pytest", "-n", "2", "-q", "-rs", f"--oopsieve-jdk={jdk25}", corpus]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "3 failed, 2 passed, 3 skipped" in output
    assert ("typo.case:15: Node has no field 'nxt'" in output, "FINDING bad-oop-used" in output) == (True, True)
