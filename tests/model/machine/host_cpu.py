"""Runs a few instructions from a given state, on the host CPU or as our machine would."""

import ctypes
import mmap
import platform
import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

import unicorn
from oopsieve.model.isa.x86.decode import decode
from oopsieve.model.isa.x86.registers import R12, R13, R14, R15, RBP, RBX, REGISTER_NAMES, RSP, XMM0
from oopsieve.model.machine.vector_unit import VectorUnit, can_execute
from unicorn import x86_const

DATA_SIZE = 256
CF, PF, AF, ZF, SF, OF = 0x1, 0x4, 0x10, 0x40, 0x80, 0x800
STATUS_FLAGS = CF | PF | AF | ZF | SF | OF

# Offsets in the host's mapping. Code has pages of its own, since writing near running code is slow.
_GENERAL, _FLAGS, _HOST_RSP, _VECTORS, _DATA, _ENTRY, _SNIPPET, _EXIT, _SIZE = (
    *(0x800, 0x880, 0x888, 0x900, 0xE00),
    *(0x1000, 0x2000, 0x3000, 0x4000),
)
_CALLEE_SAVED = (RBX, RBP, R12, R13, R14, R15)
_UNICORN_CODE = 0x1000
_IDS = [getattr(x86_const, f"UC_X86_REG_{name.upper()}") for name in REGISTER_NAMES[:32]]


class State(NamedTuple):
    general: list[int]
    flags: int
    vectors: list[int]
    data: bytes


@cache
def host_features():
    cpuinfo = Path("/proc/cpuinfo")
    if platform.machine() != "x86_64" or not cpuinfo.exists():
        return frozenset()
    return frozenset(next(line for line in cpuinfo.read_text().splitlines() if line.startswith("flags")).split())


class Host:
    """Code may use every register, rsp too, and the memory at `data`. It must not fault."""

    def __init__(self):
        self.width = 64 if "avx512f" in host_features() else 32 if "avx2" in host_features() else 16
        self._memory = mmap.mmap(-1, _SIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        base = ctypes.addressof(ctypes.c_char.from_buffer(self._memory))
        self.data = base + _DATA
        self._call = ctypes.CFUNCTYPE(None)(base + _ENTRY)
        self._write_entry()
        self._write_exit()

    def _write_entry(self):
        self._memory.seek(_ENTRY)
        for register in _CALLEE_SAVED:
            self._memory.write(bytes([0x40 | register >> 3, 0x50 | register & 7]))  # push
        self._general(0x89, RSP, _HOST_RSP)
        self._relative(b"\xff\x35", _FLAGS)  # push
        self._memory.write(b"\x9d")  # popfq
        for register in range(16):
            self._vector(0x6F, register)
            self._general(0x8B, register, _GENERAL + 8 * register)
        self._relative(b"\xe9", _SNIPPET)

    def _write_exit(self):
        self._memory.seek(_EXIT)
        for register in range(16):
            self._vector(0x7F, register)
            self._general(0x89, register, _GENERAL + 8 * register)
        self._general(0x8B, RSP, _HOST_RSP)
        self._memory.write(b"\x9c")  # pushfq
        self._relative(b"\x8f\x05", _FLAGS)  # pop
        for register in reversed(_CALLEE_SAVED):
            self._memory.write(bytes([0x40 | register >> 3, 0x58 | register & 7]))  # pop
        self._memory.write(b"\xc5\xf8\x77\xc3" if self.width > 16 else b"\xc3")  # vzeroupper, ret

    def _relative(self, head, offset):
        self._memory.write(head + struct.pack("<i", offset - self._memory.tell() - len(head) - 4))

    def _general(self, opcode, register, offset):
        self._relative(bytes([0x48 | register >> 3 << 2, opcode, (register & 7) << 3 | 5]), offset)

    def _vector(self, opcode, register):
        """movdqu at the host's width, encoded without the encoders under test."""
        high = register >> 3
        head = {
            16: [0xF3, 0x40 | high << 2, 0x0F],
            32: [0xC5, 0xFE ^ high << 7],
            64: [0x62, 0xF1 ^ high << 7, 0x7E, 0x48],
        }[self.width]
        self._relative(bytes([*head, opcode, (register & 7) << 3 | 5]), _VECTORS + 64 * register)

    def run(self, code, state):
        memory = self._memory
        memory.seek(_SNIPPET)
        self._relative(code + b"\xe9", _EXIT)
        struct.pack_into("<17Q", memory, _GENERAL, *state.general, state.flags)
        memory[_VECTORS : _VECTORS + 1024] = b"".join(value.to_bytes(64, "little") for value in state.vectors)
        memory[_DATA : _DATA + DATA_SIZE] = state.data
        self._call()
        *general, flags = struct.unpack_from("<17Q", memory, _GENERAL)
        vectors = [int.from_bytes(memory[at : at + 64], "little") for at in range(_VECTORS, _VECTORS + 1024, 64)]
        return State(general, flags & STATUS_FLAGS, vectors, memory[_DATA : _DATA + DATA_SIZE])


class Emulator:
    """Unicorn, set up as in the machine, with a VectorUnit beside it. Its data is at the host's address."""

    def __init__(self, data, traced=False):
        self.data = data
        self.uc = unicorn.Uc(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)
        self.uc.ctl_set_tcg_buffer_size(16 << 20)
        self.uc.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        self.uc.mem_map(_UNICORN_CODE, 0x1000)
        self.uc.mem_map(data & ~0xFFF, 0x1000, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        if traced:
            self.uc.hook_add(unicorn.UC_HOOK_CODE, lambda *_: None)
        self.unit = VectorUnit(self)

    @property
    def registers(self):
        return [self.uc.reg_read(register) for register in _IDS[:XMM0]]

    def read_xmm(self, register):
        return self.uc.reg_read(_IDS[register])

    def write(self, register, value):
        self.uc.reg_write(_IDS[register], value)

    def load(self, address, size):
        return bytes(self.uc.mem_read(address, size))

    def store(self, address, data):
        self.uc.mem_write(address, data)

    def set_state(self, state):
        for number in range(16):
            self.write(number, state.general[number])
            self.unit.write(XMM0 + number, state.vectors[number])
        self.uc.reg_write(x86_const.UC_X86_REG_EFLAGS, state.flags | 2)
        self.store(self.data, state.data)

    def state(self):
        flags = self.uc.reg_read(x86_const.UC_X86_REG_EFLAGS) & STATUS_FLAGS
        vectors = [self.unit.read(XMM0 + number, 64) for number in range(16)]
        return State(self.registers, flags, vectors, self.load(self.data, DATA_SIZE))

    def _run_in_unicorn(self, code):
        self.uc.mem_write(_UNICORN_CODE, code + b"\xf4")
        self.uc.ctl_remove_cache(_UNICORN_CODE, _UNICORN_CODE + 0x1000)
        self.uc.emu_start(_UNICORN_CODE, 0)

    def run_unicorn_alone(self, code, state):
        self.set_state(state)
        self._run_in_unicorn(code)
        return self.state()

    def run(self, code, state):
        """Straight-line code, each instruction in the vector unit if it can be."""
        self.set_state(state)
        instructions = decode(code, 0).values()
        assert sum(instruction.end - instruction.pc for instruction in instructions) == len(code)
        for instruction in instructions:
            if can_execute(instruction):
                self.unit.execute(instruction)
            else:
                self._run_in_unicorn(code[instruction.pc : instruction.end])
        return self.state()
