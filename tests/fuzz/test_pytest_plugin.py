"""What the pytest plugin takes for a case, and when it lets a run pass."""

import subprocess
import sys
from pathlib import Path

import pytest
from oopsieve.fuzz.pytest_plugin import _is_ours
from support import CORPUS, DATA

CASE = (CORPUS / "elide-across-safepoint.case").read_text()
FOR_JDKS = (CORPUS / "jdk" / "cas-overwrites-its-base.case").read_text()


def run_pytest(*arguments):
    result = subprocess.run([sys.executable, "-m", "pytest", "-q", *arguments], capture_output=True, text=True)
    return result.returncode, result.stdout


def test_another_program_s_case_file_is_left_alone():
    Path("flow.case").write_bytes((DATA / "ensight-flow.case").read_bytes())
    Path("test_own.py").write_text("def test_own(): pass")
    status, output = run_pytest()
    assert (status, output.splitlines()[-1].startswith("1 passed in")) == (0, True)


@pytest.mark.parametrize(
    ("content", "is_ours"),
    [
        (b"\xef\xbb\xbf" + CASE.upper().replace("\n", "\r\n\t").encode(), True),
        (CASE.encode("utf-16"), True),
        (CASE.replace("format: 1", "fromat: 1").encode(), True),
        (CASE.partition("program:")[0].encode(), True),
        (b"format: 1\nprogram: solver\n", False),
        (bytes(range(256)), False),
        (b"", False),
    ],
    ids=["untidy", "UTF-16", "misspelled", "cut short", "YAML", "binary", "empty"],
)
def test_a_damaged_case_is_still_ours(content, is_ours):
    Path("a.case").write_bytes(content)
    assert _is_ours(Path("a.case")) == is_ours


def test_every_shipped_case_is_ours():
    assert [path.name for path in CORPUS.rglob("*.case") if not _is_ours(path)] == []


def test_a_run_that_skips_every_case_does_not_pass():
    Path("a.case").write_text(FOR_JDKS)
    Path("test_own.py").write_text("def test_own(): pass")
    status, output = run_pytest("-n", "1")
    assert (status, "no verdict: every case was skipped" in output) == (1, True)
    Path("b.case").write_text(CASE)
    assert run_pytest()[0] == 0


def test_a_jdk_on_which_every_case_is_skipped_does_not_pass(jdk25):
    Path("a.case").write_text(CASE.replace("zgc-gen", "zgc-single"))
    status, output = run_pytest(f"--oopsieve-jdk={jdk25}")
    assert (status, f"every case was skipped on {jdk25}" in output, "1 passed, 1 skipped" in output) == (1, True, True)
