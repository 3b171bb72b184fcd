"""The runtime's entry points. Each halts for Python, destroys all that its convention allows, and returns."""

from __future__ import annotations

from collections.abc import Iterable

from ..isa.x86.registers import ENTRY_BARRIER_CLOBBERS, JAVA_CLOBBERS, LEAF_CLOBBERS, RAX, XMM0
from ..memory import PAGE_SIZE, POISON
from ..nmethod import ALLOCATIONS, Routine
from ..vm import BARRIER_STUBS, ROUTINES, STUB_BASE, STUB_SPACING

# Return addresses that the runtime plants: of the first frame, and of a frame marked for deoptimization.
EXIT_STUB = BARRIER_STUBS[-1] + STUB_SPACING
DEOPT_STUB = EXIT_STUB + STUB_SPACING
INTERPRETER_STUB = DEOPT_STUB + STUB_SPACING  # where a call goes once its callee is unloaded

_CLOBBERS = {
    **{ROUTINES[routine]: JAVA_CLOBBERS for routine in (*ALLOCATIONS, Routine.CLONE, Routine.MONITOR_ENTER)},
    ROUTINES[Routine.ENTRY_BARRIER]: ENTRY_BARRIER_CLOBBERS,
    ROUTINES[Routine.SAFEPOINT_BLOB]: JAVA_CLOBBERS - {XMM0},
    DEOPT_STUB: JAVA_CLOBBERS - {XMM0},
}


def _destroy(registers: Iterable[int]) -> bytes:
    code = b""
    for register in sorted(registers):
        number = register % XMM0
        if RAX < register < XMM0:  # Python sets rax
            code += bytes([0x48 | number >> 3, 0xB8 | number & 7]) + POISON.to_bytes(8, "little")  # movabs
        elif XMM0 <= register < XMM0 + 16:
            code += bytes([0x66, 0x45 if number > 7 else 0x40, 0x0F, 0x76, 0xC0 | (number & 7) * 9])  # pcmpeqd
    return code + b"\x48\x39\xe4"  # cmp rsp, rsp


def stub_code() -> bytes:
    code = b""
    for address in range(STUB_BASE, INTERPRETER_STUB + 1, STUB_SPACING):
        stub = b"\xf4" + _destroy(_CLOBBERS.get(address, LEAF_CLOBBERS)) + b"\xc3"
        code += stub.ljust(STUB_SPACING, b"\xcc")
    return code + b"\xcc" * (-len(code) % PAGE_SIZE)
