"""Our encoder and our reading of capstone's text, against an independent decoder."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oopsieve.model.compiler.assembler import Assembler
from oopsieve.model.isa.x86.decode import decode
from oopsieve.model.isa.x86.registers import REGISTER_NAMES, RSP
from oopsieve.model.nmethod.instructions import Mem, Reg

iced = pytest.importorskip("iced_x86")

registers = st.integers(0, 15)
displacements = st.sampled_from([0, 8, -128, 127, 128, -129, 2**31 - 1, -(2**31)])
addresses = st.tuples(registers, displacements, registers.filter(lambda r: r != RSP), st.sampled_from([0, 1, 4, 8]))


def iced_register(number):
    return getattr(iced.Register, REGISTER_NAMES[number].upper())


def only_instruction(asm):
    code = asm.finish()
    (theirs,) = list(iced.Decoder(64, code))
    (ours,) = decode(code, 0).values()
    assert theirs.len == len(code)
    return theirs, ours


@given(st.sampled_from(["mov", "add", "sub", "cmp", "imul", "lea", "cmovl"]), registers, addresses, st.booleans())
def test_register_and_memory(name, register, address, wide):
    asm = Assembler(0)
    asm.op(name, register, address, wide)
    theirs, ours = only_instruction(asm)
    base, displacement, index, scale = address
    assert theirs.mnemonic == getattr(iced.Mnemonic, name.upper())
    assert iced.RegisterExt.full_register(theirs.op0_register) == iced_register(register)
    assert iced.RegisterExt.size(theirs.op0_register) == (8 if wide else 4)
    assert theirs.memory_base == iced_register(base)
    assert theirs.memory_index == (iced_register(index) if scale else iced.Register.NONE)
    assert (theirs.memory_index_scale, theirs.memory_displacement) == (scale or 1, displacement % 2**64)
    size = 8 if wide else 4
    memory = Mem(0 if name == "lea" else size, base, index if scale else None, scale or 1, displacement)
    assert ours.operands == (Reg(register, size), memory)


@given(st.sampled_from(["add", "and", "cmp", "xor", "mov"]), registers, displacements)
def test_immediates(name, register, value):
    asm = Assembler(0)
    asm.immediate(name, register, value)
    theirs, ours = only_instruction(asm)
    assert theirs.op0_register == iced_register(register)
    assert theirs.immediate(1) % 2**64 == ours.operands[1].value % 2**64 == value % 2**64


@given(st.sampled_from(["shl", "shr", "sar"]), registers, registers, registers)
def test_variable_shifts(name, result, value, count):
    asm = Assembler(0)
    asm.shift_by(name, result, value, count, True)
    theirs, _ = only_instruction(asm)
    assert theirs.mnemonic == getattr(iced.Mnemonic, name.upper() + "X")
    assert [theirs.op_register(n) for n in range(3)] == [*map(iced_register, (result, value, count))]
