"""Tells C2's hand-written loops, which need not poll, from those of the Java code.

A hand-written sequence is one node to C2, so its code is all in one *piece*: no debug position ends inside it. A
small Java loop may be in one piece too, so the piece must also have an instruction that gives it away.
Without DebugNonSafepoints only safepoints have positions, and a piece may hold an intrinsic beside a Java loop.
"""

from __future__ import annotations

import re

from ...model.nmethod.flow import Flow

_SLACK = 3  # bytes by which a dump may place a position too late
_SIGNS = {
    "a string or array intrinsic": re.compile(r"v?(ptest|pcmpestri|pmovmskb|packuswb|pmovzxb[wd])\b|k(or)?test"),
    "the hash code intrinsic": re.compile(r"mov \w+, 0x3c1$"),
    "a subtype check": re.compile(r"bt \w+, "),
    "the search for a monitor": re.compile(r"lea \w+, \[r15"),
    "a debug build's check of the lock stack": re.compile(r"cmp \w+, qword ptr \[r15 \+ r"),
}
_CLEARING = re.compile(r"v?mov\w* \w+ ptr \[rdi[^]]*\], \w+|add rdi, |(sub|dec) rcx\b|j|nop")


def body_of(flow: Flow, source: int, header: int) -> set[int]:
    body, pending = {header, source}, [source] * (source != header)
    while pending:
        earlier = set(flow.predecessors[pending.pop()]) - body
        body |= earlier
        pending += earlier
    return body


def is_in_one_piece(flow: Flow, body: set[int]) -> bool:
    return flow.nmethod.position(min(min(body) + _SLACK, max(body))) == flow.nmethod.position(max(body))


def intrinsic_of(flow: Flow, body: set[int]) -> str | None:
    """If the loop surely is one."""
    if all(_CLEARING.match(flow.instructions[pc].text) for pc in body) and len(body) > 2:
        return "the clearing of a new object" if is_in_one_piece(flow, body) else None
    return intrinsic_beside(flow, body) if flow.nmethod.has_all_positions else None


def intrinsic_beside(flow: Flow, body: set[int]) -> str | None:
    """One that is in the loop's piece."""
    nmethod = flow.nmethod
    if not is_in_one_piece(flow, body):
        return None
    piece = nmethod.position(max(body))
    texts = [each.text for pc, each in flow.instructions.items() if nmethod.position(pc) == piece]
    return next((name for name, sign in _SIGNS.items() if any(map(sign.match, texts))), None)
