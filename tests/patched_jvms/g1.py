"""Mistakes in G1's barriers."""

from .common import (
    ADD_FROM_MEMORY,
    BRANCH,
    CLEAN_CARD,
    COMPARE_BYTE,
    DIRTY_CARD,
    G1,
    OPPOSITE,
    SHIFT,
    STORE_BYTE,
    SUBTRACT,
    move_index,
)
from .patching import RDX, RETURN, RSI, Calls, Edit, add, displace, flip_bits, mistakes, put

PRE_BARRIER = "G1BarrierSetAssembler::g1_write_barrier_pre_c2"
POST_BARRIER = "G1BarrierSetAssembler::g1_write_barrier_post_c2"
ENQUEUE = "generate_queue_insertion"

# These are offsets in a thread of JDK 25.
SATB_INDEX, SATB_BUFFER, CARD_INDEX, CARD_BUFFER = 0x38, 0x40, 0x50, 0x58


def _satb_stub(*calls: Calls) -> Edit:
    return Edit("G1BarrierSetAssembler::generate_c2_pre_barrier_stub", Calls("generate_pre_barrier_slow_path", *calls))


def _card_stub_25(*calls: Calls) -> Edit:
    stub = "G1BarrierSetAssembler::generate_c2_post_barrier_stub"
    return Edit(stub, Calls("generate_post_barrier_slow_path", *calls))


def _card_test_25(*calls: Calls) -> Edit:
    return Edit(POST_BARRIER, Calls("generate_post_barrier_fast_path", *calls))


def _card_mark_28(*calls: Calls) -> Edit:
    return Edit(POST_BARRIER, Calls("generate_post_barrier", *calls))


def _queue_25(index: int, buffer: int) -> Calls:
    return Calls(ENQUEUE, put(RSI, index), put(RDX, buffer))


# A region shift that is too small would only mark more cards than needed.
_REGION_SHIFT = Calls(SHIFT, add(RDX, 1), count=2, only=[0])
_CARD_SHIFT = Calls(SHIFT, add(RDX, 1), count=2, only=[1])

_BOTH = {
    # The byte before the flag is the top of a pointer or an index, so it is always zero.
    "satb-active-offset": Edit(PRE_BARRIER, Calls(COMPARE_BYTE, displace(RSI, -1))),
    "satb-test-inverted": Edit(PRE_BARRIER, Calls(BRANCH, flip_bits(RSI, OPPOSITE))),
}

_JDK_25 = {
    "satb-index-offset": _satb_stub(_queue_25(CARD_INDEX, SATB_BUFFER)),
    "satb-buffer-offset": _satb_stub(_queue_25(SATB_INDEX, CARD_BUFFER)),
    "satb-index-and-buffer-swapped": _satb_stub(_queue_25(SATB_BUFFER, SATB_INDEX)),
    "satb-step": _satb_stub(Calls(ENQUEUE, Calls(SUBTRACT, put(RDX, 4)))),
    "queues-swapped": (
        _satb_stub(_queue_25(CARD_INDEX, CARD_BUFFER)),
        _card_stub_25(_queue_25(SATB_INDEX, SATB_BUFFER)),
    ),
    "region-shift": _card_test_25(_REGION_SHIFT),
    "card-shift": _card_test_25(_CARD_SHIFT),
    "card-table-base": _card_test_25(Calls("MacroAssembler::movptr(Register, long)", add(RDX, 1))),
    "young-card-value": _card_test_25(Calls(COMPARE_BYTE, put(RDX, CLEAN_CARD))),
    "card-value-compared": _card_stub_25(Calls(COMPARE_BYTE, put(RDX, CLEAN_CARD))),
    "card-value-written": _card_stub_25(Calls(STORE_BYTE, put(RDX, CLEAN_CARD))),
    "card-fence-missing": _card_stub_25(Calls("Assembler::membar", RETURN)),
}

# A thread of JDK 28 has the SATB buffer, the index, the active flag and the card table in successive words.
_JDK_28 = {
    "satb-index-offset": _satb_stub(*move_index(8)),
    "satb-buffer-offset": _satb_stub(Calls(ADD_FROM_MEMORY, displace(RDX, 0x18))),
    "satb-index-and-buffer-swapped": _satb_stub(*move_index(-8), Calls(ADD_FROM_MEMORY, displace(RDX, 8))),
    "satb-step": _satb_stub(Calls(SUBTRACT, put(RDX, 4))),
    "region-shift": _card_mark_28(_REGION_SHIFT),
    "card-shift": _card_mark_28(_CARD_SHIFT),
    "card-table-offset": _card_mark_28(Calls(ADD_FROM_MEMORY, displace(RDX, -0x18))),
    "card-table-base": _card_mark_28(Calls(COMPARE_BYTE, displace(RSI, 1)), Calls(STORE_BYTE, displace(RSI, 1))),
    "card-value-compared": _card_mark_28(Calls(COMPARE_BYTE, put(RDX, DIRTY_CARD))),
    "card-value-written": _card_mark_28(Calls(STORE_BYTE, put(RDX, CLEAN_CARD))),
}

MISTAKES = (*mistakes("g1", [25], G1, _BOTH | _JDK_25), *mistakes("g1", [28], G1, _BOTH | _JDK_28))
