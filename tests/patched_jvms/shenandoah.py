"""Mistakes in Shenandoah's barriers. JDK 25 builds them from nodes of C2's graph, and JDK 28 assembles them."""

from .common import (
    ADD_FROM_MEMORY,
    CLEAN_CARD,
    COMPARE_BYTE,
    GENERATIONAL,
    LEA,
    RELOCATE,
    SHENANDOAH,
    SHIFT,
    STORE_BYTE,
    SUBTRACT,
    move_index,
)
from .patching import (
    R8,
    RDI,
    RDX,
    RSI,
    Calls,
    Edit,
    Instead,
    Run,
    add,
    add_to_field,
    displace,
    flip_bits,
    keep_bits,
    mistakes,
    put,
)

# These are bits of gc-state.
HAS_FORWARDED, MARKING, EVACUATION, WEAK_ROOTS, YOUNG_MARKING = 0x1, 0x2, 0x4, 0x10, 0x20
UNCONDITIONAL_CARDS = (*GENERATIONAL, "-XX:-UseCondCardMark")

INT = "PhaseValues::intcon"
LONG = "PhaseValues::longcon"
EXPAND = "ShenandoahBarrierC2Support::pin_and_expand"
STATE_TEST = "ShenandoahBarrierC2Support::test_gc_state"
CSET_TEST = "ShenandoahBarrierC2Support::test_in_cset"
PRE_BARRIER = "ShenandoahBarrierSetC2::satb_write_barrier_pre"
POST_BARRIER = "ShenandoahBarrierSetC2::post_barrier"
EQUAL = 0  # This is BoolTest::eq.


def _satb_constants_25(**values: int) -> Edit:
    order = ("zero", "buffer", "index", "state", "step")
    return Edit(
        PRE_BARRIER,
        *(Calls(LONG, put(RSI, value), count=len(order), only=[order.index(name)]) for name, value in values.items()),
    )


def _satb_mask_25(mask: int) -> Edit:
    return Edit(PRE_BARRIER, Calls(INT, put(RSI, mask), count=2, only=[1]))


# The load barrier gets its own clone of the slot's address. This code runs as the clone, in rsi, is registered with
# the loop phase, in rdi, and replaces the clone's constant offset with one that is a narrow slot further.
_NEXT_SLOT_25 = (
    bytes.fromhex("57 56 52"),  # push rdi; push rsi; push rdx
    bytes.fromhex("488b4608 488b7818"),  # mov rax, [rsi + inputs]; mov rdi, [rax + offset input]
    Run("Node::find_long_type"),
    bytes.fromhex("4885c0 7431"),  # test rax, rax; jz to the pops, as an offset may be no constant
    bytes.fromhex("488b7018 4883c604"),  # mov rsi, [rax + lower bound]; add rsi, 4
    bytes.fromhex("488b7c2410 488b7f38"),  # mov rdi, [rsp + 16]; mov rdi, [rdi + igvn]
    Run(LONG),
    bytes.fromhex("4889c2 488b7c2408 be03000000"),  # mov rdx, rax; mov rdi, [rsp + 8]; mov esi, offset input
    bytes.fromhex("488b4c2410 488b4938"),  # mov rcx, [rsp + 16]; mov rcx, [rcx + igvn]
    Run("Node::set_req_X(unsigned int, Node*, PhaseIterGVN*)"),
    bytes.fromhex("5a 5e 5f"),  # pop rdx; pop rsi; pop rdi
)

# A thread of JDK 25 has gc-state at 0x38, the SATB index at 0x40, the buffer at 0x48 and the card table at 0x58.
# The byte before gc-state is the top of a pointer, so it is always zero.
_JDK_25 = {
    "load-gc-state-offset": Edit(STATE_TEST, Calls(LONG, add(RSI, -1))),
    "satb-gc-state-offset": _satb_constants_25(state=0x37),
    "load-mask": Edit(EXPAND, Calls(STATE_TEST, flip_bits(R8, HAS_FORWARDED | EVACUATION))),
    "weak-load-mask": Edit(EXPAND, Calls(STATE_TEST, keep_bits(R8, ~WEAK_ROOTS))),
    "satb-mask": _satb_mask_25(EVACUATION),
    "satb-index-offset": _satb_constants_25(index=0x50),
    "satb-buffer-offset": _satb_constants_25(buffer=0x58),
    "satb-index-and-buffer-swapped": _satb_constants_25(index=0x48, buffer=0x40),
    "satb-step": _satb_constants_25(step=4),
    "region-shift": Edit(CSET_TEST, Calls(INT, add(RSI, 1))),
    "cset-base": Edit(CSET_TEST, Calls("TypeRawPtr::make(unsigned char*)", add(RDI, 1))),
    "healing-address": Edit(EXPAND, Calls("PhaseIdealLoop::register_new_node", *_NEXT_SLOT_25, count=11, only=[9])),
}

