"""`oopsieve fuzz --config`."""

from contextlib import suppress
from pathlib import Path

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from oopsieve.fuzz.cli.commands import app
from oopsieve.fuzz.cli.settings import read_settings
from oopsieve.model.text_error import TextError
from support import oopsieve

CLEAN = """# Tonight.
gc = ["g1", "zgc"]
programs = 2
max-unknown = "10%"
proofs = "none"
seed = 5
probes = false
out = "night"
"""
CONTEXT = typer.Context(typer.main.get_command(app).commands["fuzz"])


def read(text):
    Path("a.toml").write_bytes(text.encode())
    return read_settings(Path("a.toml"), CONTEXT)


def test_the_file_gives_defaults_and_the_command_line_wins():
    Path("team").mkdir()
    Path("team/a.toml").write_text(CLEAN)
    result = oopsieve("fuzz", "--seed", 6, "--config", "team/a.toml")
    assert (result.exit_code, Path("team/night/campaign.sqlite").is_file()) == (0, True)
    assert ("zgc-single, zgc-gen, g1: seed 6" in result.stderr, result.stdout[:10]) == (True, "2 programs")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n" + CLEAN.replace(" = ", "\t=\t").replace("\n", "  \n\n\t"),
        CLEAN.replace("max-unknown", "Max_Unknown").replace("gc =", "GC ="),
    ],
)
def test_settings_as_people_save_them(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tiem = '8h'", ":9: unknown setting 'tiem'; did you mean time?"),
        ("time = 8h", ":9: this is not TOML"),
        ("time = 'soon'", ":9: 'time': expected a duration"),
        ("jobs = [1, 2]", ":9: 'jobs' takes one value"),
        ("Seed = 1", ":9: 'seed' is given twice"),
        ("[campaign]", ":9: unknown setting 'campaign'"),
        ("a" + ".a" * 20_000 + " = 1", ":9: settings do not nest"),
        ("jdk = " + "[" * 20_000, "settings do not nest"),
        ("#" * 70_000, "at most 64 KiB"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_setting_gets_file_line_and_cause(line, message):
    Path("a.toml").write_text(CLEAN + line)
    result = oopsieve("fuzz", "--config", "a.toml")
    assert (result.exit_code, result.stderr[:17], message in result.stderr) == (2, "oopsieve: a.toml:", True)


@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.text("[]{}=\"'.,\n\\#-_ 019aetu\0é", max_size=6))
def test_a_damaged_file_is_read_or_refused(at, length, text):
    with suppress(TextError):
        assert read(CLEAN[:at] + text + CLEAN[at + length :]).keys() <= {each.name for each in CONTEXT.command.params}
