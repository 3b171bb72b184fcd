"""Saves the nmethods in this folder anew, from a build of mainline: python save.py JDK_HOME

Mainline moves every week, so the tests hold its code and need no such JDK.
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from oopsieve.hotspot.nmethods.saved import encode_nmethods
from oopsieve.hotspot.recording.recorder import Recorder

HERE = Path(__file__).resolve().parent
COLLECTORS = {
    "g1": "-XX:+UseG1GC",
    "zgc": "-XX:+UseZGC",
    "shenandoah": "-XX:+UseShenandoahGC -XX:ShenandoahGCMode=generational",
}
PROGRAMS = {"Barriers": "", "Locks": "", "Values": "--enable-preview"}
KEPT = ("java.lang.Object", "java.lang.Class", "java.lang.Integer", "java.lang.Number", "java.lang.ref.")
KEPT += (
    "java.util.Optional",
    "java.util.concurrent.atomic.AtomicReference",
    "Barriers",
    "Locks",
    "Values",
    "[I",
    "int[]",
)


def save(home, classes, name, main, flags):
    hot = ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet"]
    hot += [f"-XX:CompileCommand=dontinline,{each}" for each in (f"{main}::*", "Values$Box::inner")]
    with tempfile.TemporaryDirectory() as folder:
        with Recorder(Path(folder), [f"{main}*"]) as recorder:
            command = [home / "bin" / "java", *recorder.flags, *hot, *flags.split(), "-cp", classes, main]
            subprocess.run(command, check=True, stdout=subprocess.PIPE)
        (recording,) = recorder.recordings
        records = [record for record in recording if not record.name.endswith(("::main", "<init>"))]
    klasses = {name: klass for name, klass in recording.jvm.klasses.items() if name.split()[-1].startswith(KEPT)}
    targets = {at: target for at, target in recording.jvm.call_targets.items() if target.routine != "other"}
    jvm = replace(recording.jvm, klasses=klasses, call_targets=targets)
    (HERE / f"{name}.nmethods").write_bytes(encode_nmethods(jvm, *records))


def main(home):
    with tempfile.TemporaryDirectory() as classes:
        javac = [home / "bin" / "javac", "-d", classes]
        subprocess.run([*javac, HERE.parent / "Barriers.java", HERE.parent / "Locks.java"], check=True)
        release = subprocess.run([javac[0], "--version"], capture_output=True, text=True).stdout.split()[1][:2]
        subprocess.run([*javac, "--enable-preview", "--release", release, HERE / "Values.java"], check=True)
        for collector, flags in COLLECTORS.items():
            for program, more in PROGRAMS.items():
                save(home, classes, f"{program.lower()}-{collector}", program, f"{flags} {more}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
