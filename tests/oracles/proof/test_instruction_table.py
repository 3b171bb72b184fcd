"""The prover's meaning of each instruction, against execution and against iced-x86's account of its operands."""

import re
from dataclasses import replace
from functools import cache

import pytest
import unicorn
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from oopsieve.model.isa.x86.decode import decode
from oopsieve.model.isa.x86.registers import MASK_REGISTERS, REGISTER_NAMES, RSP, XMM0
from oopsieve.model.nmethod.capabilities import C2
from oopsieve.oracles.proof.core.arithmetic import is_met
from oopsieve.oracles.proof.core.axioms import Path
from oopsieve.oracles.proof.core.obligations import SegmentNotes
from oopsieve.oracles.proof.core.state import FLAGS, State
from oopsieve.oracles.proof.core.values import Kind, Taint, Value, junk
from oopsieve.oracles.proof.core.violations import Unsupported
from oopsieve.oracles.proof.isa.x86.cpu import X86
from oopsieve.oracles.proof.isa.x86.general import CONDITIONS
from oopsieve.oracles.proof.isa.x86.lifting import has_meaning
from oopsieve.oracles.proof.protocols.catalog import AXIOMS
from oopsieve.oracles.proof.runtime.meanings import execute
from oopsieve.oracles.proof.smt import terms
from support import G1, build, with_nodes
from unicorn import x86_const

iced = pytest.importorskip("iced_x86")

GENERAL = [number for number in range(XMM0) if number != RSP]
IN_UNICORN = [getattr(x86_const, f"UC_X86_REG_{name.upper()}") for name in REGISTER_NAMES[:XMM0]]
KINDS = {value: name for name, value in vars(iced.OpCodeOperandKind).items() if name.isupper()}
# Apart from each other, and from those that some instructions imply.
REGISTERS = {
    **{f"R{bits}": [f"R{number}{suffix}" for number in (8, 9, 10, 11)] for bits, suffix in ((64, ""), (32, "D"))},
    **{f"R{bits}": [f"R{number}{suffix}" for number in (8, 9, 10, 11)] for bits, suffix in ((16, "W"), (8, "L"))},
    **{name: [f"{name}{number}" for number in (1, 2, 3, 4)] for name in ("XMM", "YMM", "ZMM", "K")},
}
IMMEDIATES = {
    "IMM8": "IMMEDIATE8",
    "IMM8_CONST_1": "IMMEDIATE8",
    "IMM8SEX16": "IMMEDIATE8TO16",
    "IMM8SEX32": "IMMEDIATE8TO32",
    "IMM8SEX64": "IMMEDIATE8TO64",
    "IMM16": "IMMEDIATE16",
    "IMM32": "IMMEDIATE32",
    "IMM32SEX64": "IMMEDIATE32TO64",
    "IMM64": "IMMEDIATE64",
}
EDGES = [0, 1, 2, 31, 32, 63, 64, 0x80, 0xFF, 0x8000, 2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1, 2**63, 2**64 - 1]
words = st.integers(0, 2**64 - 1) | st.sampled_from(EDGES)


@cache
def any_nmethod():
    return replace(build(with_nodes("return n;", G1)).nmethods[-1], capabilities=C2, heap_base=None)


def made(code, immediate=1):
    """The form with registers for operands, as iced-x86 and as we decode it. None if it has no such form."""
    info, instruction = iced.OpCodeInfo(code), iced.Instruction()
    instruction.code = code
    for number, kind in enumerate(KINDS[kind] for kind in info.op_kinds()):
        family = re.fullmatch(r"(\w+?)_(OR_MEM|REG|RM|VVVV|OPCODE|IS4)", kind)
        if kind in IMMEDIATES:
            instruction.set_op_kind(number, getattr(iced.OpKind, IMMEDIATES[kind]))
            instruction.set_immediate_i64(number, 1 if "CONST" in kind else immediate)
        elif kind in ("AL", "AX", "EAX", "RAX", "CL"):
            instruction.set_op_register(number, getattr(iced.Register, kind))
        elif family and family[1] in REGISTERS:
            instruction.set_op_register(number, getattr(iced.Register, REGISTERS[family[1]][number]))
        else:
            return None
    encoder = iced.Encoder(64)
    try:
        encoder.encode(instruction, 0)
    except ValueError:
        return None
    raw = encoder.take_buffer()
    ours = decode(raw, 0).get(0)
    is_known = ours and ours.end == len(raw) and ours.operands is not None and has_meaning(ours.mnemonic)
    return (raw, instruction, ours) if is_known and not instruction.is_stack_instruction else None


@cache
def forms():
    codes = (
        value for name, value in vars(iced.Code).items() if name.isupper() and not name.startswith(("MVEX", "ZERO"))
    )
    return {code: form for code in codes if iced.OpCodeInfo(code).is_instruction and (form := made(code))}


