"""Mistakes in ZGC's barriers, which JDK 25 and 28 make in the same way."""

from .common import BRANCH, LEA, LOAD, OPPOSITE, RELOCATE, ZGC
from .patching import RCX, RDX, RETURN, RSI, Calls, Edit, Instead, displace, flip_bits, mistakes, put

LOAD_NODE = "zLoadPNode::emit"
LOAD_STUB = "ZBarrierSetAssembler::generate_c2_load_barrier_stub"
STORE_STUB = "ZBarrierSetAssembler::generate_c2_store_barrier_stub"
STORE_FAST_PATH = "ZBarrierSetAssembler::store_barrier_fast"

# A relocation of this format has the load-bad mask patched into a test.
LOAD_BAD_FORMAT = 1
# These are right until the first collection starts.
FIRST_SHIFT, FIRST_COLOUR = 13, 0x1510


def _store_buffer(calls: Calls) -> Edit:
    return Edit(
        STORE_STUB, Calls("ZBarrierSetAssembler::store_barrier_medium", Calls("store_barrier_buffer_add", calls))
    )


def _colouring(*calls: Calls) -> Edit:
    """A store is coloured in one place if it has a barrier, and in another if that is elided."""
    return Edit("z_store_barrier", *calls, Calls(STORE_FAST_PATH, *calls))


_TABLE = {
    "load-shift-fixed": Edit(
        LOAD_NODE,
        Calls(RELOCATE, RETURN, count=3, only=[1, 2]),
        Calls("Assembler::shrq(Register, int)", put(RDX, FIRST_SHIFT), count=2),
    ),
    "load-test-inverted": Edit(LOAD_NODE, Calls(BRANCH, flip_bits(RSI, OPPOSITE), count=2, only=[1])),
    "weak-load-format": Edit(LOAD_NODE, Calls(RELOCATE, put(RCX, LOAD_BAD_FORMAT), count=3, only=[0])),
    "load-healing-address": Edit(LOAD_STUB, Calls(LEA, displace(RDX, 8), count=3)),
    "store-shift-fixed": _colouring(
        Calls(RELOCATE, RETURN, count=2, only=[0]), Calls("Assembler::shlq(Register, int)", put(RDX, FIRST_SHIFT))
    ),
    "store-colour-fixed": _colouring(
        Calls(RELOCATE, RETURN, count=2, only=[1]), Calls("Assembler::orq_imm32", put(RDX, FIRST_COLOUR))
    ),
    "store-test-format": Edit(
        "z_store_barrier",
        Calls(
            STORE_FAST_PATH,
            Calls("emit_store_fast_path_check", Calls(RELOCATE, put(RCX, LOAD_BAD_FORMAT), count=2, only=[1]), count=3),
        ),
    ),
    "store-slow-path-address": Edit(STORE_STUB, Calls(LEA, displace(RDX, 8))),
    "store-buffer-offset": _store_buffer(Calls(LOAD, displace(RDX, 8), count=2, only=[0])),
    "store-buffer-slot-address": _store_buffer(Calls(LEA, displace(RDX, 8), count=2, only=[1])),
    "atomic-not-healed": Edit(
        STORE_STUB,
        Calls(
            "ZBarrierSetRuntime::store_barrier_on_oop_field_with_healing_addr",
            Instead("ZBarrierSetRuntime::store_barrier_on_oop_field_without_healing_addr"),
        ),
    ),
}

MISTAKES = tuple(mistakes("zgc", [25, 28], ZGC, _TABLE))
