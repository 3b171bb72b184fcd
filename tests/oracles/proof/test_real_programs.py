"""What real programs contain is proved: continuations, scoped values, handles, foreign calls and the Vector API."""

import subprocess

import pytest
from oopsieve.hotspot.nmethods.conversion import to_nmethod
from oopsieve.hotspot.recording.recorder import Recorder
from oopsieve.oracles.proof.prover import is_proved
from oopsieve.oracles.rules import Rule
from support import DATA

VECTORS = "--add-modules=jdk.incubator.vector"
HOT = ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Modern::*"]
METHODS = ["Modern::*", "java.lang.VirtualThread::*", "jdk.internal.vm.Continuation::*", "java.lang.ScopedValue*"]
EXPECTED = {"scoped", "foreign", "segment", "handle", "swap", "strings", "arrays", "supers", "dot", "gather", "sines"}


@pytest.fixture(scope="module")
def modern(jdk25, tmp_path_factory):
    folder = tmp_path_factory.mktemp("modern")
    subprocess.run([jdk25 / "bin" / "javac", VECTORS, "-d", folder, DATA / "modern" / "Modern.java"], check=True)
    return folder


@pytest.mark.parametrize("flags", [pytest.param("-XX:+UseZGC", marks=pytest.mark.slow), "-XX:+UseG1GC -XX:UseAVX=2"])
def test_a_modern_program_is_proved(modern, jdk25, tmp_path, flags):
    with Recorder(tmp_path, METHODS) as recorder:
        command = [jdk25 / "bin" / "java", *recorder.flags, *HOT, *flags.split(), VECTORS]
        subprocess.run([*command, "-cp", modern, "Modern"], capture_output=True, check=True)
    (recording,) = recorder.recordings
    nmethods = [to_nmethod(record, recording.jvm) for record in recording if record.name != "Modern::main"]
    names = {nmethod.name for nmethod in nmethods}
    assert names >= {f"Modern::{name}" for name in EXPECTED} | {"java.lang.VirtualThread::mount"}
    rules = set(Rule) - {Rule.POLL_DISTANCE}
    assert [nmethod.name for nmethod in nmethods if not is_proved(nmethod, rules)] == []