_GENERATIONAL_25 = {
    "satb-mask-young-only": _satb_mask_25(YOUNG_MARKING),
    "card-table-offset": Edit(POST_BARRIER, Calls(LONG, put(RSI, 0x48))),
    "card-shift": Edit(POST_BARRIER, Calls(INT, add(RSI, 1), count=2, only=[0])),
    "card-test-inverted": Edit(POST_BARRIER, Calls("IdealKit::if_then", put(RDX, EQUAL))),
}

# One node is both the value compared with and the value written, so the comparison is turned off to spoil only one.
_UNCONDITIONAL_25 = {"card-value-written": Edit(POST_BARRIER, Calls(INT, put(RSI, -1), count=2, only=[1]))}

SITE = "ShenandoahBarrierStubC2::enter_if_gc_state"
AFTER_LOAD = "ShenandoahBarrierStubC2::load_post"
BEFORE_STORE = "ShenandoahBarrierStubC2::store_pre"
BEFORE_ATOMIC = "ShenandoahBarrierStubC2::load_store_pre"
LOG = "ShenandoahBarrierStubC2::keepalive"
HEAL = "ShenandoahBarrierStubC2::lrb"
MARK_CARD = "ShenandoahBarrierStubC2::cardtable"
# With a heap base of zero, the dirty value is taken from r12.
STORE_BYTE_REGISTER = "Assembler::movb(Address, Register)"

# A thread of JDK 28 has the SATB buffer at 0x40, the index at 0x48 and the card table at 0x58.
_JDK_28 = {
    "load-mask": Edit(AFTER_LOAD, Calls(SITE, flip_bits(RDX, HAS_FORWARDED | EVACUATION))),
    "weak-load-mask": Edit(AFTER_LOAD, Calls(SITE, keep_bits(RDX, ~WEAK_ROOTS))),
    "satb-mask": Edit(BEFORE_STORE, Calls(SITE, put(RDX, EVACUATION))),
    "atomic-mask": Edit(BEFORE_ATOMIC, Calls(SITE, keep_bits(RDX, MARKING))),
    # The relocation has its metadata at 0x18, and there bit 8 says that the site jumps when the state has the mask.
    "site-sense": Edit(SITE, Calls(RELOCATE, add_to_field(RDX, 0x18, -0x100))),
    "satb-index-offset": Edit(LOG, *move_index(8)),
    "satb-buffer-offset": Edit(LOG, Calls(ADD_FROM_MEMORY, displace(RDX, 0x18))),
    "satb-index-and-buffer-swapped": Edit(LOG, *move_index(-8), Calls(ADD_FROM_MEMORY, displace(RDX, 8))),
    "satb-step": Edit(LOG, Calls(SUBTRACT, put(RDX, 4))),
    "region-shift": Edit(HEAL, Calls(SHIFT, add(RDX, 1), count=2)),
    "cset-base": Edit(HEAL, Calls(COMPARE_BYTE, displace(RSI, 1))),
    "healing-address": Edit(HEAL, Calls(LEA, displace(RDX, 4), count=3)),
}

_GENERATIONAL_28 = {
    "satb-mask-young-only": Edit(BEFORE_STORE, Calls(SITE, put(RDX, YOUNG_MARKING))),
    "card-table-offset": Edit(MARK_CARD, Calls(ADD_FROM_MEMORY, displace(RDX, -0x18))),
    "card-table-base": Edit(
        MARK_CARD, *(Calls(access, displace(RSI, 1)) for access in (COMPARE_BYTE, STORE_BYTE, STORE_BYTE_REGISTER))
    ),
    "card-shift": Edit(MARK_CARD, Calls(SHIFT, add(RDX, 1))),
    "card-value-compared": Edit(MARK_CARD, Calls(COMPARE_BYTE, put(RDX, CLEAN_CARD))),
    "card-value-written": Edit(
        MARK_CARD,
        Calls(STORE_BYTE, put(RDX, CLEAN_CARD)),
        Calls(STORE_BYTE_REGISTER, put(RDX, CLEAN_CARD), Instead(STORE_BYTE)),
    ),
}

MISTAKES = (
    *mistakes("shenandoah", [25], SHENANDOAH, _JDK_25),
    *mistakes("shenandoah", [25], GENERATIONAL, _GENERATIONAL_25),
    *mistakes("shenandoah", [25], UNCONDITIONAL_CARDS, _UNCONDITIONAL_25),
    *mistakes("shenandoah", [28], SHENANDOAH, _JDK_28),
    *mistakes("shenandoah", [28], GENERATIONAL, _GENERATIONAL_28),
)
