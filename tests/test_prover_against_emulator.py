"""The prover and the emulator share no table of meanings. Neither may contradict the other."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest
import unicorn
from hypothesis import given, settings
from hypothesis import strategies as st
from oopsieve.fuzz.case import standard_schedules
from oopsieve.fuzz.generator.builds import generate_options
from oopsieve.fuzz.generator.choices import Choices
from oopsieve.fuzz.generator.programs import generate_program
from oopsieve.fuzz.harness import Harness
from oopsieve.fuzz.proving import prove_nmethod
from oopsieve.fuzz.registry import COLLECTORS
from oopsieve.model.compiler.assembler import CONDITIONS, encode, encode_immediate
from oopsieve.model.nmethod.locations import RAX, RCX
from oopsieve.oracles.proof import semantics, terms
from support import instructions, inverted, patched
from unicorn.x86_const import UC_X86_REG_RAX, UC_X86_REG_RCX, UC_X86_REG_RDX

words = st.one_of(st.integers(0, 2**64 - 1), st.sampled_from([0, 1, 2**31, 2**31 - 1, 2**32 - 1, 2**63, 2**64 - 1]))


@settings(max_examples=300)
@given(
    st.sampled_from(["add", "sub", "and", "or", "xor", "cmp", "test"]),
    st.sampled_from(sorted(CONDITIONS.keys() - {"p", "np"})),
    st.booleans(),
    words,
    words,
)
def test_results_and_conditions_match_execution(name, condition, wide, a, b):
    cpu = executed(encode(name, RAX, RCX, wide), condition, a, b)
    compute = {**semantics.UPDATING, **semantics.COMPARING}[name]
    result, flags = compute(*(terms.constant(value, 64 if wide else 32) for value in (a, b)))
    assert semantics.condition(flags, condition).value == cpu.reg_read(UC_X86_REG_RDX)
    assert name in semantics.COMPARING or result.value == cpu.reg_read(UC_X86_REG_RAX)


@settings(max_examples=100)
@given(st.sampled_from(["e", "ne", "a", "be", "b", "ae"]), st.booleans(), words, st.integers(1, 31))
def test_the_flags_of_a_right_shift_match_execution(condition, wide, a, count):
    cpu = executed(encode_immediate("shr", RAX, count, wide), condition, a, 0)
    _, flags = semantics.UPDATING["shr"](*(terms.constant(value, 64 if wide else 32) for value in (a, count)))
    assert semantics.condition(flags, condition).value == cpu.reg_read(UC_X86_REG_RDX)


def executed(code, condition, rax, rcx):
    code += bytes([0x0F, 0x90 | CONDITIONS[condition], 0xC2])  # setcc dl
    cpu = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
    cpu.mem_map(0x1000, 0x1000)
    cpu.mem_write(0x1000, code)
    cpu.reg_write(UC_X86_REG_RAX, rax)
    cpu.reg_write(UC_X86_REG_RCX, rcx)
    cpu.emu_start(0x1000, 0x1000 + len(code))
    return cpu


def mutate(nmethod, random):
    maps = [pc for pc, oop_map in nmethod.oop_maps.items() if oop_map.oops]
    if maps and random.random() < 0.15:
        pc = random.choice(maps)
        oops = list(nmethod.oop_maps[pc].oops)
        oops.remove(random.choice(oops))
        return replace(nmethod, oop_maps={**nmethod.oop_maps, pc: nmethod.oop_maps[pc]._replace(oops=tuple(oops))})
    # The runtime patches these, and would write over whatever took their place.
    fixed = {nmethod.entry_guard, *nmethod.oop_immediates, *nmethod.barrier_relocations}
    victim = random.choice([i for i in instructions(nmethod) if fixed.isdisjoint(range(i.pc, i.end))])
    is_conditional = victim.mnemonic[0] == "j" and victim.mnemonic != "jmp"
    return (inverted if is_conditional and random.random() < 0.5 else patched)(nmethod, victim)


def judge_mutants(gc, seed, count):
    random, choices = Random(seed), Choices.seeded(str(seed))
    harness = Harness(generate_program(choices, 10), gc)
    nmethods = harness.compile(generate_options(choices)).nmethods
    for _ in range(count):
        mutant = mutate(nmethods[-1], random)
        failed = harness.run((*nmethods[:-1], mutant), standard_schedules(gc)[::4], sample=range(99))
        if failed and failed[1].method == mutant.name and failed[1].rule not in ("wrong-result", "crash"):
            yield mutant, failed[1], prove_nmethod(mutant)[failed[1].rule]


@pytest.mark.parametrize("gc", COLLECTORS)
def test_no_mutant_is_proved_for_a_rule_that_it_breaks(gc):
    verdicts = Counter(result.verdict for seed in range(8) for _, _, result in judge_mutants(gc, seed, 20))
    assert verdicts["proved"] == verdicts["checked"] == 0
    assert verdicts["refuted"] >= (10 if gc == "g1" else 15)  # G1 has the fewest rules to break
