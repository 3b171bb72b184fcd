"""How many findings come of one fault's failures?

    python benchmarks/grouping.py [FAILURES] [CPU SECONDS TO FIND THEM IN] [FAULT]...

It runs a campaign's own trials and triage, without its folder's database.
"""

import sys
import time
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from oopsieve.fuzz.campaign.budget import Proofs
from oopsieve.fuzz.campaign.records import Entry
from oopsieve.fuzz.subjects.model.plan import make_plan
from oopsieve.fuzz.subjects.model.subject import ModelSubject
from oopsieve.fuzz.system.workers import tune_memory
from oopsieve.model.faults import FAULTS


def measure(fault: str, wanted: int, seconds: float, folder: Path) -> tuple[int, list[Entry]]:
    subject, entries, failures = ModelSubject(folder, make_plan([], fault, 1, Proofs.AUTO)), list[Entry](), 0
    for index in count():
        start = time.process_time()
        (step,) = subject.work(1)(range(index, index + 1))
        seconds -= time.process_time() - start
        for suspicion in step.suspicions:
            failures += 1
            entry = subject.examine(suspicion, entries)
            entries += [entry] if entry and entry not in entries else []
        if failures == wanted or seconds < 0:
            break
    return failures, entries


def main(wanted: str = "100", seconds: str = "600", *faults: str) -> None:
    tune_memory()
    for fault in faults or FAULTS:
        with TemporaryDirectory() as folder:
            failures, entries = measure(fault, int(wanted), float(seconds), Path(folder))
        found = "; ".join(
            f"{e.finding.failure.rule}, {e.finding.collector}, {' '.join(e.finding.blame or ())}" for e in entries
        )
        print(f"{fault:<32} {failures:>4} failures {len(entries):>2} findings: {found}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
