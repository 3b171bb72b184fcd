"""How well does a campaign on the model tell bugs apart?

    python benchmarks/grouping.py repeats [FAILURES] [CPU SECONDS TO FIND THEM IN] [FAULT]...
    python benchmarks/grouping.py distinct [ORDERS]

`repeats` counts the findings that come of one fault's failures. `distinct` counts those that come of the corpus's case
for each fault, in several orders, with the findings left new and with each marked as known. Both run a campaign's own
triage, without its folder's database.
"""

import sys
import time
from collections.abc import Iterable, Iterator
from importlib.resources import files
from itertools import count, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from oopsieve.fuzz.campaign.budget import Proofs
from oopsieve.fuzz.campaign.records import Entry, Suspicion
from oopsieve.fuzz.cases.reader import parse_case
from oopsieve.fuzz.findings.finding import History
from oopsieve.fuzz.judging.replay import replay
from oopsieve.fuzz.subjects.model.causes import ModelCauses, Suspect
from oopsieve.fuzz.subjects.model.plan import make_plan
from oopsieve.fuzz.subjects.model.subject import ModelSubject
from oopsieve.fuzz.system.workers import tune_memory
from oopsieve.model.faults import FAULTS


def grouped(suspicions: Iterable[Suspicion], note: str | None = None) -> list[Entry]:
    entries: list[Entry] = []
    with TemporaryDirectory() as folder:
        causes = ModelCauses(Path(folder))
        for suspicion in suspicions:
            entry = causes.examine(Suspect.of(suspicion), entries)
            assert entry
            if entry.finding.history:
                entry.finding.occurrences += 1
            else:
                entry.finding.history = History("", "", note=note)
                entries.append(entry)
    return entries


def failures_of(fault: str, seconds: float) -> Iterator[Suspicion]:
    work = ModelSubject(Path(), make_plan([], fault, 1, Proofs.AUTO)).work(1)
    for index in count():
        start = time.process_time()
        (step,) = work(range(index, index + 1))
        seconds -= time.process_time() - start
        yield from step.suspicions
        if seconds < 0:
            return


def repeats(wanted: str = "100", seconds: str = "600", *faults: str) -> None:
    for fault in faults or FAULTS:
        findings = [entry.finding for entry in grouped(islice(failures_of(fault, float(seconds)), int(wanted)))]
        found = "; ".join(f"{each.occurrences} {each.failure.rule}, {' '.join(each.blame or ())}" for each in findings)
        failures = sum(finding.occurrences for finding in findings)
        print(f"{fault:<32} {failures:>4} failures {len(findings):>2} findings: {found}", flush=True)


def distinct(orders: str = "3") -> None:
    suspicions = []
    for fault in FAULTS:
        text = (files("oopsieve.corpus") / f"{fault}.case").read_text("utf-8")
        case = parse_case(text).case.for_model()
        assert case
        suspicions.append(Suspicion("the model", 0, fault, text, replay(case)[0]))
    for order in range(int(orders)):
        new, known = len(grouped(suspicions)), len(grouped(suspicions, note=""))
        print(f"{len(suspicions)} faults give {new} findings, or {known} if each is marked as known", flush=True)
        Random(order).shuffle(suspicions)


if __name__ == "__main__":
    tune_memory()
    {"repeats": repeats, "distinct": distinct}[sys.argv[1]](*sys.argv[2:])
