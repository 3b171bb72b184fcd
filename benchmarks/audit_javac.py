"""Audits javac as it compiles part of a JDK's library: python audit_javac.py JDK_HOME SRC_ZIP [JVM FLAG]...

SRC_ZIP is a JDK's lib/src.zip. Debian's JDKs have none, and JDK 25's will do for them.
The CPU time is that of the whole command, with javac's. The memory is oopsieve's own, with one job.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

OOPSIEVE = (sys.executable, "-c", "from oopsieve.fuzz.cli import main; main()")
PACKAGES = ("java.base/java/util/concurrent/", "java.base/java/util/regex/")


def peak_memory(process: subprocess.Popen[bytes]) -> int:
    """Waits for the process to end, and returns its peak in MiB."""
    peak = 0
    while process.poll() is None:
        with suppress(OSError):
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status))])
        time.sleep(0.2)
    return peak >> 10


def main(home: str, source_zip: str, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(source_zip) as sources:
        files = [sources.extract(name, folder) for name in sources.namelist() if name.startswith(PACKAGES)]
        javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-nowarn", "-d", f"{folder}/classes"]
        javac += ["--patch-module", f"java.base={folder}/java.base", *filter(os.path.isfile, files)]
        audit = [*OOPSIEVE, "audit", "--jdk", home, "--jobs", "1", "--json", "--", "-XX:-TieredCompilation", *flags]
        with Path(folder, "report").open("w+") as output:
            memory = peak_memory(subprocess.Popen([*audit, *javac], stdout=output, stderr=subprocess.DEVNULL))
            output.seek(0)
            report = json.load(output)
    seconds, count = os.times().children_user + os.times().children_system, report["nmethods"]
    print(f"{' '.join(flags)}: {count:,} nmethods, {seconds / count:.3f} CPU s each, {memory} MiB")
    print(f"  lost: {report['nmethods_lost']}")
    for heading in ("proofs", "unknown_reasons", "checked_reasons"):
        print(*(f"  {name}: {value}\n" for name, value in report[heading].items()), sep="", end="")
    for finding in report["findings"]:
        print(f"  refuted {finding['rule']} {finding['detail']}")


if __name__ == "__main__":
    main(*sys.argv[1:])
