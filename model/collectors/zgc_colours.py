"""Generational ZGC's pointers. A slot holds `address << shift | colour`, with the colour `RRRR MM mm FF rr 0000`.

One R bit is set, and the address starts right above it. R says which relocations the address has
seen; M and m, which old and young marking; r, whether the slot is in the current remembered set.
"""

from __future__ import annotations

from ..memory import WORD_MASK

REMAPPED, MARKED_OLD, MARKED_YOUNG, REMEMBERED = 0xF000, 0xC00, 0x300, 0x30
MARKED = MARKED_OLD | MARKED_YOUNG
# The good R bit is the one that the old generation's mask shares with the young one's.
FIRST_OLD_MASK, FIRST_YOUNG_MASK, FIRST_STORE_GOOD = 0x3000, 0x5000, 0x1510


def shift_of(colour: int) -> int:
    return (colour & REMAPPED).bit_length()


def coloured(address: int, colour: int) -> int:
    return (address << shift_of(colour) | colour) & WORD_MASK


def uncoloured(pointer: int) -> int:
    return pointer >> shift_of(pointer)


def immediate(format_: str, store_good: int) -> int:
    """Returns what a barrier relocation of this format holds in the epoch `store_good`."""
    return {
        "load_shift": shift_of(store_good),
        "store_good": store_good,
        "store_bad": store_good ^ 0xFFF0,
        "mark_bad": (store_good ^ 0xFFF0) & ~REMEMBERED,
    }[format_]
