"""How soon random programs catch each fault, from five seeds. Arguments: the --proofs mode, then any faults."""

import statistics
import sys
import time
from itertools import count

from oopsieve.fuzz.campaign import tune_garbage_collection
from oopsieve.fuzz.cli.fuzz import make_plan
from oopsieve.fuzz.harness import Oracle
from oopsieve.fuzz.plan import Proofs
from oopsieve.fuzz.reducer.search import reduce
from oopsieve.fuzz.replay import replay
from oopsieve.fuzz.trial import run_trial
from oopsieve.model.faults import FAULTS
from oopsieve.oracles.rules import Rule

SEEDS, GIVE_UP_SECONDS = range(1, 6), 120


def measure(fault: str, proofs: Proofs) -> str:
    seconds, sizes, refuted, provable = [], [], 0, 0
    for seed in SEEDS:
        plan, start = make_plan([], fault, seed, proofs), time.process_time()
        for index in count():
            if failed := run_trial(plan, index).failed:
                break
            if time.process_time() - start > GIVE_UP_SECONDS:
                return f"| `{fault}` | missed from seed {seed} | | | |"
        seconds.append(time.process_time() - start)
        case, failure = failed
        sizes.append(reduce(case, failure)[0].program.size())
        if failure.rule not in (Rule.WRONG_RESULT, Rule.CRASH):
            provable += 1
            refuted += any(other.rule is failure.rule for other in replay(case, oracles={Oracle.PROVER}))
    by_prover = f"{refuted} of {provable}" if provable else "no rule of its own"
    return f"| `{fault}` | {statistics.median(seconds):.1f} | {max(seconds):.1f} | {max(sizes)} | {by_prover} |"


if __name__ == "__main__":
    tune_garbage_collection()
    mode, *names = sys.argv[1:] or ["auto"]
    print("| Fault | Median s | Worst s | Most statements | Refuted before reduction |\n|---|---|---|---|---|")
    for name in names or FAULTS:
        print(measure(name, Proofs(mode)), flush=True)
