"""Mistakes in the entry barrier and the return poll, which all collectors share."""

from .common import BRANCH, G1, OPPOSITE, SHENANDOAH, STORE, ZGC
from .patching import RDX, RETURN, RSI, Calls, Edit, Instead, displace, flip_bits, mistakes, put

COMPARE_GUARD = "Assembler::cmpl_imm32"
NOP = "Assembler::nop"
EPILOGUE = "MachEpilogNode::emit"
POLL = "MacroAssembler::safepoint_poll"
POLL_STUB = "C2SafepointPollStub::emit"

# For each release, these are the function that asks for C2's entry barrier and the operand of its virtual call.
_PROLOGUES = {
    25: ("C2_MacroAssembler::verified_entry", "qword ptr [r8 + 0x60]"),
    28: ("C2_MacroAssembler::entry_barrier", "qword ptr [r9 + 0x68]"),
}


def _table(release: int) -> dict[str, Edit | tuple[Edit, ...]]:
    prologue, operand = _PROLOGUES[release]

    def entry_barrier(*calls: Calls) -> Edit:
        return Edit(prologue, Calls("BarrierSetAssembler::nmethod_entry_barrier", *calls, through=operand))

    return {
        # The runtime still writes the guard where the compare was. In a nop of 8 bytes, that is the displacement.
        "entry-barrier-missing": (
            entry_barrier(Calls(COMPARE_GUARD, put(RSI, 8), Instead(NOP)), Calls(BRANCH, put(RSI, 6), Instead(NOP))),
            Edit("C2EntryBarrierStub::emit"),
        ),
        "entry-test-inverted": entry_barrier(Calls(BRANCH, flip_bits(RSI, OPPOSITE))),
        "entry-guard-offset": entry_barrier(Calls(COMPARE_GUARD, displace(RSI, 4))),
        "return-poll-missing": (
            Edit(
                EPILOGUE,
                Calls("CodeSection::relocate(unsigned char*, relocInfo::relocType, int, int)", RETURN),
                Calls(POLL, RETURN),
            ),
            Edit(POLL_STUB),
        ),
        # The next word is the address of the polling page, which lies above the stacks of all but the first threads.
        "polling-word-offset": Edit(
            EPILOGUE, Calls(POLL, Calls("Assembler::cmpq(Register, Address)", displace(RDX, 8)))
        ),
        "saved-pc-offset": Edit(POLL_STUB, Calls(STORE, displace(RSI, 8))),
    }


MISTAKES = tuple(
    mistake
    for collector, flags in {"g1": G1, "zgc": ZGC, "shenandoah": SHENANDOAH}.items()
    for release in _PROLOGUES
    for mistake in mistakes(collector, [release], flags, _table(release))
)
