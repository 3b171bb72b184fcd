"""`oopsieve run` and `oopsieve reduce` of a Java file, on real JDKs."""

import json

import pytest
from oopsieve.hotspot.jvm.jdk import declared_release
from support import DATA, oopsieve

REPRODUCERS = DATA / "reproducers"


@pytest.mark.slow
def test_a_real_bug_goes_from_its_file_to_a_table_and_a_cure(jdk25, newest_jdk):
    if declared_release(newest_jdk) != 27:
        pytest.skip("later JDKs may have fixed this bug")
    path = REPRODUCERS / "LowStart.java"
    result = oopsieve("run", path, "--jdk", newest_jdk, "--jdk", jdk25, "--jvm-flag", "-Xbatch", "--json")
    (table,) = json.loads(result.stdout)["reproducers"]
    assert (result.exit_code, [row["outcome"] for row in table["jdks"]]) == (1, ["passes", "crash"])
    assert table["first_failing"]["jdk"] == str(newest_jdk)
    result = oopsieve("reduce", path, "--jdk", newest_jdk, "--jvm-flag=-Xbatch", "--jvm-flag=-Xss2m", "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["guilty_methods"]) == (0, ["LowStart::kernel"])
    assert ("-XX:-ShortRunningLongLoop" in found["cures"], "-XX:-UseSuperWord" in found["cures"]) == (True, False)
    assert "-Xss2m" not in found["fewest_flags"]
    assert {proof["method"] for proof in found["methods"]} == {"LowStart::kernel"}


def test_each_run_of_a_jtreg_header_is_compared_with_the_interpreter(jdk25, tmp_path):
    runs = {
        "-XX:+PrintCompilation -Xlog:gc* -Dtoken=hunter2 Moody": "passes",
        "Moody timed": "passes",
        "Moody throws": "wrong-status",
        "Moody prints": "wrong-output",
        "Moody broken": "unknown",
        "-XX:+NoSuchFlag Moody": "unknown",
        "Absent": "unknown",
    }
    header = "\ufeff/*\n * @test\n" + "".join(f" * @run main/othervm {run}\n" for run in runs) + " */\n"
    (path := tmp_path / "from ticket.JAVA").write_text(
        header + (REPRODUCERS / "Moody.java").read_text(), newline="\r\n"
    )
    result = oopsieve("run", path, "--jdk", jdk25, "--tries", 1, "--json")
    rows = [table["jdks"][0] for table in json.loads(result.stdout)["reproducers"]]
    assert (result.exit_code, [row["outcome"] for row in rows]) == (1, list(runs.values()))
    assert ("NoSuchFlag" in rows[5]["detail"], "hunter2" in result.output) == (True, False)


def test_identity_hashes_are_no_wrong_output(jdk25, tmp_path):
    """A new thread's hashes depend on how many threads came before it, and -Xint starts none for the compilers."""
    work = "Thread t = new Thread(() -> System.out.println(new Object())); t.start();"
    (path := tmp_path / "A.java").write_text(f"class A {{ public static void main(String[] args) {{ {work} }} }}")
    assert oopsieve("run", path, "--jdk", jdk25, "--tries", 1).exit_code == 0


def test_only_the_file_that_is_named_is_compiled(jdk25, tmp_path):
    (tmp_path / "Helper.java").write_text("class Helper { static void help() {} }")
    (path := tmp_path / "Main.java").write_text(
        "class Main {\npublic static void main(String[] a) { Helper.help(); } }"
    )
    result = oopsieve("run", path, "--jdk", jdk25)
    assert (result.exit_code, f"{path}:2: " in result.stderr) == (2, True)
    result = oopsieve("run", tmp_path, "--jdk", jdk25)
    assert (result.exit_code, "no .case file" in result.stderr) == (2, True)


def test_a_program_that_passes_has_nothing_to_reduce(jdk25):
    assert oopsieve("run", REPRODUCERS / "Moody.java", "--jdk", jdk25).exit_code == 0
    result = oopsieve("reduce", REPRODUCERS / "Moody.java", "--jdk", jdk25)
    assert (result.exit_code, "nothing to reduce" in result.stderr) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["run", "A.java"], "name one with --jdk"),
        (["run", "A.java", "--jdk", "."], "No such file"),
        (["run", "A.java", "a.case"], "not both"),
        (["run", "A.java", "--jdk", ".", "--jvm-flag", "-Xbatch -Xcomp"], "one JVM flag"),
        (["run", "a.case", "--jvm-flag", "-Xbatch"], "does not apply"),
        (["reduce", "A.java", "--out", "b"], "does not apply"),
    ],
)
def test_bad_usage_is_refused(arguments, complaint):
    result = oopsieve(*arguments)
    assert (result.exit_code, complaint in result.stderr) == (2, True)
