"""The flags, functions and values that several parts of the catalogue share."""

from .patching import RDX, RSI, Calls, displace

G1 = ("-XX:+UseG1GC",)
ZGC = ("-XX:+UseZGC",)
SHENANDOAH = ("-XX:+UseShenandoahGC",)
GENERATIONAL = (*SHENANDOAH, "-XX:ShenandoahGCMode=generational")

LOAD = "MacroAssembler::movptr(Register, Address)"
STORE = "MacroAssembler::movptr(Address, Register)"
ADD_FROM_MEMORY = "Assembler::addq(Register, Address)"
SUBTRACT = "MacroAssembler::subptr(Register, int)"
LEA = "Assembler::lea(Register, Address)"
SHIFT = "MacroAssembler::shrptr(Register, int)"
COMPARE_BYTE = "Assembler::cmpb(Address, int)"
STORE_BYTE = "Assembler::movb(Address, int)"
BRANCH = "Assembler::jcc"
RELOCATE = "CodeSection::relocate(unsigned char*, RelocationHolder const&, int)"

CLEAN_CARD = 0xFF
DIRTY_CARD = 0
# Two conditions of x86 that differ only in this bit are opposites.
OPPOSITE = 1


def move_index(amount: int) -> tuple[Calls, Calls]:
    """Moves the load and the store of a SATB queue's index on JDK 28. The other store is that of the logged oop."""
    return Calls(LOAD, displace(RDX, amount)), Calls(STORE, displace(RSI, amount), count=2, only=[0])
