"""Emulator runs per CPU second, beside what Unicorn alone manages on the same machine.

The two alternate, because a shared machine's speed drifts by half within seconds.
"""

import random
import resource
import statistics
import sys
import time
from collections import Counter

import unicorn
from oopsieve.fuzz.plan import Plan, Proofs
from oopsieve.fuzz.registry import COLLECTORS
from oopsieve.fuzz.trial import SCHEDULES, run_trial
from oopsieve.fuzz.workers import tune_garbage_collection
from oopsieve.model.compiler.assembler import Assembler, Label, at
from oopsieve.model.nmethod.locations import R15, RAX, RBX, RCX, RDX, RSI, RSP
from unicorn.x86_const import UC_X86_REG_RAX

ROUNDS, PROGRAMS_PER_ROUND, YARDSTICK_SECONDS = 40, 40, 0.4
CODE, STUB, DATA, SIZE = 0x10_0000, 0x10_8000, 0x20_0000, 0x1_0000
ZEROS = bytes(SIZE)


def bare_program(rng: random.Random) -> tuple[bytes, int]:
    """About 200 instructions, with 20 branches and 10 calls back into Python. Returns them and their result."""
    asm, addends = Assembler(CODE), [rng.randrange(1 << 20) for _ in range(20)]
    for register, value in ((R15, DATA), (RSP, DATA + SIZE), (RAX, 0)):
        asm.immediate("mov", register, value)
    for number, addend in enumerate(addends):
        slot, skip = at(R15, 8 * rng.randrange(1, 16)), Label()
        asm.immediate("add", RAX, addend)
        for name, register, operand in (("mov", RCX, slot), ("xor", RCX, RAX), ("lea", RDX, (RAX, 8, RCX, 1))):
            asm.op(name, register, operand)
        for name, register, operand in (("store", RDX, slot), ("mov", RBX, RDX), ("add", RSI, RBX)):
            asm.op(name, register, operand)
        asm.op("test", RCX, at(R15))
        asm.jump(skip, "ne")
        asm.call(STUB) if number % 2 else asm.raw(b"\x90")
        asm.bind(skip)
    return asm.finish() + b"\xf4", sum(addends)


class Yardstick:
    """Loads new code and runs it once per schedule on cleared memory, with no compiler, collector or oracle."""

    def __init__(self) -> None:
        self.cpu = cpu = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
        cpu.ctl_set_tcg_buffer_size(16 << 20)
        cpu.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        cpu.mem_map(CODE, SIZE)
        cpu.mem_map(DATA, SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        cpu.mem_write(STUB, b"\xc3")
        cpu.hook_add(unicorn.UC_HOOK_CODE, lambda *_: None, None, STUB, STUB)
        self.programs = [bare_program(random.Random(seed)) for seed in range(32)]

    def runs_per_second(self) -> float:
        runs, start = 0, time.process_time()
        while (spent := time.process_time() - start) < YARDSTICK_SECONDS:
            for code, result in self.programs:
                self.cpu.mem_write(CODE, code)
                self.cpu.ctl_remove_cache(CODE, CODE + len(code))
                for _ in range(SCHEDULES):
                    self.cpu.mem_write(DATA, ZEROS)
                    self.cpu.emu_start(CODE, 0)
                    assert self.cpu.reg_read(UC_X86_REG_RAX) == result
                    runs += 1
        return runs / spent


def main() -> None:
    plan, yardstick = Plan(0, tuple(COLLECTORS), proofs=Proofs.NONE), Yardstick()
    tune_garbage_collection()
    counts: Counter[str] = Counter()
    seconds, bare = 0.0, []
    for first in range(0, ROUNDS * PROGRAMS_PER_ROUND, PROGRAMS_PER_ROUND):
        start = time.process_time()
        for index in range(first, first + PROGRAMS_PER_ROUND):
            counts.update(run_trial(plan, index).tally.counts)
        seconds += time.process_time() - start
        bare.append(yardstick.runs_per_second())
    runs, floor = counts["runs"], statistics.harmonic_mean(bare)
    print(f"{runs / seconds:.0f} runs and {counts['programs'] / seconds:.1f} programs per CPU second")
    print(f"{floor:.0f} runs per CPU second in bare Unicorn; the ratio is 1/{floor * seconds / runs:.1f}")
    print(f"{counts['statements'] / counts['programs']:.1f} statements per program")
    print(f"{counts['sampled_instructions'] / counts['sampled_runs']:.0f} instructions per run")
    print(f"{counts['collections'] / runs:.1f} collections and {counts['slow_paths'] / runs:.1f} slow paths per run")
    print(
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == 'darwin' else 10)} MiB at most"
    )


if __name__ == "__main__":
    main()
