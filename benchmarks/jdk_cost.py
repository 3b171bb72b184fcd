"""The CPU time of one program on a real JDK, beside that of `java Hello.java`: python jdk_cost.py JDK_HOME...

A campaign is timed as a whole, with its start, its javac and its JVMs. It has no poll probes.
"""

import json
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS, HELLOS = 1500, 4
HELLO = 'public class Hello { public static void main(String[] arguments) { System.out.println("Hello"); } }'
OOPSIEVE = (sys.executable, "-c", "from oopsieve.fuzz.cli import main; main()")


def timed(command: list[str], folder: str) -> tuple[float, bytes]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, cwd=folder, capture_output=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def measure(home: Path, folder: str) -> str:
    hello = [str(home / "bin" / "java"), "Hello.java"]
    options = f"--programs {PROGRAMS} --seed 2026 --jobs 1 --proofs none --no-probes --json".split()
    # Before and after, because a shared machine's speed drifts.
    hellos = [timed(hello, folder)[0] for _ in range(HELLOS)]
    seconds, output = timed([*OOPSIEVE, "fuzz", "--jdk", str(home), *options], folder)
    hellos += [timed(hello, folder)[0] for _ in range(HELLOS)]
    totals, yardstick = json.loads(output), statistics.median(hellos)
    cost = seconds / PROGRAMS
    return (
        f"JDK {totals['jdks'][0]['version']}: {1000 * cost:.0f} ms a program, 1/{yardstick / cost:.0f} of Hello's "
        f"{1000 * yardstick:.0f} ms; {totals['statements'] / PROGRAMS:.0f} statements a program; "
        f"{totals['programs_run_as_c2'] / PROGRAMS:.1%} ran as C2 code, "
        f"{totals['wasted_programs'] / PROGRAMS:.1%} wasted; "
        f"{len(totals['findings'])} findings, whose triage is in the cost"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "Hello.java").write_text(HELLO)
        for argument in sys.argv[1:] or sys.exit(__doc__):
            print(measure(Path(argument).absolute(), scratch), flush=True)
