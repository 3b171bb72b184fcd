"""Mutates C2's code blindly, and prints by class the mutants in barriers, stubs and tables that are still proved.

python benchmarks/blind_mutants.py JDK_HOME COUNT SEED [JVM_FLAG...]

Each such class must be read: a mutant is harmless only if it breaks none of the rules.
"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from oopsieve.fuzz.audit.java_command import AuditRequest
from oopsieve.fuzz.audit.mutation.blind import BlindMutator
from oopsieve.fuzz.audit.whole import WholeRequest, compiled_whole
from oopsieve.hotspot.nmethods.conversion import to_nmethod
from oopsieve.model.isa.x86.decode import decode
from oopsieve.model.isa.x86.flow import X86Flow
from oopsieve.model.isa.x86.registers import R15
from oopsieve.model.nmethod import Routine
from oopsieve.model.nmethod.instructions import Mem
from oopsieve.oracles.proof.prover import is_proved

METHODS = ["java.util.concurrent.*", "java.lang.ref.*", "java.util.A*", "java.util.H*"]
LONGEST, PER_NMETHOD = 1000, 10  # bytes of code, and mutants
REGISTER = re.compile(r"\b(r\d+[dwb]?|[re]?(ax|bx|cx|dx|si|di|bp)|[xyz]mm\d+)\b(?<!r15)(?<!r12)")


def barrier_code(nmethod):
    """Returns the pcs of the barriers' tests and card marks, and of all code that runs only if such a test says so."""
    flow, thread = X86Flow(nmethod), nmethod.thread
    fields = {*thread.gc.values(), thread.entry_guard, thread.polling_word, thread.polling_page, thread.saved_pc}
    code, found = sorted(flow.predecessors), set(nmethod.patched_branches)
    for index, pc in enumerate(code):
        each = flow.instructions[pc]
        slots = [operand for operand in each.operands or () if isinstance(operand, Mem)]
        if any(slot.base == R15 and slot.displacement in fields for slot in slots) or any(
            address in nmethod.barrier_relocations for address in range(pc, each.end)
        ):
            found.update(code[index : index + 2])
        elif re.fullmatch(r"shr r\w+, 9", each.text):
            found.update(code[index - 1 : index + 5])
        elif each.mnemonic == "call" and calls_barrier(nmethod, flow.instructions[code[index - 1]], each):
            found |= side_path(flow, pc)
    return found


def calls_barrier(nmethod, before, call):
    address = call.target or getattr((before.operands or [None])[-1], "value", None)
    return address in nmethod.call_targets and nmethod.call_targets[address].routine is Routine.BARRIER


def side_path(flow, call):
    """It reaches from the latest jump or return before the call to the first jump after it."""
    code = sorted(flow.predecessors)
    start = end = code.index(call)
    while start and flow.instructions[code[start - 1]].mnemonic not in ("jmp", "ret", "call"):
        start -= 1
    while end + 1 < len(code) and flow.instructions[code[end]].mnemonic != "jmp":
        end += 1
    return set(code[start : end + 1])


def survivors(jvm, records, count, seed):
    random, totals, classes = Random(seed), Counter(), defaultdict(list)
    while totals["mutants"] < count:
        nmethod = to_nmethod(random.choice(records), jvm)
        if len(nmethod.code) > LONGEST or not is_proved(nmethod):
            continue
        mutator, barriers = BlindMutator(nmethod, random), barrier_code(nmethod)
        for kind, pc, mutant in (mutator.mutant() for _ in range(PER_NMETHOD)):
            totals["mutants"] += 1
            if not is_proved(mutant):
                continue
            totals["proved"] += 1
            if kind in mutator.of_tables:
                classes[kind].append(nmethod.describe(pc))
            elif pc in barriers:
                before, after = (decode(each.code, each.base)[pc].text for each in (nmethod, mutant))
                shape = re.sub(r"0x\w+|\b\d+\b", "N", REGISTER.sub("R", before))
                classes[f"{kind}: {shape}"].append(f"{nmethod.describe(pc)}: {before} -> {after}")
    return totals, classes


def report(totals, classes):
    print(f"{totals['mutants']:,} mutants, {totals['proved']:,} proved, {sum(map(len, classes.values())):,} listed")
    for name, examples in sorted(classes.items()):
        print(f"{len(examples):5} {name}", *(f"        {example}" for example in examples[:2]), sep="\n")


def main(home, count, seed, *flags):
    request = AuditRequest(flags, Path(home), METHODS, False)
    with compiled_whole(request, WholeRequest("java.base", 1, None), print, lambda *_: None) as (program, _):
        (recording,) = program.recordings
        report(*survivors(recording.jvm, list(recording), int(count), int(seed)))


if __name__ == "__main__":
    main(*sys.argv[1:])
