"""Kills a campaign at random moments, and compares what it ends up with against a campaign that nobody disturbed.

    python benchmarks/kills.py [KILLS] [SEED]

Exits 1 if a reported finding is lost, a process is left behind, or the totals differ.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

FUZZ = (
    sys.executable,
    "-c",
    "from oopsieve.fuzz.cli import main; main()",
    "fuzz",
    "--json",
    "--jobs",
    "2",
    "--seed",
    "1",
)
FUZZ += ("--fault", "stable-test-wrong-bit", "--proofs", "none")
LONGEST = 8.0  # seconds that a run may live


def totals_after(programs: int, folder: Path) -> dict[str, object]:
    folder.mkdir(exist_ok=True)
    done = subprocess.run([*FUZZ, "--programs", str(programs)], cwd=folder, capture_output=True)
    return json.loads(done.stdout) | {"programs_this_run": None}


def has_members(group: int) -> bool:
    """Zombies aside, which may never be reaped in a container."""
    listing = subprocess.run(["ps", "-o", "stat=", "-g", str(group)], capture_output=True, text=True).stdout
    return any(not state.startswith("Z") for state in listing.split())


def main(kills: int = 50, seed: int = 1) -> int:
    random, reported, orphans = Random(seed), set[str](), 0
    with TemporaryDirectory() as scratch:
        (folder := Path(scratch, "killed")).mkdir()
        for _ in range(kills):
            options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "start_new_session": True}
            with subprocess.Popen([*FUZZ, "--time", "1h"], cwd=folder, text=True, **options) as campaign:
                time.sleep(random.uniform(0, LONGEST))
                os.kill(campaign.pid, 9)
                lines = campaign.communicate(timeout=30)[1].splitlines()
            reported.update(line.split()[-1] for line in lines if line.startswith("Found"))
            orphans += has_members(campaign.pid) and (time.sleep(2) or has_members(campaign.pid))
        totals = totals_after(1, folder)
        lost = reported - {finding["case"] for finding in totals["findings"]}
        is_same = totals == totals_after(totals["programs"], Path(scratch, "whole"))
    print(
        f"{kills} kills, {totals['programs']} programs, {len(reported)} findings reported: {len(lost)} lost,", end=" "
    )
    print(f"{orphans} runs left a process, and the totals {'are' if is_same else 'are NOT'} those of one whole run")
    return int(bool(lost or orphans or not is_same))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