@cache
def general_forms():
    """Unicorn gets some flags of BMI wrong, a division may fault, and a CAS has a meaning only on memory."""
    return [
        code for code, (_, _, ours) in forms().items() if not re.search(r"[xyz]mm|\bk\d|div|cmpxchg|^bls", ours.text)
    ]


def after(instruction, values):
    nmethod = any_nmethod()
    path = Path(
        nmethod, X86(), AXIOMS[G1](nmethod), SegmentNotes(), State(dict(values)), 0, step=X86().lift(instruction)
    )
    execute(path, instruction)
    return path.state.values


def executed(raw, registers, flags):
    cpu = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
    cpu.mem_map(0x1000, 0x1000)
    cpu.mem_write(0x1000, raw)
    cpu.reg_write(x86_const.UC_X86_REG_EFLAGS, flags | 2)
    for number, value in registers.items():
        cpu.reg_write(IN_UNICORN[number], value)
    cpu.emu_start(0x1000, 0x1000 + len(raw))
    return {number: cpu.reg_read(IN_UNICORN[number]) for number in registers}, cpu.reg_read(x86_const.UC_X86_REG_EFLAGS)


def conditions_under(eflags):
    carry, parity, zero, sign, overflow = (bool(eflags >> bit & 1) for bit in (0, 2, 6, 7, 11))
    holds = {"b": carry, "p": parity, "e": zero, "s": sign, "o": overflow, "l": sign != overflow}
    holds |= {"be": carry or zero, "le": zero or sign != overflow}
    opposites = {"b": "ae", "be": "a", "l": "ge", "le": "g"}
    return holds | {opposites.get(name, f"n{name}"): not value for name, value in holds.items()}


@settings(max_examples=12, phases=[Phase.generate])
@given(st.lists(words, min_size=len(GENERAL), max_size=len(GENERAL)), st.integers(0, 0x8D5), st.integers(-128, 127))
def test_every_general_instruction_computes_what_unicorn_does(contents, eflags, immediate):
    """Or else leaves its result open."""
    registers, eflags, exact = dict(zip(GENERAL, contents, strict=True)), eflags & 0x8D5, 0
    before = {place: Value(terms.constant(value)) for place, value in {**registers, FLAGS: eflags}.items()}
    for raw, _, instruction in filter(None, (made(code, immediate) for code in general_forms())):
        try:
            real, real_flags = executed(raw, registers, eflags)
            ours = after(instruction, before)
        except (unicorn.UcError, Unsupported):
            continue
        for number, value in real.items():
            assert ours[number].bits.value in (value, None), f"{instruction.text}: {REGISTER_NAMES[number]}"
        for name, holds in conditions_under(real_flags).items():
            assert is_met(CONDITIONS[name], ours[FLAGS].bits).value in (holds, None), f"{instruction.text}: {name}"
        exact += all(ours[number].bits.value is not None for number in real)
    assert exact > 250


def places(instruction, accesses):
    used = iced.InstructionInfoFactory().info(instruction).used_registers()
    for each in (iced.RegisterInfo(use.register) for use in used if use.access in accesses):
        is_mask, is_vector = iced.RegisterExt.is_k(each.register), iced.RegisterExt.is_vector_register(each.register)
        number = iced.RegisterInfo(each.full_register).number
        yield MASK_REGISTERS[number] if is_mask else XMM0 * is_vector + number


def test_every_instruction_writes_what_it_should_and_passes_junk_on():
    access, wrong, judged = iced.OpAccess, [], 0
    before = {place: Value(terms.variable()) for place in (*GENERAL, *range(XMM0, XMM0 + 16), *MASK_REGISTERS, FLAGS)}
    for _, instruction, ours in forms().values():
        written = {*places(instruction, (access.WRITE, access.READ_WRITE, access.COND_WRITE, access.READ_COND_WRITE))}
        written |= {FLAGS} if instruction.rflags_modified else set()
        try:
            result = after(ours, before)
        except Unsupported:
            continue
        judged += 1
        if ours.mnemonic == "vzeroupper":  # it leaves the low lanes
            continue
        wrong += (f"{ours.text} leaves {place}" for place in written if result[place] is before[place])
        wrong += (f"{ours.text} changes {place}" for place in before.keys() - written if result[place] != before[place])
        # These take only their upper lanes from the middle operand, and a scalar has no use for them.
        idle = {XMM0 + 2} if re.match(r"v(mov|cvt\w+2|round|rndscale|sqrt)s[sd] \w+, \w+, ", ours.text) else set()
        for source in {*places(instruction, (access.READ,))} - idle if written else ():
            result = after(ours, before | {source: junk(Taint.CLOBBERED)})
            if all(result[place].kind is not Kind.JUNK for place in written):
                wrong.append(f"{ours.text} ignores {source}")
    assert (wrong, judged > 2000) == ([], True)
