"""Scrubs the message of a fatal error. It may quote the program, so only what HotSpot itself wrote is kept."""

from __future__ import annotations

import re

WITHHELD = "[...]"
# The condition is HotSpot's source text.
_CONDITION = re.compile(r"(?:assert|guarantee)\([ -~]{1,300}?\) failed|fatal error: DEBUG MESSAGE(?=:)")
# A check's own words come first. The first word with a digit, a quote or a sign in it starts the values.
_PLAIN_WORDS = re.compile(r":(?: (?:\(null\)|[A-Za-z][a-z]*(?:['-][a-z]+)*|[A-Z]{2,4}|C[12])[,.!?]?(?= |$)){0,16}")
_OPENINGS = (
    r"Saw [\w$.]+(?=[:,])",
    r"OutOfMemory encountered(?:: (?:Java heap space|Metaspace|Compressed class space|GC overhead limit exceeded))?",
    r"(?:ShouldNot(?:ReachHere|Call)|Unimplemented|Untested)\(\)",
    r"Shenandoah (?:verification|assert_\w+) failed",
    r"Not compilable at (?:OSR )?tier \d",
    r"Safepoint sync time longer than",
    r"(?:\w+ )?VM operation took too long",
    r"Handshake timeout",
    r"exception happened outside interpreter, nmethods and vtable stubs",
    r"Illegal threadstate encountered",
    r"LEAF method calling lock\?",
    r"Possible deadlock",
    r"unhandled (?:implicit )?exception",
    r"Bad oop",
    r"no reachable node should have no use",
)
_KNOWN = re.compile(rf"(?:fatal error|Error)(?:: (?:{'|'.join(_OPENINGS)}))?")


def scrubbed(message: str) -> str:
    if condition := _CONDITION.match(message):
        words = _PLAIN_WORDS.match(message, condition.end())
        kept = message[: (words or condition).end()]
    else:
        kept = known[0] if (known := _KNOWN.match(message)) else ""
    return message if kept == message else f"{kept} {WITHHELD}".strip()
