"""Audits JVMs whose C2 gets every barrier of one kind wrong: python shared_mistakes.py JDK_HOME [NAME PATTERN]...

Each line has the audit's exit status and the rules that it refuted, with their numbers of findings. The stock JDK is
the control, and is audited once with each set of flags. A pattern such as 'zgc-*' selects among the mistakes.
A mistake counts as caught only if some method has a rule refuted that the control does not refute there.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))

from patched_jvms import MISTAKES, patched_jdk  # noqa: E402

OOPSIEVE = (sys.executable, "-c", "from oopsieve.fuzz.cli import main; main()")
# Most of these JVMs survive only as long as nothing is collected, and little but the workload is compiled.
WORKLOAD = (
    *("-Xms512m", "-Xmx512m", "-Xbatch", "-XX:-TieredCompilation", "-XX:-CreateCoredumpOnCrash"),
    *("-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Barriers::*"),
    *("-XX:CompileCommand=dontinline,Barriers::*", "-XX:CompileCommand=exclude,Barriers::main"),
)


def audit(home: Path, flags: tuple[str, ...], classes: str, folder: str) -> tuple[set[tuple[str, str]], str]:
    """Returns the refuted pairs of rule and method, and a description of the outcome."""
    options = ["--jdk", str(home), "--jobs", "1", "--json", "--out", folder, "--only", "Barriers::*"]
    command = [*OOPSIEVE, "audit", *options, "--", *flags, *WORKLOAD, "-cp", classes, "Barriers"]
    # A JVM that crashes leaves its log in the working directory.
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    try:
        report = json.loads(done.stdout)
    except json.JSONDecodeError:
        return set(), f"exit {done.returncode}  no report: {done.stderr.strip().splitlines()[-1:]}"
    rules = Counter(finding["rule"] for finding in report["findings"])
    refuted = ", ".join(f"{rule} ({count})" for rule, count in sorted(rules.items())) or "nothing refuted"
    pairs = {(finding["rule"], finding["method"]) for finding in report["findings"] if finding["oracle"] == "prover"}
    return pairs, f"exit {done.returncode}  {report['nmethods']:2} nmethods  {refuted}"


def main(jdk: str, *patterns: str) -> None:
    home = Path(jdk).resolve()
    release = int(re.findall(r'JAVA_VERSION="(\d+)', (home / "release").read_text())[0])
    chosen = [
        mistake
        for mistake in MISTAKES
        if mistake.release == release and any(fnmatch(mistake.name, pattern) for pattern in patterns or ["*"])
    ]
    if not chosen:
        sys.exit(f"There is no such mistake for JDK {release}.")
    caught = 0
    with tempfile.TemporaryDirectory() as classes:
        subprocess.run([home / "bin" / "javac", "-d", classes, TESTS / "data" / "Barriers.java"], check=True)
        for flags in dict.fromkeys(mistake.flags for mistake in chosen):
            print(*flags)
            with tempfile.TemporaryDirectory() as folder:
                control, outcome = audit(home, flags, classes, folder)
            print(f"  {'stock':42}{'':8}{outcome}", flush=True)
            for mistake in (mistake for mistake in chosen if mistake.flags == flags):
                with tempfile.TemporaryDirectory() as folder:
                    refuted, outcome = audit(patched_jdk(home, mistake, Path(folder)), flags, classes, folder)
                caught += bool(refuted - control)
                print(f"  {mistake.name:42}{'caught' if refuted - control else 'MISSED':8}{outcome}", flush=True)
    print(f"{caught} of {len(chosen)} mistakes were caught.")


if __name__ == "__main__":
    main(*sys.argv[1:])
