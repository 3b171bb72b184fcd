"""Exit 0 means that everything ran and held, and exit 1 that something was found."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import COMMAND, CORPUS, DATA, oopsieve

CASE = CORPUS / "spill-before-heal.case"
WHOLE = (DATA / "chase-jdk17-zgc.txt").read_text()
SECOND = WHOLE.index("=====", WHOLE.index("[/MachCode]"))  # where the second nmethod's banner begins


def test_a_real_miscompile_that_is_only_checked_does_not_pass():
    dump = DATA / "stale-read-17.0.18-shenandoah.txt"
    result = oopsieve("prove", dump)
    assert (result.exit_code, "--require checked" in result.stderr, "Nothing found" in result.stdout) == (
        3,
        True,
        False,
    )
    assert oopsieve("prove", dump, "--require", "checked").exit_code == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ((DATA / "dump-cut-in-heading.txt").read_text(), ":80: Utf::length is cut off before its code"),
        (WHOLE[: SECOND + 100], "cut off in its heading"),
        (WHOLE[: WHOLE.index("Compiled method", SECOND) + 25], "cut off in its heading"),
        (WHOLE[WHOLE.index("[MachCode]") :], "has lost its heading"),
        (WHOLE[:SECOND] + WHOLE[WHOLE.index("[MachCode]", SECOND) :], "has lost its heading"),
    ],
    ids=["sections", "banner", "first line", "start", "middle"],
)
def test_a_cut_in_a_dump_is_named(text, cause):
    Path("dump.txt").write_text(text)
    result = oopsieve("prove", "dump.txt", "--gc", "zgc-single", "--require", "checked", "--rule", "entry-barrier")
    assert (result.exit_code, cause in result.stderr) == (3, True)


def test_bytes_that_hsdis_did_not_decode_are_blamed_on_it():
    result = oopsieve("prove", DATA / "undecoded-bytes.txt", "--gc", "g1")
    assert (result.exit_code, "print it again without hsdis" in result.stdout) == (3, True)


def test_a_linked_subfolder_is_searched_once_and_a_broken_link_is_named():
    for folder in ("corpus", "elsewhere"):
        Path(folder).mkdir()
        shutil.copy(CASE, folder)
    for name, target in (("link", "../elsewhere"), ("twin", "../elsewhere"), ("cycle", ".")):
        Path("corpus", name).symlink_to(target)
    cases = json.loads(oopsieve("run", "corpus", "--json").stdout)["cases"]
    assert [Path(row["case"]).parent.name for row in cases] == ["link", "corpus"]
    Path("corpus/gone").symlink_to("nowhere")
    result = oopsieve("run", "corpus")
    assert (result.exit_code, "corpus/gone" in result.stderr) == (2, True)


def test_an_unreadable_subfolder_is_named(monkeypatch):
    def listing(folder, real=Path.iterdir):
        if folder.name == "private":  # root may read anything, so a mode would not do
            raise PermissionError(13, "Permission denied")
        return real(folder)

    Path("corpus/private").mkdir(parents=True)
    shutil.copy(CASE, "corpus")
    monkeypatch.setattr(Path, "iterdir", listing)
    result = oopsieve("run", "corpus")
    assert (result.exit_code, "corpus/private: Permission denied" in result.stderr) == (2, True)


@pytest.mark.parametrize("arguments", [["--help"], ["prove", CASE]])
def test_a_closed_pipe_is_no_traceback_and_no_finding(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (3, b"")


def test_a_full_disk_under_our_output_is_no_finding():
    with open("/dev/full", "w") as full:
        output = subprocess.run([*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE)
        errors = subprocess.run([*COMMAND, "report"], stderr=full)
    assert (output.returncode, b"No space left" in output.stderr, errors.returncode) == (3, True, 3)


def test_control_characters_in_names_do_not_reach_the_terminal():
    name = "a\x1b]0;title\x07\x9b2J\r\u202e"
    shutil.copy(CASE, f"{name}.case")
    code = (DATA / "side-loop.nmethods").read_text().replace("::main", json.dumps(f"::{name}")[1:-1])
    Path("a.nmethods").write_text(code)
    for arguments in (["run", "."], ["prove", "a.nmethods"], ["show", "a.nmethods"], ["prove", f"{name}.txt"]):
        output = oopsieve(*arguments).output
        assert (r"a\x1b]0;title" in output, re.search("[\x1b\x07\x9b\r\u202e]", output)) == (True, None)
